"""The dates of public holidays."""

from datetime import date
from functools import lru_cache

HolidayCalendar = str | tuple[date, ...]  # a country or a region of one, as in PT or DE-BW; or dates


def check_region(code: str) -> str:
    try:
        holidays_in(code, 2020)
    except NotImplementedError:
        raise ValueError(
            f"{code!r} is not the ISO 3166 code of a known country or region, as in PT or DE-BW"
        ) from None
    return code


@lru_cache(maxsize=256)
def holidays_in(calendar: HolidayCalendar, year: int) -> frozenset[date]:
    if not isinstance(calendar, str):
        return frozenset(day for day in calendar if day.year == year)
    import holidays  # slow to import

    country, _, region = calendar.partition("-")
    return frozenset(holidays.country_holidays(country, region or None, year))
