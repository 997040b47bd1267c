"""What all roads have in common: kinds of day, the course of a day, and change from week to week.

Everything here is in logarithms of travel time.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs
from planner.fitting.dates import day_of_week, weekday
from planner.fitting.estimation.days import DAYTIME, Hours, kinds_of_day, quiet_days
from planner.fitting.estimation.drift import edge_drift, half_life_days, weekly_levels
from planner.fitting.estimation.partition import period_starts
from planner.fitting.fading import LEAST_WEIGHT, weight_by_age
from planner.network.core import Network
from planner.network.week import HOLIDAY, SUNDAY
from planner.readers.observations.readings import LAST_DAY, Readings
from planner.units import DAY_S

_ASSUMED_PEAK = 0.25
_ASSUMED_ROWS_PER_HOUR = 2.0
_SLOT_ROWS_PER_DAY = 10  # more readings than this tell little more of a day
_FURTHEST_EXCESS = 1.0  # so that one vehicle which parks makes no period for all roads
_SIGNIFICANCE = 10.0
_IGNORED_ERROR = 0.04  # for an hour


@dataclass(frozen=True)
class SeasonalProfile:
    """The kinds of day lie end to end, each cut into slots."""

    slot_s: int
    kind_of_weekday: Longs  # the eighth is a public holiday
    starts: Longs  # the slots at which every edge begins a period
    course: Floats  # by slot, how much slower than usual the network is
    usual: Floats  # by edge, what its model and similar roads lead one to expect
    holidays: Longs  # the public ones that were observed
    quiet_days: Longs  # other workdays that lacked their peaks
    today: int
    half_life_days: int
    drift: float  # the deviation of an edge's level some weeks ahead

    @property
    def slots_per_day(self) -> int:
        return DAY_S // self.slot_s

    @cached_property
    def _first_slot(self) -> Longs:
        """By day since 1970."""
        weekdays = weekday(np.arange(LAST_DAY + 1))
        weekdays[self.holidays] = HOLIDAY
        return self.kind_of_weekday[weekdays] * self.slots_per_day

    @cached_property
    def is_rush(self) -> Flags:
        """By slot: whether the network is well on the way from its daytime level to its worst."""
        by_hour = self.course.reshape(-1, 24, self.slots_per_day // 24)[self.kind_of_weekday[:HOLIDAY]]
        usual, worst = np.quantile(by_hour[:, DAYTIME], [0.5, 0.98])
        return self.course > usual + max((worst - usual) / 4, _IGNORED_ERROR / 2)

    def slot(self, clock_s: Longs) -> Longs:
        day, slot = np.divmod(clock_s // self.slot_s, self.slots_per_day)
        return self._first_slot.take(day, mode="clip") + slot

    def weight(self, day: Longs) -> Floats:
        recency = weight_by_age(self.today - day, self.half_life_days)
        return np.where(np.isin(day, self.quiet_days), LEAST_WEIGHT, recency)


def learn_seasonal_profile(
    readings: Readings, modelled: Floats, similar: Ints, network: Network, today: int
) -> SeasonalProfile:
    """`modelled` is each edge's time before the fit. Edges with the same `similar` are alike."""
    slot_s, days = readings.slot_s, readings.days
    slots = DAY_S // slot_s
    assumed_course = _ASSUMED_PEAK * network.assumed.peak_shares(slot_s)[[*range(7), SUNDAY]]
    weekdays = day_of_week(days, network.settings.holidays)
    day_number = np.cumsum(readings.by_day > 0) - 1
    totals, offset = np.zeros((3, len(days) * slots)), np.zeros(len(modelled))
    weekly = []
    for chunk in readings.chunks():
        edge, (day, slot) = chunk["edge"], np.divmod(chunk["clock_s"] // slot_s, slots)
        excess = np.log(chunk["seconds"]) - modelled[edge] - assumed_course[weekdays[day_number[day]], slot]
        count = np.bincount(edge, minlength=len(offset))
        offset += np.bincount(edge, excess, len(offset)) / np.maximum(count, 1)
        excess = (excess - offset[edge]).clip(-_FURTHEST_EXCESS, _FURTHEST_EXCESS)
        cell, weight = day_number[day] * slots + slot, 1 - 1 / count[edge]
        for total, values in zip(totals, (weight, excess, excess**2), strict=True):
            total += np.bincount(cell, values, len(total))
        weekly.append(weekly_levels(chunk, excess, count, today))

    weights, sums, squares = totals.reshape(3, len(days), slots)
    sums = sums + weights * assumed_course[weekdays]
    variance = squares.sum() / max(weights.sum(), 1)
    # Holidays help to set the usual range, or a workday that is only somewhat quiet would fall outside it.
    is_quiet = quiet_days(Hours.of(weekday(days), weights, sums)) & (weekdays != HOLIDAY)
    weights[is_quiet] = sums[is_quiet] = 0.0
    kinds = kinds_of_day(Hours.of(weekdays, weights, sums))
    starts, course = _course(kinds, weekdays, weights, sums, assumed_course, variance)
    usual = modelled + _offset_of_similar(offset, readings.by_edge > 0, similar)
    levels = np.concatenate(weekly)
    return SeasonalProfile(
        slot_s,
        kinds,
        starts,
        course,
        usual,
        days[weekdays == HOLIDAY],
        days[is_quiet],
        today,
        half_life_days(levels),
        edge_drift(levels),
    )


def _offset_of_similar(offset: Floats, is_observed: Flags, similar: Ints) -> Floats:
    overall = offset.sum() / (is_observed.sum() + 1)
    return ((np.bincount(similar, offset) + 3 * overall) / (np.bincount(similar, is_observed) + 3))[similar]


def _course(
    kinds: Longs, weekdays: Longs, weights: Floats, sums: Floats, assumed: Floats, variance: float
) -> tuple[Longs, Floats]:
    """The network's periods and its level in each. The assumed course fills the hours without readings."""
    has_weekday = kinds == np.arange(kinds.max() + 1)[:, None]
    slots_per_hour = weights.shape[1] / 24
    discount = 1 / (1 + weights / _SLOT_ROWS_PER_DAY)
    weights, sums = (has_weekday[:, weekdays] @ (values * discount) for values in (weights, sums))
    assumed_weight = _ASSUMED_ROWS_PER_HOUR / slots_per_hour * np.where(weights > 0, 0.01, 1.0)
    weights += assumed_weight
    sums += assumed_weight * (has_weekday @ assumed) / has_weekday.sum(axis=1, keepdims=True)
    ignored = _IGNORED_ERROR**2 * slots_per_hour * weights.mean(axis=1)
    starts = np.flatnonzero(period_starts(weights, sums, np.maximum(_SIGNIFICANCE * variance, ignored)))
    levels = np.add.reduceat(sums.ravel(), starts) / np.add.reduceat(weights.ravel(), starts)
    return starts, np.repeat(levels, np.diff(starts, append=weights.size))
