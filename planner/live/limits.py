"""The times that incidents with a stated speed give their edges, as the kernels read them."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged
from planner.kernels.time.tables import LIMIT
from planner.traffic.incidents import EdgeIncident
from planner.units import WEEK_S


def speed_limits(incidents: Sequence[EdgeIncident], length_m: Floats, is_free: Flags) -> tuple[Longs, Ragged]:
    """The edges that have any, in order, and the limits of each. Where two overlap, the slower holds."""
    # Edges with the same incidents share a timeline, so that a large area costs no more than a small one.
    timeline, members = np.zeros(len(length_m), np.int64), [list[EdgeIncident]()]
    for incident in incidents:
        if incident.speed_kph:
            slowed = incident.edges[is_free[incident.edges] & ~np.isnan(length_m[incident.edges])]
            old, number = np.unique(timeline[slowed], return_inverse=True)
            timeline[slowed] = len(members) + number
            members += [[*members[own], incident] for own in old.tolist()]
    edges = np.flatnonzero(timeline)
    used, number = np.unique(timeline[edges], return_inverse=True)
    spans = Ragged.of([_slowest(members[own]) for own in used.tolist()], np.float64, width=3).take(number)
    limits = np.empty(len(spans.values), LIMIT)
    limits["since_s"], limits["until_s"], speed_kph = spans.values.T
    limits["seconds"] = np.minimum(3.6 * np.repeat(length_m[edges], spans.sizes) / speed_kph, WEEK_S)
    return edges, Ragged(spans.first, limits)


def _slowest(incidents: list[EdgeIncident]) -> list[tuple[int, int, float]]:
    spans = [
        (ceil(own.start.timestamp()), ceil(own.end.timestamp()), own.speed_kph or 0) for own in incidents
    ]
    return [
        (since_s, until_s, min(speeds))
        for since_s, until_s in pairwise(sorted({second for span in spans for second in span[:2]}))
        if (speeds := [speed for start_s, end_s, speed in spans if start_s <= since_s < end_s])
    ]
