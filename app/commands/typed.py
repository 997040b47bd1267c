"""Read times, places and certainties as people type them."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, get_args
from zoneinfo import ZoneInfo

from app.commands.console import given
from app.services.clock_times import occurrences, read_span
from planner import Network
from planner.errors import InvalidInputError
from planner.graph.vehicles import Avoidable

_POINT = re.compile(r" *([-+]?\d+(?:\.\d+)?) *, *([-+]?\d+(?:\.\d+)?) *")


def read_times(
    depart_at: str | None, arrive_by: str | None, zone: ZoneInfo, now: datetime | None = None
) -> dict[str, datetime]:
    """A time without a date is its next occurrence, or the one that suits the other."""
    now = (now or datetime.now(UTC)).astimezone(zone).replace(microsecond=0)

    def local(instant: datetime) -> datetime:
        return (instant.astimezone(zone) if instant.tzinfo else instant).replace(tzinfo=None)

    departures = [] if depart_at is None else occurrences(depart_at, "--depart-at", now)
    arrivals = [] if arrive_by is None else occurrences(arrive_by, "--arrive-by", now)
    if departures and len(arrivals) > 1:
        arrivals = occurrences(arrive_by or "", "--arrive-by", local(departures[0]))
    if arrivals and len(departures) > 1:
        departures = occurrences(depart_at or "", "--depart-at", local(arrivals[0]) - timedelta(days=7))
        departures = [start for start in departures if start <= local(arrivals[0])][-1:]
    return {field: times[0] for field, times in (("depart_at", departures), ("arrive_by", arrivals)) if times}


def read_day(text: str, zone: ZoneInfo) -> datetime:
    """The start of a day: a date, today, tomorrow, or a weekday, which may be today."""
    today = datetime.combine(datetime.now(zone), time())
    try:
        return occurrences(f"{text} 00:00", "--date", today)[0].replace(tzinfo=zone)
    except InvalidInputError:
        raise InvalidInputError(
            f"--date: cannot read {text!r:.80}; write 2027-03-02, tomorrow or mon"
        ) from None


def day_of(times: Mapping[str, datetime], zone: ZoneInfo) -> date:
    """That of a trip's first time, or today."""
    first = next(iter(times.values()), datetime.now(zone))
    return (first.astimezone(zone) if first.tzinfo else first).date()


def read_closures(texts: Sequence[str], day: date) -> list[dict[str, Any]]:
    closures = []
    for text in texts:
        edge, *times = text.rsplit(",", 2)
        if len(times) < 2 or not all(times):
            raise InvalidInputError(f"--closure: cannot read {text!r:.80}; write EDGE,START,END")
        start, end = read_span(times, day, 2 * ["--closure"])
        closures.append({"edge": edge, "start": start, "end": end})
    return closures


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
    """The promise, and closures whose times are on the trip's day unless they give another."""
    day = day_of(read_times(depart_at, arrive_by, zone), zone)
    return read_promise(depart_at, arrive_by, confidence, zone) | given(
        closures=read_closures(closures, day) or None
    )


def read_promise(
    depart_at: str | None, arrive_by: str | None, confidence: str | None, zone: ZoneInfo
) -> dict[str, Any]:
    """The fields of a query that say when, and how surely."""
    times = {field: instant.isoformat() for field, instant in read_times(depart_at, arrive_by, zone).items()}
    return times | ({} if confidence is None else {"confidence": read_confidence(confidence)})
