"""The rows of a job, from CSV or Parquet. Every field of a route query can be a column."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from math import isnan
from pathlib import Path
from typing import Any

import msgspec
import pyarrow.compute as pc

from app.schemas.jobs import RowLabels, TableOptions
from app.schemas.routes import RouteRequest
from app.services.job_inputs import FAULT, MAX_PLACES, Batch, Place, all_pairs, check_size, read_defaults
from planner.errors import InvalidInputError, TooLargeError
from planner.network.roads import Size
from planner.readers.tables.table import Rows, Table
from planner.readers.tables.titles import column_key
from planner.values import Frame

_ENDS = {"origin": ("origin", "from"), "destination": ("destination", "dest", "to")}
_AXES = {"lon": ("lon", "lng", "long", "longitude"), "lat": ("lat", "latitude")}
POINT_FIELDS = {**_AXES, "heading": ("heading",), "side": ("side",)}
_MEASURES = {f"vehicle_{field}": field for field in (*Size.model_fields, "max_kph")}
_PERCENT = re.compile(r"(\d{1,3}(?:[.,]\d{1,9})?)\s?%")
_MAX_BATCH_BYTES = 256 << 20
_OVERLONG = "it has more cells than the header; put quotes round any cell that holds the separator"


def read_queries(path: Path | str | Frame, options: TableOptions) -> Batch:
    """A row for each row of the table. A blank cell takes the job's default."""
    spellings = {name: [name] for name in (*_CELL_READERS, *_MEASURES, *RowLabels.model_fields)}
    spellings["vehicle"].append("vehicle_kind")
    for end, words in _ENDS.items():
        spellings |= {end: list(words), f"{end}_id": [f"{word}_id" for word in words]}
        spellings |= {
            f"{end}_{axis}": [f"{a}_{b}" for a in words for b in names]
            for axis, names in POINT_FIELDS.items()
        }
    table, defaults = open_table(path, spellings, options, "file"), read_defaults(options.defaults.encode())
    for end in _ENDS:
        if {f"{end}_{field}" for field in POINT_FIELDS} & set(table.columns):
            table.require(f"{end}_lon", f"{end}_lat")
        elif not {end, f"{end}_id"} & {*table.columns, *defaults}:
            raise table.lacks(f"the column {end}, or the columns {end}_lon and {end}_lat")
    notes = ignored_columns(table, [*_CELL_READERS, *_MEASURES])
    return Batch(_encoded_queries(table, defaults), defaults, notes)


def ignored_columns(table: Table, fields: Sequence[str]) -> list[str]:
    """A note on them. To pass over a misspelt field would answer another question, so that is refused."""
    by_key = {column_key(name): name for name in fields}
    for title in table.unknown_columns:
        meant = get_close_matches(key := column_key(title), by_key, 1, 0.85)
        if meant and key not in _FLEET_KEYS:
            raise InvalidInputError(
                f"file: the column {title!r:.80} is unknown; call it {by_key[meant[0]]} or remove it"
            )
    ignored = f"These columns were ignored: {', '.join(table.unknown_columns):.300}."
    return [ignored] if table.unknown_columns else []


def refuse_overlong(rows: Rows) -> None:
    if rows.is_overlong.any():
        raise InvalidInputError(f"{rows.table.label}: line {rows.lines[rows.is_overlong][0]}: {_OVERLONG}")


def read_pairs(origins: Path | str | Frame, destinations: Path | str | Frame, options: TableOptions) -> Batch:
    """A row for each pair. Each table has `lon` and `lat`, or only `id`, which is then a node's."""
    pairs = all_pairs(
        read_places(origins, options, "origins"), read_places(destinations, options, "destinations")
    )
    return Batch(pairs, read_defaults(options.defaults.encode()))


def open_table(
    path: Path | str | Frame, spellings: Mapping[str, Sequence[str]], options: TableOptions, label: str
) -> Table:
    """Open a table under our own names for its columns."""
    ours = {spelling: name for name, group in spellings.items() for spelling in group}
    mapping: dict[str, str] = {}
    for found in Table(path, ours, label=label).columns:
        if mapping.setdefault(ours[found], found) != found:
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
    count = size = 0
    for rows in table.batches():  # counting rows is far quicker than making queries of them
        check_size(count := count + len(rows), 0)
    if not count:
        raise InvalidInputError("file: it has no rows below its header")
    for rows in table.batches():
        for text in map(msgspec.json.encode, _queries(_bounded(rows), defaults)):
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


def _queries(rows: Rows, defaults: dict[str, Any]) -> Iterator[dict[str, Any]]:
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
    faults = zip(rows.lines.tolist(), rows.is_overlong.tolist(), strict=True)
    columns[FAULT] = [f"line {line}: {_OVERLONG}" if is_overlong else None for line, is_overlong in faults]
    for cells in zip(*columns.values(), strict=True):
        yield _filled(columns, cells)


def read_places(path: Path | str | Frame, options: TableOptions, label: str) -> list[Place]:
    table, places = open_table(path, {"id": ("id",), **POINT_FIELDS}, options, label), list[Place]()
    has_points = bool(_AXES.keys() & table.columns) or "id" not in table.columns
    table.require(*(_AXES if has_points else ["id"]))
    size = 0
    for rows in table.batches():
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
