"""The parts of the week in 23 CFR 490.511 and 490.611, and the percentiles that are taken of them."""

from typing import Literal, get_args

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.fitting.dates import weekday
from planner.units import DAY_S

Period = Literal["am_peak", "midday", "pm_peak", "weekend", "overnight"]
PERIODS: tuple[Period, ...] = get_args(Period)
HOURS_A_WEEK: dict[Period, int] = dict(zip(PERIODS, (20, 30, 20, 28, 70), strict=True))
RELIABLE_BELOW = 1.5  # the LOTTR, in every period (490.513)


def hour_of(clock_s: Longs) -> Longs:
    return clock_s % DAY_S // 3600


def is_weekend(clock_s: Longs) -> Flags:
    return weekday(clock_s // DAY_S) >= 5


def period_of(clock_s: Longs) -> Longs:
    """A position in `PERIODS`. The regulation makes no exception for holidays."""
    hour = hour_of(clock_s)
    cases: dict[Period, Flags] = {
        "overnight": (hour < 6) | (hour >= 20),
        "weekend": is_weekend(clock_s),
        "am_peak": hour < 10,
        "midday": hour < 16,
    }
    return np.select(list(cases.values()), list(map(PERIODS.index, cases)), PERIODS.index("pm_peak"))


class Groups:
    """Values ranked within each key."""

    def __init__(self, keys: Longs, values: Floats | Longs) -> None:
        order = np.lexsort((values, keys))
        self.keys, self._first, self.counts = np.unique(keys[order], return_index=True, return_counts=True)
        self._ranked = values[order]

    def percentile(self, percent: int) -> Floats | Longs:
        """Of n values, the one of rank ⌈pn⌉."""
        return self._ranked[self._first - 1 - (-percent * self.counts // 100)]

    def means(self) -> Floats:
        return np.add.reduceat(self._ranked, self._first) / self.counts
