"""Open a table under our own names for its columns, and answer for those that are left over."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.schemas.tables import TableLayout
from app.services.exports.spreadsheets import CsvStyle
from app.services.tables.cells import (
    AXES,
)
from planner.errors import InvalidInputError
from planner.interop.values import Frame
from planner.readers.tables.instants import read_instants
from planner.readers.tables.numbers import DecimalMark
from planner.readers.tables.table import Table
from planner.readers.tables.titles import column_key

_DATE_CELL = r"^(\w{3,9},? )?(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-/. ]?[a-z]{3,9}[-/. ]?\d{4})"
_TIME_CELL = rf"(?i){_DATE_CELL}($|[ t,])|\d:\d\d(:|$| ?[apz+-])"
_TIME_TITLE = re.compile(r"time|date|depart|arriv|deadline|\b(due|when|et[ad])\b", re.IGNORECASE)
_SAMPLED_CELLS = 100
_FLEET_KEYS = ("vehicleid", "vehicleno", "vehiclenr")  # these name a vehicle, and are no misspelling


def open_table(
    path: Path | str | Frame, spellings: Mapping[str, Sequence[str]], layout: TableLayout, label: str
) -> Table:
    """Open a table under our own names for its columns."""
    mapping = dict(given := layout.columns or {})
    if unknown := given.keys() - spellings.keys():
        raise InvalidInputError(
            f"columns: {label} has no use for a column {min(unknown)!r:.80}; it reads {', '.join(spellings)}"
        )
    ours = {spelling: name for name, group in spellings.items() if name not in given for spelling in group}
    taken = set(map(column_key, given.values()))
    for found in Table(path, [*ours, *given.values()], label=label).columns:
        if column_key(found) not in taken and mapping.setdefault(ours[found], found) != found:
            raise InvalidInputError(f"{label}: {mapping[ours[found]]} and {found} mean the same; keep one")
    return Table(
        path,
        spellings,
        mapping,
        date_order=layout.date_order,
        decimal_mark=layout.decimal_mark,
        label=label,
    )


def ignored_columns(table: Table, fields: Iterable[str]) -> list[str]:
    """A note on them. To pass over a misspelling of one of the `fields` would answer another question."""
    by_key = {column_key(name): name for name in fields}
    for title in table.unknown_columns:
        meant = get_close_matches(key := column_key(title), by_key, 1, 0.85)
        if meant and key not in _FLEET_KEYS:
            raise InvalidInputError(
                f"{table.label}: the column {title!r:.80} is unknown; call it {by_key[meant[0]]} or remove it"
            )
    whose = "" if table.label == "file" else f" of {table.label}"
    ignored = f"These columns{whose} were ignored: {', '.join(table.unknown_columns):.300}."
    return [ignored] if table.unknown_columns else []


def refuse_unread_times(table: Table, remedy: str) -> None:
    """For when nothing else gives a time, and the answer would be for now."""
    if found := _column_of_times(table):
        raise InvalidInputError(
            f"{table.label}: the column {found!r:.80} seems to hold times; {remedy}, or remove it"
        )


def _column_of_times(table: Table) -> str | None:
    """Among the unknown ones."""
    titles = table.unknown_columns
    # CSV is parsed once for all. In Parquet a column may hold lists or bytes, which spoils only itself.
    for group in filter(None, [titles] if table.delimiter else [[title] for title in titles]):
        with suppress(InvalidInputError):
            if rows := table.first_rows(group):
                for title in group:
                    if _holds_times(title, rows.distinct(title)[1].drop_null()[:_SAMPLED_CELLS]):
                        return title
    return None


def _holds_times(title: str, texts: pa.Array) -> bool:
    """A number counts as a time only under a title that says so."""
    is_time = np.asarray(pc.match_substring_regex(texts, _TIME_CELL))
    if _TIME_TITLE.search(title.replace("_", " ")):
        is_time = is_time | ~np.isnan(read_instants(texts, "day_first").clock_s)
    return bool(2 * is_time.sum() > len(texts))


def csv_style(table: Table) -> CsvStyle:
    """That of the spreadsheet which saved the table."""
    delimiter = table.delimiter or ","
    marks, rows = set[DecimalMark](), next(table.batches(), None)
    for column in (name for name in table.columns if name.endswith((*AXES, "confidence"))):
        if rows and pc.match_substring_regex(rows.distinct(column)[1], r"^-?\d+[.,]\d+$").true_count:
            marks.add(table.decimal_mark(column))
    has_commas = marks == {"comma"} or (delimiter == ";" and not marks)
    return CsvStyle(delimiter, "," if has_commas else ".", delimiter == ";" or not table.is_plain_utf8)
