"""Read times, places and certainties as people type them."""

import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, get_args
from zoneinfo import ZoneInfo

from app.commands.console import given
from app.services.clock_times import occurrences, on_clock, read_span
from planner import Network
from planner.errors import InvalidInputError
from planner.graph.vehicles import Avoidable

_POINT = re.compile(r" *([-+]?\d+(?:\.\d+)?) *, *([-+]?\d+(?:\.\d+)?) *")


def read_times(
    depart_at: str | None, arrive_by: str | None, now: datetime, start: datetime | None = None
) -> dict[str, datetime]:
    """A time without a date is its next occurrence from `start` or now, or the one that suits the other."""
    start = start or now.replace(microsecond=0)
    departures = [] if depart_at is None else occurrences(depart_at, "--depart-at", start, now)
    arrivals = [] if arrive_by is None else occurrences(arrive_by, "--arrive-by", start, now)
    if departures and len(arrivals) > 1:
        arrivals = occurrences(arrive_by or "", "--arrive-by", departures[0], now)
    if arrivals and len(departures) > 1:
        deadline = on_clock(arrivals[0], now)
        departures = occurrences(depart_at or "", "--depart-at", deadline - timedelta(days=7), now)
        departures = [departure for departure in departures if departure <= deadline][-1:]
    return {field: times[0] for field, times in (("depart_at", departures), ("arrive_by", arrivals)) if times}


def read_day(text: str, now: datetime) -> datetime:
    """The start of a day: a date, today, tomorrow, or a weekday, which may be today."""
    today = datetime.combine(now, time())
    try:
        return occurrences(f"{text} 00:00", "--date", today, now)[0]
    except InvalidInputError:
        raise InvalidInputError(
            f"--date: cannot read {text!r:.80}; write 2027-03-02, tomorrow or mon"
        ) from None


def day_of(times: Mapping[str, datetime], now: datetime) -> date:
    """That of a trip's first time, or today."""
    return on_clock(next(iter(times.values()), now), now).date()


def read_closures(texts: Sequence[str], day: date, now: datetime) -> list[dict[str, Any]]:
    closures = []
    for text in texts:
        edge, *times = text.rsplit(",", 2)
        if len(times) < 2 or not all(times):
            raise InvalidInputError(f"--closure: cannot read {text!r:.80}; write EDGE,START,END")
        start, end = read_span(times, day, now, 2 * ["--closure"])
        closures.append({"edge": edge, "start": start, "end": end})
    return closures


def read_incident_times(start: str | None, end: str, now: datetime) -> dict[str, datetime | None]:
    """Times without dates are today's or, if that span is over, tomorrow's."""
    today, tomorrow = (
        read_span([start or "now", end], now.date() + timedelta(days), now, ["--start", "--end"])
        for days in (0, 1)
    )
    is_over = today[1] and on_clock(today[1], now) <= on_clock(now, now)
    return dict(
        zip(("start", "end"), tomorrow if is_over and tomorrow[1] != today[1] else today, strict=True)
    )


def read_place(text: str, network: Network, **options: Any) -> Any:
    """LON,LAT, unless a node has that very id. The `options` are a point's other fields."""
    options = given(**options)
    if (point := _POINT.fullmatch(text)) and text not in network.nodes.numbers:
        return {"lon": float(point[1]), "lat": float(point[2])} | options
    for option, value in options.items():
        if value != "either":
            raise InvalidInputError(f"--{option}: it needs a place as LON,LAT, and {text!r:.80} is not one")
    return text


def read_avoided(words: list[str], network: Network) -> dict[str, list[str]]:
    """Kinds of road, which may be joined by commas, and edges. A word can be both."""
    kinds, edges = [], []
    for word in words:
        parts = word.lower().replace(",", " ").split()
        if are_kinds := bool(parts) and set(parts) <= set(get_args(Avoidable)):
            kinds += parts
        if word in network.edges.numbers:
            edges.append(word)
        elif not are_kinds:
            raise InvalidInputError(
                f"--avoid: the network has no edge {word!r:.80}; give toll, ferry, motorway or an edge's id"
            )
    return given(avoid=sorted(set(kinds)) or None, avoid_edges=edges or None)


def read_confidence(text: str, option: str = "--confidence") -> float:
    """0.95, 95% and 95 mean the same."""
    try:
        number = float(text.strip().removesuffix("%"))
    except ValueError:
        number = 0
    share = round(number / 100, 12) if "%" in text or number > 1 else number
    if not 0 < share <= 1:
        raise InvalidInputError(f"{option}: cannot use {text!r:.80}; write 0.95 or 95%")
    return share


def read_timed_fields(
    depart_at: str | None, arrive_by: str | None, confidence: str | None, closures: list[str], zone: ZoneInfo
) -> dict[str, Any]:
    """When and how surely, with closures whose times are on the trip's day unless they give another."""
    times = read_times(depart_at, arrive_by, now := datetime.now(zone))
    return {field: instant.isoformat() for field, instant in times.items()} | given(
        confidence=None if confidence is None else read_confidence(confidence),
        closures=read_closures(closures, day_of(times, now), now) or None,
    )
