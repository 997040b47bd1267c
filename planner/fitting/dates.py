"""Days counted from 1970, weeks that begin on Monday, and public holidays as an eighth day of the week."""

from datetime import date, timedelta

import numpy as np

from planner.arrays import Longs
from planner.network.holidays import HolidayCalendar, holidays_in
from planner.network.week import HOLIDAY

_EPOCH = date(1970, 1, 1)


def as_date(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def as_day(on: date) -> int:
    return (on - _EPOCH).days


def weekday(day: Longs) -> Longs:
    return (day + 3) % 7


def week(day: Longs) -> Longs:
    return (day + 3) // 7


def day_of_week(day: Longs, calendar: HolidayCalendar | None) -> Longs:
    """From 0 for Monday, to `HOLIDAY`."""
    if not (calendar and len(day)):
        return weekday(day)
    years = range(as_date(day.min()).year, as_date(day.max()).year + 1)
    holidays = [as_day(holiday) for year in years for holiday in holidays_in(calendar, year)]
    return np.where(np.isin(day, holidays), HOLIDAY, weekday(day))


def holidays_among(day: Longs, calendar: HolidayCalendar | None) -> Longs:
    days = np.unique(day)
    return days[day_of_week(days, calendar) == HOLIDAY]
