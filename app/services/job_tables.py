"""The rows of a job, from CSV or Parquet. Every field of a route query can be a column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import product
from math import isnan
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.schemas.jobs import RowLabels, TableOptions
from app.schemas.routes import RouteRequest
from app.services.job_exports import CsvStyle
from app.services.job_inputs import FAULT, MAX_PLACES, Batch, Place, all_pairs, check_size, read_defaults
from planner.arrays import Flags
from planner.errors import InvalidInputError, TooLargeError
from planner.interop.values import Frame
from planner.network.roads import Size
from planner.readers.tables.instants import read_instants
from planner.readers.tables.numbers import DecimalMark
from planner.readers.tables.table import Rows, Table
from planner.readers.tables.titles import column_key

_ENDS = {"origin": ("origin", "from"), "destination": ("destination", "dest", "to")}
# These too may stand for an end, in the title of a coordinate.
_POINT_WORDS = {
    "origin": ("orig", "o", "start", "source", "pickup"),
    "destination": ("d", "end", "target", "dropoff"),
}
_TIMES = {
    "depart_at": ("departure", "departure_time", "depart", "depart_time", "leave_at"),
    "arrive_by": ("deadline", "arrival", "arrival_time", "arrive", "arrive_time", "due", "due_at"),
}
_WINDOWS = ("earliest", "latest")
_DATE_CELL = r"^(\w{3,9},? )?(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-/. ]?[a-z]{3,9}[-/. ]?\d{4})"
_TIME_CELL = rf"(?i){_DATE_CELL}($|[ t,])|\d:\d\d(:|$| ?[apz+-])"
_TIME_TITLE = re.compile(r"time|date|depart|arriv|deadline|\b(due|when|et[ad])\b", re.IGNORECASE)
_SAMPLED_CELLS = 100
_NO_TIME = "it has no time, though other rows do; give it one, or give the job a default"
_AXES = {"lon": ("lon", "lng", "long", "longitude"), "lat": ("lat", "latitude")}
POINT_FIELDS = {**_AXES, "heading": ("heading",), "side": ("side",)}
_PLACE_SPELLINGS = {"id": ("id",), **POINT_FIELDS}
_MEASURES = {f"vehicle_{field}": field for field in (*Size.model_fields, "max_kph")}
_PERCENT = re.compile(r"(\d{1,3}(?:[.,]\d{1,9})?)\s?%")
_MAX_BATCH_BYTES = 256 << 20
_OVERLONG = "it has more cells than the header; put quotes round any cell that holds the separator"


def read_queries(path: Path | str | Frame, options: TableOptions) -> Batch:
    """A row for each row of the table. A blank cell takes the job's default."""
    spellings = {name: [name] for name in (*_CELL_READERS, *_MEASURES, *RowLabels.model_fields)}
    spellings["vehicle"].append("vehicle_kind")
    spellings |= {name: [name, *others] for name, others in _TIMES.items()}
    for end, words in _ENDS.items():
        spellings |= {end: list(words), f"{end}_id": [f"{word}_id" for word in words]}
        spellings |= {
            f"{end}_{axis}": [
                f"{a}_{b}"
                for pair in product(words + _POINT_WORDS[end] * (axis in _AXES), names)
                for a, b in (pair, pair[::-1])
            ]
            for axis, names in POINT_FIELDS.items()
        }
    table, defaults = open_table(path, spellings, options, "file"), read_defaults(options.defaults.encode())
    for end in _ENDS:
        if {f"{end}_{field}" for field in POINT_FIELDS} & set(table.columns):
            table.require(f"{end}_lon", f"{end}_lat")
        elif not {end, f"{end}_id"} & {*table.columns, *defaults}:
            raise table.lacks(f"the column {end}, or the columns {end}_lon and {end}_lat")
    notes = ignored_columns(table, [*_CELL_READERS, *_MEASURES], bool(_TIMES.keys() & defaults))
    return Batch(_encoded_queries(table, defaults), defaults, notes, csv_style(table))


def ignored_columns(table: Table, fields: Sequence[str], has_default_time: bool = False) -> list[str]:
    """A note on them. To pass over a misspelt field, or the only times, would answer another question."""
    by_key = {column_key(name): name for name in fields}
    for title in table.unknown_columns:
        meant = get_close_matches(key := column_key(title), by_key, 1, 0.85)
        if meant and key not in _FLEET_KEYS:
            raise InvalidInputError(
                f"file: the column {title!r:.80} is unknown; call it {by_key[meant[0]]} or remove it"
            )
    times = [name for name in (*_TIMES, *_WINDOWS) if name in fields]
    if not (has_default_time or set(times) & set(table.columns)) and (found := _column_of_times(table)):
        raise InvalidInputError(
            f"file: the column {found!r:.80} seems to hold times; call it {' or '.join(times)}, or remove it"
        )
    ignored = f"These columns were ignored: {', '.join(table.unknown_columns):.300}."
    return [ignored] if table.unknown_columns else []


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
    for column in (name for name in table.columns if name.endswith((*_AXES, "confidence"))):
        if rows and pc.match_substring_regex(rows.distinct(column)[1], r"^-?\d+[.,]\d+$").true_count:
            marks.add(table.decimal_mark(column))
    has_commas = marks == {"comma"} or (delimiter == ";" and not marks)
    return CsvStyle(delimiter, "," if has_commas else ".", delimiter == ";" or not table.is_plain_utf8)


def refuse_overlong(rows: Rows) -> None:
    if rows.is_overlong.any():
        raise InvalidInputError(f"{rows.table.label}: line {rows.lines[rows.is_overlong][0]}: {_OVERLONG}")


def read_pairs(origins: Path | str | Frame, destinations: Path | str | Frame, options: TableOptions) -> Batch:
    """A row for each pair. Each table has `lon` and `lat`, or only `id`, which is then a node's."""
    pairs = all_pairs(
        read_places(origins, options, "origins"), read_places(destinations, options, "destinations")
    )
    style = csv_style(open_table(origins, _PLACE_SPELLINGS, options, "origins"))
    return Batch(pairs, read_defaults(options.defaults.encode()), csv_style=style)


def open_table(
    path: Path | str | Frame, spellings: Mapping[str, Sequence[str]], options: TableOptions, label: str
) -> Table:
    """Open a table under our own names for its columns."""
    mapping = dict(given := options.columns or {})
    if unknown := given.keys() - spellings.keys():
        raise InvalidInputError(
            f"columns: {label} has no use for a column {min(unknown)!r:.80}; see docs/jobs.md"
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
        date_order=options.date_order,
        decimal_mark=options.decimal_mark,
        label=label,
    )


def _encoded_queries(table: Table, defaults: dict[str, Any]) -> Iterator[bytes]:
    count, size, needs_times = 0, 0, False
    for rows in table.batches(keeps_all=True):  # counting rows is far quicker than making queries of them
        check_size(count := count + len(rows), 0)
        needs_times |= not (_TIMES.keys() & defaults or all(_blank(rows, _TIMES)))
    if not count:
        raise InvalidInputError("file: it has no rows below its header")
    for rows in table.batches(keeps_all=True):
        for text in map(msgspec.json.encode, _queries(_bounded(rows), defaults, needs_times)):
            check_size(count, size := size + len(text))
            yield text


def _bounded(rows: Rows) -> Rows:
    """Parquet keeps a repeated text once, so a small file can stand for a vast one."""
    cells = (rows.distinct(column) for column in rows.values)
    size = sum(pc.binary_length(texts).fill_null(0).to_numpy()[at].sum() for at, texts in cells)
    if size > _MAX_BATCH_BYTES:
        raise TooLargeError(
            f"{rows.table.label}: {len(rows):,} of its rows hold over {_MAX_BATCH_BYTES >> 20} MB; "
            "give what they share in defaults"
        )
    return rows


def _blank(rows: Rows, columns: Iterable[str]) -> Flags:
    """By row, whether all these are."""
    return np.all([np.asarray(texts.is_null())[at] for at, texts in map(rows.distinct, columns)], axis=0)


def _queries(rows: Rows, defaults: dict[str, Any], needs_times: bool) -> Iterator[dict[str, Any]]:
    present = rows.table.columns
    columns = {name: rows.text(name) for name in RowLabels.model_fields}
    columns |= {name: read(rows, name) for name, read in _CELL_READERS.items() if name in present}
    if {"vehicle", *_MEASURES} & set(present):
        columns["vehicle"] = _vehicles(rows, defaults.get("vehicle"))
    for end in _ENDS:
        named, labels = rows.text(end), columns[f"{end}_id"]
        points = point_cells(rows, f"{end}_")
        # Beside a point, a name is only its label.
        columns[end] = [
            point or name or label for point, name, label in zip(points, named, labels, strict=True)
        ]
        columns[f"{end}_id"] = [label or name for label, name in zip(labels, named, strict=True)]
    lacks_time = _blank(rows, [*_TIMES, "via"]) & needs_times  # a stop's window is a time too
    faults = zip(rows.lines.tolist(), rows.is_overlong.tolist(), lacks_time.tolist(), strict=True)
    columns[FAULT] = [
        f"line {line}: {_OVERLONG if is_overlong else _NO_TIME}" if is_overlong or is_untimed else None
        for line, is_overlong, is_untimed in faults
    ]
    for cells in zip(*columns.values(), strict=True):
        yield _filled(columns, cells)


def read_places(path: Path | str | Frame, options: TableOptions, label: str) -> list[Place]:
    table, places = open_table(path, _PLACE_SPELLINGS, options, label), list[Place]()
    has_points = bool(_AXES.keys() & table.columns) or "id" not in table.columns
    table.require(*(_AXES if has_points else ["id"]))
    size = 0
    for rows in table.batches(keeps_all=True):
        refuse_overlong(rows)
        for name, point in zip(_bounded(rows).text("id"), point_cells(rows, ""), strict=True):
            places.append((name or str(len(places) + 1), point if has_points else name))
            check_size(0, size := size + len(msgspec.json.encode(places[-1])))
        if len(places) > MAX_PLACES:
            raise TooLargeError(f"{label}: it may have {MAX_PLACES:,} places")
    if not places:
        raise InvalidInputError(f"{label}: it has no rows below its header")
    return places


def point_cells(rows: Rows, prefix: str) -> list[Any]:
    numbers = (number_cells(rows, f"{prefix}{field}") for field in ("lon", "lat", "heading"))
    cells = zip(*numbers, _words(rows, f"{prefix}side"), strict=True)
    return [_filled(POINT_FIELDS, row) or None for row in cells]


def _vehicles(rows: Rows, default: Any) -> list[Any]:
    """A cell is a kind or a whole vehicle. A blank one is the job's, and each measure may have a column."""
    usual = default if isinstance(default, dict) else {}
    measures = zip(*(number_cells(rows, column) for column in _MEASURES), strict=True)
    vehicles = []
    for cell, sizes in zip(_json_values(rows, "vehicle"), measures, strict=True):
        kind = cell.lower() if isinstance(cell, str) else cell
        is_usual = kind in (None, usual.get("kind", "car"))
        vehicle = cell if isinstance(cell, dict) else usual if is_usual else {"kind": kind}
        own = _filled(_MEASURES.values(), sizes)
        vehicles.append(None if cell is None and not own else vehicle | own)
    return vehicles


def _filled(fields: Iterable[str], cells: Iterable[Any]) -> dict[str, Any]:
    return {field: cell for field, cell in zip(fields, cells, strict=True) if cell is not None}


def _words(rows: Rows, column: str) -> list[Any]:
    return [text and text.lower() for text in rows.text(column)]


def _word_lists(rows: Rows, column: str) -> list[Any]:
    """JSON, or words with anything between them."""
    cells = _json_values(rows, column)
    return [re.findall(r"\w+", cell.lower()) or cell if isinstance(cell, str) else cell for cell in cells]


# A cell that cannot be read goes on as text, so that its row fails alone, with the field's name.
def number_cells(rows: Rows, column: str) -> list[Any]:
    cells = zip(rows.numbers(column).tolist(), rows.text(column), strict=True)
    return [
        text if isnan(number) else int(number) if number.is_integer() else number for number, text in cells
    ]


def _shares(rows: Rows, column: str) -> list[Any]:
    """A spreadsheet saves a cell that is formatted as a percentage with its sign."""
    cells = (
        (cell, isinstance(cell, str) and _PERCENT.fullmatch(cell)) for cell in number_cells(rows, column)
    )
    return [round(float(found[1].replace(",", ".")) / 100, 12) if found else cell for cell, found in cells]


def instant_cells(rows: Rows, column: str) -> list[Any]:
    return [iso or text for iso, text in zip(rows.instants(column).iso(), rows.text(column), strict=True)]


def _json_values(rows: Rows, column: str) -> list[Any]:
    return [text and _json_or_text(text) for text in rows.text(column)]


def _json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text.lower() if text.isalpha() else text)  # spreadsheets write TRUE
    except (ValueError, RecursionError):
        return text


def _cell_reader(schema: dict[str, Any]) -> Callable[[Rows, str], list[Any]]:
    kinds = {form.get("format") or form.get("type") for form in schema.get("anyOf", [schema])} - {"null"}
    if "date-time" in kinds:
        return instant_cells
    if kinds <= {"number", "integer"}:
        return number_cells
    return Rows.text if "string" in kinds else _json_values


_CELL_READERS = {
    name: _cell_reader(schema)
    for name, schema in RouteRequest.model_json_schema()["properties"].items()
    if name not in _ENDS
} | {"confidence": _shares, "avoid": _word_lists}
_FLEET_KEYS = ("vehicleid", "vehicleno", "vehiclenr")  # these name a vehicle, and are no misspelling
