"""Count what was observed on public holidays with the Sundays, whose periods those days will follow."""

from contextlib import suppress
from datetime import date

import numpy as np

from planner.arrays import Longs
from planner.fitting.dates import as_date, weekday
from planner.network.core import ASSUMED, Network
from planner.network.holidays import HolidayCalendar, check_region, holidays_in
from planner.network.zones import country_of
from planner.units import DAY_S


def usual_holidays(network: Network) -> HolidayCalendar | None:
    """Its own, or else those of its time zone's country, unless a user stated some of its times."""
    settings, edges = network.settings, network.edges
    if settings.holidays is None and not ((edges.profile != ASSUMED) & (edges.sample_size == 0)).any():
        with suppress(ValueError):
            return check_region(country_of(settings.timezone) or "")
    return settings.holidays


class AsSundays:
    """Moves readings of the clock from a holiday to the Sunday before it, and notes those holidays."""

    def __init__(self, calendar: HolidayCalendar | None) -> None:
        self._calendar = calendar or ()
        self.seen: set[date] = set()

    def __call__(self, clock_s: Longs) -> Longs:
        day = clock_s // DAY_S
        days_back = np.zeros(day.max(initial=0) + 1, np.int64)
        for number in np.flatnonzero(np.bincount(day)).tolist():
            if (on := as_date(number)) in holidays_in(self._calendar, on.year):
                days_back[number] = (weekday(np.array(number)) + 1) % 7
                self.seen.add(on)
        return clock_s - DAY_S * days_back[day]
