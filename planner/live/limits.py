"""The times that incidents with a stated speed give their edges, as the kernels read them."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import pairwise
from math import ceil

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged
from planner.kernels.time.tables import LIMIT
from planner.traffic.incidents import EdgeIncident
from planner.units import WEEK_S

_Span = tuple[float, float, float]  # from, until, and the speed


def speed_limits(incidents: Sequence[EdgeIncident], length_m: Floats, is_free: Flags) -> tuple[Longs, Ragged]:
    """The edges that have any, in order, and the limits of each. Where two overlap, the slower holds."""
    # Edges with the same incidents share a timeline, so that a large area costs no more than a small one.
    # Each timeline is an earlier one and one more incident. The first is empty.
    timeline, steps = np.zeros(len(length_m), np.int64), [(0, (0.0, 0.0, 0.0))]
    for incident in incidents:
        if incident.speed_kph:
            slowed = incident.edges[is_free[incident.edges] & ~np.isnan(length_m[incident.edges])]
            old, number = np.unique(timeline[slowed], return_inverse=True)
            timeline[slowed] = len(steps) + number
            span = (ceil(incident.start.timestamp()), ceil(incident.end.timestamp()), incident.speed_kph)
            steps += [(own, span) for own in old.tolist()]

    def spans_of(own: int) -> Iterator[_Span]:
        while own:
            own, span = steps[own]
            yield span

    edges = np.flatnonzero(timeline)
    used, number = np.unique(timeline[edges], return_inverse=True)
    spans = Ragged.of([_slowest(spans_of(own)) for own in used.tolist()], np.float64, width=3).take(number)
    limits = np.empty(len(spans.values), LIMIT)
    limits["since_s"], limits["until_s"], speed_kph = spans.values.T
    limits["seconds"] = np.minimum(3.6 * np.repeat(length_m[edges], spans.sizes) / speed_kph, WEEK_S)
    return edges, Ragged(spans.first, limits)


def _slowest(spans: Iterable[_Span]) -> list[_Span]:
    """Between each two times at which one begins or ends."""
    waiting, begun, found = sorted(spans, reverse=True), list[tuple[float, float]](), []
    for since_s, until_s in pairwise(sorted({second for span in waiting for second in span[:2]})):
        while waiting and waiting[-1][0] <= since_s:
            _, end_s, speed_kph = waiting.pop()
            heappush(begun, (speed_kph, end_s))
        while begun and begun[0][1] <= since_s:
            heappop(begun)
        if begun:
            found.append((since_s, until_s, begun[0][0]))
    return found
