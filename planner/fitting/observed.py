"""Keep with a fitted network what was observed, so that the two can be compared."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.arrays import Longs, Ragged
from planner.fitting.dates import day_of_week
from planner.fitting.learning.stretches import Stretches
from planner.network.core import Network
from planner.network.observed import Crossings, by_hour, pooled
from planner.network.week import HOLIDAY
from planner.readers.observations.readings import Readings
from planner.units import DAY_S

_BATCH = 200_000


def observed_in(network: Network, seen: Readings | Stretches) -> Ragged:
    batches = _of_readings(seen) if isinstance(seen, Readings) else _of_intervals(seen, network)
    return by_hour((_without_holidays(batch, network) for batch in batches), len(network.edges.ids))


def with_observed(fitted: Network, parent: Network, observed: Ragged, new_passes: Longs) -> Network:
    """As many of the parent's observations are kept as the fit carried over."""
    kept = (fitted.edges.sample_size - new_passes) / np.maximum(parent.edges.sample_size, 1)
    observed = pooled(observed, parent.edges.observed, kept.clip(0, 1))
    return replace(fitted, edges=replace(fitted.edges, observed=observed))


def _without_holidays(crossings: Crossings, network: Network) -> Crossings:
    edge, clock_s, seconds, shares = crossings
    is_kept = day_of_week(clock_s // DAY_S, network.settings.holidays) != HOLIDAY
    return edge[is_kept], clock_s[is_kept], seconds[is_kept], shares[is_kept]


def _of_readings(readings: Readings) -> Iterator[Crossings]:
    for rows in readings.chunks():
        yield rows["edge"], rows["clock_s"], rows["seconds"], np.ones(len(rows))


def _of_intervals(intervals: Stretches, network: Network) -> Iterator[Crossings]:
    """Between two pings, each edge gets the speed of the whole interval."""
    length_m = np.nan_to_num(network.edges.length_m)
    for first in range(0, len(intervals) + 1, _BATCH):
        some = intervals.take(np.arange(first, min(first + _BATCH, len(intervals))))
        pace, driven = some.seconds / np.maximum(some.edges @ length_m, 1.0), some.edges.tocoo()
        seconds = pace[driven.row] * length_m[driven.col] * driven.data
        yield driven.col, some.clock_s[driven.row], seconds, driven.data
