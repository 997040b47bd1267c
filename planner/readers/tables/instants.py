"""Dates and times as people write them. A column has one order of dates, which is never guessed at."""

import calendar
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.readers.tables.cells import (
    FEW_CELLS,
    PER_SECOND,
    Distinct,
    flags,
    floats,
    matches,
    plain_numbers,
    settles,
)
from planner.units import DAY_S

DateOrder = Literal["day_first", "month_first"]

_DATE = r"(?P<a>\d{1,4}|[a-z]{3,9})[-/. ]+(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<c>\d{1,4})\.?"
_TIME = (
    r"(?P<hour>\d{1,2})[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d{1,3}(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)?"
)
_ZONE = r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
_STAMP = rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_DATE}(?:t|,? +(?:at )?){_TIME}{_ZONE}"
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)[t ]?(\d\d):?(\d\d):?(\d\d)?"
_DAY_AND_MONTH = r"^([A-Za-z]+,? )?\d\d?[-/. ]+\d\d?[-/. ]"
_DOTTED_DATE = r"^([A-Za-z]+,? )?\d\d?\. ?\d\d?\."
# Not an array, since making the first one imports pandas.
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SERIAL_1970 = 25_569  # in a spreadsheet's count of days
_FIRST_S, _LAST_S = (calendar.timegm((year, 1, 1, 0, 0, 0)) for year in (1900, 3000))
_OFFSET_HOLDS_S = 900


class Instants(NamedTuple):
    """Clock readings in seconds from 1970, NaN if unreadable, and their UTC offsets, NaN if not given."""

    clock_s: Floats
    offset_s: Floats

    def local_s(self, zone: ZoneInfo) -> Floats:
        """What the clock of `zone` reads. A time without an offset is local already."""
        utc_s = self.clock_s - self.offset_s
        known = ~np.isnan(utc_s)
        spells = pa.array(utc_s[known] // _OFFSET_HOLDS_S).dictionary_encode()
        offsets_s = np.array([_offset_s(zone, spell) for spell in spells.dictionary.to_pylist()])
        local_s = self.clock_s.copy()
        local_s[known] = utc_s[known] + offsets_s[spells.indices.to_numpy()]
        return local_s

    def utc_s(self, zone: ZoneInfo) -> Floats:
        """Seconds from 1970 in UTC. NaN where a local time is skipped or occurs twice in `zone`."""
        offset_s, is_local = self.offset_s.copy(), np.isnan(self.offset_s) & ~np.isnan(self.clock_s)
        spells, spell = np.unique(self.clock_s[is_local] // _OFFSET_HOLDS_S, return_inverse=True)
        offsets_s = np.full(len(spells), np.nan)
        for i, clock_s in enumerate((spells * _OFFSET_HOLDS_S).tolist()):
            offset, other = (zone.utcoffset(as_datetime(clock_s).replace(fold=fold)) for fold in (0, 1))
            if offset is not None and offset == other:
                offsets_s[i] = offset.total_seconds()
        offset_s[is_local] = offsets_s[spell]
        return self.clock_s - offset_s

    def iso(self) -> list[str | None]:
        """Each in ISO 8601, with an offset if it had one."""
        return [
            None if np.isnan(clock_s) else as_datetime(clock_s, offset_s).isoformat()
            for clock_s, offset_s in zip(self.clock_s.tolist(), self.offset_s.tolist(), strict=True)
        ]


def as_datetime(clock_s: float, offset_s: float = np.nan) -> datetime:
    zone = None if np.isnan(offset_s) else timezone(timedelta(seconds=offset_s))
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(clock_s, 3))).replace(tzinfo=zone)


@lru_cache(maxsize=1 << 17)
def _offset_s(zone: ZoneInfo, spell: float) -> float:
    offset = as_datetime(spell * _OFFSET_HOLDS_S, 0).astimezone(zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


def _stamp_parts(texts: pa.Array) -> dict[str, pa.Array]:
    texts = pc.replace_substring_regex(pc.utf8_lower(texts), r"[\x{a0}\x{202f}]", " ")
    parts = pc.extract_regex(pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3 \4:\5:0\6"), _STAMP)
    return {field.name: part for field, part in zip(parts.type, parts.flatten(), strict=True)}


def settle_date_order(column: Iterable[Distinct], where: str) -> DateOrder:
    """Read on until days above 12 show the order. A date that has two meanings is refused."""
    unsure, is_dotted, votes, doubts = None, True, Counter[DateOrder](), 0
    for positions, texts in column:
        is_date = flags(texts, _DAY_AND_MONTH)
        counts, texts = np.bincount(positions, minlength=len(texts))[is_date], texts.filter(is_date)
        parts = _stamp_parts(texts)
        first, second = plain_numbers(parts["a"]), plain_numbers(parts["b"])
        votes["day_first"] += int(counts[(first > 12) & (second <= 12)].sum())
        votes["month_first"] += int(counts[(second > 12) & (first <= 12)].sum())
        either_way = (first != second) & (np.maximum(first, second) <= 12)
        doubts += int(counts[either_way].sum())
        unsure = unsure or (texts[either_way.argmax()].as_py() if either_way.any() else None)
        is_dotted &= bool(flags(texts, _DOTTED_DATE)[either_way].all())
        (best, most), (_, fewest) = votes.most_common()
        # Dates with dots begin with the day, unless a good share of them cannot.
        is_unusual = is_dotted and best == "month_first" and FEW_CELLS * most <= doubts
        if most > FEW_CELLS * fewest and settles(most, doubts) and not is_unusual:
            return best
    if unsure and not is_dotted:
        raise InvalidInputError(
            f"{where}, {unsure!r:.80} could begin with the day or the month; "
            "set date_order to day_first or month_first, or write dates as 2027-03-02"
        )
    return "month_first" if not unsure and votes["month_first"] > votes["day_first"] else "day_first"


def has_date_order(texts: pa.Array) -> bool:
    """Whether any of these begins with a day and a month, both in figures."""
    return bool(matches(texts, _DAY_AND_MONTH).true_count)


def typed_instants(values: pa.Array) -> Instants:
    """From timestamps, Unix seconds or milliseconds, or a spreadsheet's serial days."""
    if pa.types.is_timestamp(values.type):
        clock_s = floats(values.cast(pa.int64())) / PER_SECOND[values.type.unit]
        return _within_range(clock_s, np.full(len(values), 0.0 if values.type.tz else np.nan))
    number = floats(values).clip(0, 1e15)
    # Whole numbers alone would more likely be seconds of a day, and have no time if they are days.
    is_serial = (number > 30_000) & (number < 80_000) & (number > np.floor(number)).any()
    is_seconds, is_milliseconds = ((number > 6e8 * unit) & (number < 4e9 * unit) for unit in (1, 1e3))
    readings = [np.rint((number - _SERIAL_1970) * DAY_S), number, number / 1e3]
    clock_s = np.select([is_serial, is_seconds, is_milliseconds], readings, np.nan)
    return Instants(clock_s, np.where(is_serial, np.nan, 0.0))


def iso_instants(texts: pa.Array) -> Instants | None:
    """The quick way, if all are ISO 8601 with a time of day."""
    if (pc.min(pc.binary_length(texts)).as_py() or 0) > len("2027-03-02"):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                texts[:1].cast(pa.timestamp("us", zone))  # a failure on every row is slow
                return typed_instants(texts.cast(pa.timestamp("us", zone)))
    return None


def read_instants(texts: pa.Array, order: DateOrder) -> Instants:
    parts = _stamp_parts(texts)
    parts["second"] = pc.replace_substring(parts["second"], ",", ".")
    a, b, c, hour, minute, second, hours, minutes = (
        plain_numbers(pc.if_else(pc.equal(parts[name], ""), None, parts[name]))
        for name in ("a", "b", "c", "hour", "minute", "second", "hours", "minutes")
    )
    named_a, named_b = (
        floats(pc.index_in(pc.utf8_slice_codeunits(parts[p], 0, 3), pa.array(_MONTHS))) + 1 for p in "ab"
    )
    is_year_first = a > 31
    is_month_first = ~np.isnan(named_a) | (np.isnan(named_b) & ~is_year_first & (order == "month_first"))
    a, b = np.fmax(a, named_a), np.fmax(b, named_b)
    year = np.where(is_year_first, a, c)
    # 27-03-02 could begin with its year or end with it.
    has_short_year = (year < 100) & ~floats(matches(texts, r"^\d\d-\d\d-\d\d\D")).astype(bool)
    year = year + 2000 * has_short_year
    month, day = np.where(is_month_first, a, b), np.select([is_year_first, is_month_first], [c, b], a)

    is_am, is_pm = (floats(pc.starts_with(parts["half"], letter)) == 1 for letter in "ap")
    hour = np.where((is_am | is_pm) & (hour <= 12), hour % 12 + 12 * is_pm, hour)
    day_s = hour * 3600 + minute * 60 + np.nan_to_num(second)
    is_real = (day_s <= DAY_S) & (minute < 60) & ~(second >= 61) & ~(hours > 14) & ~(minutes > 59)
    clock_s = np.where(is_real, days_since_1970(year, month, day) * DAY_S + day_s, np.nan)

    sign = 1 - 2 * floats(pc.equal(parts["sign"], "-"))
    offset_s = sign * (hours * 3600 + np.nan_to_num(minutes) * 60)
    offset_s[np.isnan(hours) & (floats(pc.binary_length(parts["utc"])) > 0)] = 0.0

    counted = typed_instants(pa.array(plain_numbers(pc.replace_substring(texts, ",", "."))))
    is_counted = np.isnan(clock_s)
    return _within_range(
        np.where(is_counted, counted.clock_s, clock_s), np.where(is_counted, counted.offset_s, offset_s)
    )


def days_since_1970(year: Floats, month: Floats, day: Floats) -> Floats:
    """NaN where there is no such date."""
    is_month = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12)
    months = np.where(is_month, (year.clip(1, 9999) - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    first_day, next_first_day = ((months + later).astype("datetime64[D]").astype(float) for later in (0, 1))
    return np.where(is_month & (day >= 1) & (first_day + day <= next_first_day), first_day + day - 1, np.nan)


def _within_range(clock_s: Floats, offset_s: Floats) -> Instants:
    return Instants(np.where((clock_s >= _FIRST_S) & (clock_s < _LAST_S), clock_s, np.nan), offset_s)
