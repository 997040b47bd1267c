"""From observations in any layout to each edge's mean travel time in each quarter of an hour."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.readers.observations.readings import Readings
from planner.units import DAY_S

QUARTER_S = 900
_QUARTER_BITS = 23  # enough until 2100


class Means(NamedTuple):
    """In the order of edge and time. `clock_s` is when the quarter begins, by the local clock."""

    edge: Longs
    clock_s: Longs
    seconds: Floats

    def take(self, rows: Longs | slice) -> Self:
        return type(self)(self.edge[rows], self.clock_s[rows], self.seconds[rows])

    def within(self, first: date | None, last: date | None) -> Self:
        return self.take(days_within(self.clock_s, first, last))


def days_within(clock_s: Longs, first: date | None, last: date | None) -> Longs:
    """The rows whose day is from `first` to `last`."""
    day = (clock_s // DAY_S).astype("datetime64[D]")
    return np.flatnonzero(
        (day >= np.datetime64(first or date.min)) & (day <= np.datetime64(last or date.max))
    )


def quarter_hour_means(readings: Readings) -> Iterator[Means]:
    """Each holds all the means of some edges."""
    for pieces in readings.pieces():
        keys, sums_s, counts = map(np.concatenate, zip(*map(_summed, pieces), strict=True))
        keys, at = np.unique(keys, return_inverse=True)
        edge, quarter = np.divmod(keys, 1 << _QUARTER_BITS)
        yield Means(edge, quarter * QUARTER_S, np.bincount(at, sums_s) / np.bincount(at, counts))


def _summed(rows: Records) -> tuple[Records, ...]:
    keys = rows["edge"].astype(np.int64) << _QUARTER_BITS | rows["clock_s"] // QUARTER_S
    keys, at, counts = np.unique(keys, return_inverse=True, return_counts=True)
    # Readings are kept in single precision, whose error could tip a mean that lies on a half second.
    return keys, np.bincount(at, rows["seconds"].astype(np.float64).round(3)), counts
