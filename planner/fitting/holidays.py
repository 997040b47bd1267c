"""The public holidays that a fit takes if it is told of none."""

from contextlib import suppress

from planner.network.core import ASSUMED, Network
from planner.network.holidays import HolidayCalendar, check_region
from planner.network.zones import country_of


def usual_holidays(network: Network) -> HolidayCalendar | None:
    """Its own, or else those of its time zone's country, unless a user stated some of its times."""
    settings, edges = network.settings, network.edges
    if settings.holidays is None and not ((edges.profile != ASSUMED) & (edges.sample_size == 0)).any():
        with suppress(ValueError):
            return check_region(country_of(settings.timezone) or "")
    return settings.holidays
