"""Read times as people write them, with or without a day."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from pydantic import TypeAdapter

from planner.errors import InvalidInputError
from planner.fields import Instant

_DATED = TypeAdapter[datetime](Instant)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_CLOCK = re.compile(
    r"(?:(?P<day>[a-z]{3,}|\d{4}-\d\d-\d\d),? +(?:at +)?)?"
    r"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d))?)? *(?:(?P<half>[ap])\.?m\.?)?"
)


def read_span(
    texts: Sequence[str | None], day: date, now: datetime, options: Sequence[str]
) -> list[datetime | None]:
    """A start and an end. Without dates, the start is on `day` and the end is the first after it."""
    span, after = list[datetime | None](), datetime.combine(day, time())
    for text, option in zip(texts, options, strict=True):
        if text and text.strip() in ("24:00", "24:00:00"):
            span.append(datetime.combine(on_clock(after, now).date() + timedelta(days=1), time()))
        else:
            span.append(occurrences(text, option, after, now)[0] if text else None)
        after = span[-1] or after
    return span


def on_clock(instant: datetime, now: datetime) -> datetime:
    """As the clock of `now` reads it."""
    return (instant.astimezone(now.tzinfo) if instant.tzinfo else instant).replace(tzinfo=None)


def occurrences(text: str, option: str, start: datetime, now: datetime) -> list[datetime]:
    """The one instant that `text` names or, if it recurs, those in the fortnight from `start`.

    `now` is in the network's zone. Today and tomorrow count from it, whatever `start` is.
    """
    words = text.strip().lower()
    if words == "now":
        return [now.replace(microsecond=0)]
    try:
        if match := _CLOCK.fullmatch(words.replace("noon", "12:00")):
            return _on_days(match["day"], _clock_time(match), on_clock(start, now), now.date())
        return [_DATED.validate_python(words)]
    except ValueError:
        raise InvalidInputError(
            f"{option}: cannot read {text!r:.80}; write 09:00, 5:30pm, 'mon 08:15' or 2027-03-02T09:00"
        ) from None


def _clock_time(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (match["half"] == "p")
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0))


def _on_days(day: str | None, clock: time, start: datetime, today: date) -> list[datetime]:
    if day and day[0].isdigit():
        return [_DATED.validate_python(f"{day}T{clock}")]
    if day in _DAYS_AHEAD:
        return [datetime.combine(today + timedelta(days=_DAYS_AHEAD[day]), clock)]
    coming = [datetime.combine(start.date() + timedelta(days=ahead), clock) for ahead in range(15)]
    if not (
        fitting := [at for at in coming if at >= start and _WEEKDAYS[at.weekday()].startswith(day or "")]
    ):
        raise ValueError
    return fitting
