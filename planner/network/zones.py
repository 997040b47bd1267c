"""Time zones, and instants in them."""

from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from planner.errors import InvalidInputError


@cache
def _zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def check_zone(name: str) -> str:
    if name not in _zone_names():
        raise ValueError(f"{name!r} is not an IANA time zone, such as 'Europe/Lisbon'")
    return name


def zone_at(lon: float, lat: float) -> str:
    import tzfpy  # its boundaries take tens of megabytes, which only an import needs

    return tzfpy.get_tz(lon, lat) or "UTC"


def country_of(zone: str) -> str | None:
    rows = (
        line.split("\t")
        for line in files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    )
    return next((row[0] for row in rows if row[2:3] == [zone]), None)


def to_utc(instant: datetime, zone: ZoneInfo, field: str) -> datetime:
    """Read an instant without an offset as local time, unless the clocks skip or repeat it."""
    if instant.tzinfo is not None:
        return instant.astimezone(UTC)
    offset = zone.utcoffset(instant) or timedelta()
    if offset != zone.utcoffset(instant.replace(fold=1 - instant.fold)):
        first, second = (instant.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
        fault = "occurs twice" if first.timestamp() < second.timestamp() else "is skipped"
        raise InvalidInputError(
            f"{field}: {instant.isoformat()} {fault} in {zone.key} when the clocks change; "
            f"give an offset, as in {first.isoformat()}"
        )
    return datetime.combine(instant.date(), instant.time(), UTC) - offset
