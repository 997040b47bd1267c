"""Time zones, and instants in them."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from planner.errors import InvalidInputError

_UTC_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)
_ORIGIN = _UTC_ORIGIN.replace(tzinfo=None)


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
    if (offset := _offset_all_day(zone, instant.toordinal())) is not None:
        return _UTC_ORIGIN + (instant - _ORIGIN - offset)  # several times quicker than `astimezone`
    first, second = (instant.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        fault = "occurs twice" if first.timestamp() < second.timestamp() else "is skipped"
        raise InvalidInputError(
            f"{field}: {instant.isoformat()} {fault} in {zone.key} when the clocks change; "
            f"give an offset, as in {first.isoformat()}"
        )
    return first.astimezone(UTC)


@lru_cache(maxsize=4096)
def _offset_all_day(zone: ZoneInfo, ordinal: int) -> timedelta | None:
    """`None` on a day when the clocks change."""
    ends = (datetime.combine(date.fromordinal(ordinal), clock) for clock in (time.min, time.max))
    offsets = {zone.utcoffset(end.replace(fold=fold)) for end in ends for fold in (0, 1)}
    return offsets.pop() if len(offsets) == 1 else None
