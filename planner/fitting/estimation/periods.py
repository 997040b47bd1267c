"""Some edges' periods, the readings in them, and how slow each period is.

An edge has the network's periods, cut further where its own readings show a change. The level of a
period is drawn towards that of the surrounding hours, theirs towards the edge's, and the edge's towards
that of similar roads. Evidence is counted by the day: one day's readings are worth two at most.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats, Longs, Records
from planner.fitting.estimation.partition import period_starts
from planner.fitting.estimation.seasonality import SeasonalProfile
from planner.fitting.fading import worth_of_visit
from planner.readers.observations.readings import LAST_DAY
from planner.units import DAY_S

_ROWS_FOR_OWN_CUTS = 24
_EDGES_AT_ONCE = 500
_SIGNIFICANCE = 10.0
_LEAST_DEVIATION = 0.03
_PART_BORDERS_S = np.array([6, 10, 15, 19]) * 3600

Shrinkage = tuple[float, float, float]  # the evidence that an edge, a part of a day and a period borrow


class Tally(NamedTuple):
    weight: NDArray[Any]
    total: NDArray[Any]


class Estimate(NamedTuple):
    level: Floats  # the logarithm of a typical time
    evidence: Floats


class Periods:
    """A visit is one day's readings in one period."""

    def __init__(self, readings: Records, seasonal: SeasonalProfile) -> None:
        self._seasonal = seasonal
        self.seconds = readings["seconds"].astype(np.float64)
        slots, slot, day = (
            len(seasonal.course),
            seasonal.slot(readings["clock_s"]),
            readings["clock_s"] // DAY_S,
        )
        edge = readings["edge"].astype(np.int64)
        excess = np.log(self.seconds) - seasonal.usual[edge] - seasonal.course[slot]
        edges = np.flatnonzero(np.bincount(edge))
        shared = (edges[:, None] * slots + seasonal.starts).ravel()
        self._keys = np.union1d(shared, _own_starts(edge, slot, day, excess, seasonal))
        self.edge, self.slot = np.divmod(self._keys, slots)
        self._expected = seasonal.usual[self.edge] + seasonal.course[self.slot]
        self.of_reading = self.at(edge, readings["clock_s"])

        visits, self.visit_of_reading, rows = np.unique(
            self.of_reading * (LAST_DAY + 1) + day, return_inverse=True, return_counts=True
        )
        self.of_visit, self.visit_day = np.divmod(visits, LAST_DAY + 1)
        self.visit_weight = seasonal.weight(self.visit_day) * worth_of_visit(rows)
        self.reading_weight = (self.visit_weight / rows)[self.visit_of_reading]
        self._visit_excess = np.bincount(self.visit_of_reading, excess) / rows

        end = np.r_[self.slot[1:], 0]
        kind, middle = np.divmod((self.slot + np.where(end > 0, end, slots)) // 2, seasonal.slots_per_day)
        part = np.searchsorted(_PART_BORDERS_S, middle * seasonal.slot_s, "right")
        is_new_edge = np.diff(self.edge, prepend=-1) > 0
        is_new_part = is_new_edge | (np.diff(kind * 8 + part, prepend=-1) != 0)
        self._nests = (np.cumsum(is_new_edge) - 1, np.cumsum(is_new_part) - 1, np.arange(len(self.edge)))

    def at(self, edge: Longs, clock_s: Longs) -> Longs:
        key = edge.astype(np.int64) * len(self._seasonal.course) + self._seasonal.slot(clock_s)
        return np.searchsorted(self._keys, key, "right") - 1

    def estimate(self, shrinkage: Shrinkage, is_used: Flags) -> Estimate:
        """For each period, from the visits that are used."""
        weight, size = self.visit_weight * is_used, len(self.edge)
        by_period = [np.bincount(self.of_visit, v, size) for v in (weight, weight * self._visit_excess)]
        tallies = [Tally(*(np.bincount(nest, v)[nest] for v in by_period)) for nest in self._nests]
        return pooled(self._expected, tallies, shrinkage)

    def other_days(self) -> tuple[Floats, Floats, list[Tally]]:
        """For each visit: the expected level, the level found, and the tallies of all other days."""
        tallies = []
        for nest in self._nests:
            group = nest[self.of_visit]
            same_day = np.unique(group * (LAST_DAY + 1) + self.visit_day, return_inverse=True)[1]
            values = (self.visit_weight, self.visit_weight * self._visit_excess)
            tallies.append(
                Tally(*(np.bincount(group, v)[group] - np.bincount(same_day, v)[same_day] for v in values))
            )
        expected = self._expected[self.of_visit]
        return expected, expected + self._visit_excess, tallies


def pooled(expected: Floats, tallies: list[Tally], shrinkage: Shrinkage) -> Estimate:
    excess = np.zeros(len(expected))
    for tally, prior_weight in zip(tallies, shrinkage, strict=True):
        excess = (tally.total + prior_weight * excess) / (tally.weight + prior_weight)
    edge, part, period = (tally.weight for tally in tallies)
    return Estimate(
        expected + excess, period + np.minimum((part - period) / 2, 3) + np.minimum((edge - part) / 4, 1)
    )


def _own_starts(edge: Longs, slot: Longs, day: Longs, excess: Floats, seasonal: SeasonalProfile) -> Longs:
    slots, busy = len(seasonal.course), np.flatnonzero(np.bincount(edge) >= _ROWS_FOR_OWN_CUTS)
    keys = [np.empty(0, np.int64)]
    for first in range(0, len(busy), _EDGES_AT_ONCE):
        edges = busy[first : first + _EDGES_AT_ONCE]
        number = np.full(edge.max() + 1, -1)
        number[edges] = np.arange(len(edges))
        used = number[edge] >= 0
        cell, values = number[edge[used]] * slots + slot[used], excess[used]
        rows, sums, squares = (
            np.bincount(cell, v, len(edges) * slots).reshape(-1, slots) for v in (None, values, values**2)
        )
        count, filled = rows.sum(axis=1), np.count_nonzero(rows, axis=1)
        overall = squares.sum(axis=1) / count - (sums.sum(axis=1) / count) ** 2
        within = (squares - sums**2 / np.maximum(rows, 1)).sum(axis=1)
        variance = (within + 2 * overall) / (count - filled + 2) + _LEAST_DEVIATION**2
        # One day's hold-up fills many slots, and must not pass for a pattern.
        is_seen = np.zeros((len(edges), np.ptp(day) + 1), np.bool_)
        is_seen[cell // slots, day[used] - day.min()] = True
        days = is_seen.sum(axis=1)
        penalty = _SIGNIFICANCE * variance * np.maximum(count / filled / days, 1) * (1 + 5 / days)
        for begin, end in pairwise([*seasonal.starts.tolist(), slots]):
            row, start = np.nonzero(period_starts(rows[:, begin:end], sums[:, begin:end], penalty))
            keys.append(edges[row] * slots + begin + start)
    return np.concatenate(keys)
