"""Which days of the week are alike, and which workdays were as quiet as holidays.

Both go by the whole network's level in each hour of each day, a logarithm of travel time.
"""

from itertools import product
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.network.week import DAYS, HOLIDAY, SUNDAY

_ROWS_PER_HOUR = 10  # more readings than this tell little more of a day
_WORKDAYS_AND_WEEKEND = (0, 0, 0, 0, 0, 1, 1, 1)  # the eighth day is a public holiday
_LEAST_SEEN = (3, 3, 3, 3, 3, 3, 3, 1)  # before a day may change its kind
_GAIN_FOR_A_KIND = 0.06  # of the error in foretelling a day from the others of its kind
DAYTIME = slice(6, 20)
_LEAST_DAYS = 10
_LEAST_PEAK = 0.015
_HOLIDAY_PEAK = 0.6  # at most this share of the usual peaks
_HOLIDAY_DEVIATIONS = 2.5
_DEVIATION_PER_MEDIAN = 1.4826


class Hours(NamedTuple):
    """A row for each observed day, and a column for each hour."""

    weekdays: Longs
    levels: Floats
    trust: Floats  # from 0 to 1

    @classmethod
    def of(cls, weekdays: Longs, weights: Floats, sums: Floats) -> Self:
        weights, sums = (values.reshape(len(weekdays), 24, -1).sum(axis=2) for values in (weights, sums))
        return cls(weekdays, sums / np.maximum(weights, 1e-9), weights / (weights + _ROWS_PER_HOUR))


def quiet_days(hours: Hours) -> Flags:
    """Workdays that lack most of the usual peaks, where ordinary workdays never come near that.

    Mixed in, they would make the promises for an ordinary rush hour too short.
    """
    is_known = (hours.trust[:, DAYTIME] > 0.5) & (hours.weekdays < 5)[:, None]
    days = np.flatnonzero(is_known.sum(axis=1) >= 6)
    is_quiet = np.zeros(len(hours.weekdays), np.bool_)
    if len(days) >= _LEAST_DAYS:
        levels = np.ma.masked_array(hours.levels[days, DAYTIME], ~is_known[days])
        median = np.ma.median(levels, axis=0)  # type: ignore[no-untyped-call]
        usual = (np.zeros_like(levels) + median).anom(axis=1)
        height = (usual**2).mean(axis=1).filled()
        share = (levels.anom(axis=1) * usual).mean(axis=1).filled() / np.maximum(height, 1e-9)
        deviation = _DEVIATION_PER_MEDIAN * np.median(np.abs(share - 1))
        is_quiet[days] = (share < min(_HOLIDAY_PEAK, 1 - _HOLIDAY_DEVIATIONS * deviation)) & (
            height > _LEAST_PEAK**2
        )
        # A day of the week that is mostly so is a kind of its own.
        quiet, seen = (np.bincount(hours.weekdays[which], minlength=len(DAYS)) for which in (is_quiet, days))
        is_quiet &= (2 * quiet <= seen)[hours.weekdays]
    return is_quiet


def kinds_of_day(hours: Hours) -> Longs:
    """Move one day of the week at a time to another kind, while that foretells days much better."""
    (weekdays, level, trust), every = hours, np.arange(len(DAYS))
    overall = (trust * level).sum(axis=0) / (trust.sum(axis=0) + 1e-9)

    def error(kinds: Longs) -> float:
        is_member = kinds[weekdays] == every[:, None]
        others, their_sum = ((is_member @ v)[kinds[weekdays]] - v for v in (trust, trust * level))
        missed = level - (their_sum + 0.1 * overall) / (others + 0.1)
        return float((trust * (missed**2 + 1e-4)).sum()) * (1 + _GAIN_FOR_A_KIND) ** len(set(kinds))

    kinds = np.array(_WORKDAYS_AND_WEEKEND)
    movable = np.flatnonzero(np.bincount(weekdays, minlength=len(DAYS)) >= _LEAST_SEEN)
    while True:
        moves = [np.where(every == day, kind, kinds) for day, kind in product(movable, every)]
        if HOLIDAY not in movable:
            for move in moves:
                move[HOLIDAY] = move[SUNDAY]
        best = min([kinds, *moves], key=error)
        if error(best) >= (1 - _GAIN_FOR_A_KIND / 2) * error(kinds):
            return np.unique(kinds, return_inverse=True)[1]
        kinds = best
