"""Days counted from 1970, and weeks that begin on Monday."""

from datetime import date, timedelta

from planner.arrays import Longs

_EPOCH = date(1970, 1, 1)


def as_date(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def as_day(on: date) -> int:
    return (on - _EPOCH).days


def weekday(day: Longs) -> Longs:
    return (day + 3) % 7


def week(day: Longs) -> Longs:
    return (day + 3) // 7
