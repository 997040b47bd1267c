"""The grid of steps and the local clock that a trip runs against."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Longs
from planner.kernels.closures import NEVER
from planner.kernels.time.tables import Clock
from planner.network.holidays import HolidayCalendar, holidays_in
from planner.units import DAY_S, WEEK_S

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_WEEK_S = 3 * DAY_S  # a Thursday
_CLOCK_CHANGE_DAYS = 190


@dataclass(frozen=True)
class TimeGrid:
    """Step 0 is the departure."""

    start: datetime  # in UTC
    step_s: int
    zone: ZoneInfo

    def step_by(self, instant: datetime) -> int:
        """The last step that is not after an instant."""
        return (instant - self.start) // timedelta(seconds=self.step_s)

    def step_from(self, instant: datetime) -> int:
        """The first step of the trip that is not before an instant."""
        return max(0, -((self.start - instant) // timedelta(seconds=self.step_s)))

    def steps_from(self, instants_us: Longs) -> Longs:
        """`step_from` for microseconds since 1970."""
        start_us = (self.start - EPOCH) // timedelta(microseconds=1)
        return np.maximum(-((start_us - instants_us) // (self.step_s * 1_000_000)), 0)

    def instant(self, step: int) -> datetime:
        return self.start + timedelta(seconds=step * self.step_s)

    def local_time(self, step: int = 0) -> datetime:
        return self.instant(step).astimezone(self.zone)


class _Era(NamedTuple):
    until_s: int  # since 1970
    offset_s: int  # of the clock from UTC
    is_holiday: bool


def clock_from(start: datetime, zone: ZoneInfo, holidays: HolidayCalendar) -> Clock:
    start_s = (start - EPOCH) // timedelta(seconds=1)
    eras = [era for era in _eras(zone, holidays, start_s // WEEK_S) if era.until_s > start_s]
    week_s = [start_s + _EPOCH_WEEK_S + era.offset_s for era in eras]
    until_s = [era.until_s - start_s for era in eras[:-1]] + [NEVER]
    is_holiday = [era.is_holiday for era in eras]
    return Clock(np.array(week_s), np.array(until_s), np.array(is_holiday), start.microsecond / 1e6, start_s)


@lru_cache(maxsize=1024)
def _eras(zone: ZoneInfo, holidays: HolidayCalendar, week: int) -> list[_Era]:
    """From a week of the epoch on. One ends when the clocks change, and when a holiday begins or ends."""

    def state(second: int) -> tuple[int, bool]:
        local = (EPOCH + timedelta(seconds=second)).astimezone(zone)
        offset = local.utcoffset() or timedelta()
        return int(offset.total_seconds()), local.date() in holidays_in(holidays, local.year)

    start_s = week * WEEK_S
    eras, current = [], state(start_s)
    for day_s in range(start_s, start_s + _CLOCK_CHANGE_DAYS * DAY_S, DAY_S):
        rest = range(day_s, day_s + DAY_S + 1)
        while state(rest[-1]) != current:
            rest = rest[bisect_left(rest, True, key=lambda s: state(s) != current) :]
            eras.append(_Era(rest[0], *current))
            current = state(rest[0])
    return [*eras, _Era(NEVER, current[0], False)]
