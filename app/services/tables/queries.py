"""The rows of a job, from a table. Every field of a route query can be a column."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from app.schemas.jobs import RowLabels, TableOptions
from app.schemas.routes import RouteRequest
from app.services.jobs.inputs import FAULT, Batch, check_size, read_defaults
from app.services.tables.cells import (
    AXES,
    POINT_FIELDS,
    bounded,
    filled,
    instant_cells,
    json_cells,
    number_cells,
    point_cells,
    share_cells,
    word_list_cells,
)
from app.services.tables.columns import csv_style, ignored_columns, open_table, refuse_unread_times
from planner.arrays import Flags
from planner.errors import InvalidInputError
from planner.interop.values import Frame
from planner.network.roads import Size
from planner.readers.tables.table import OVERLONG, Rows, Table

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
_NO_TIME = "it has no time, though other rows do; give it one, or give the job a default"
_MEASURES = {f"vehicle_{field}": field for field in (*Size.model_fields, "max_kph")}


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
                for pair in product(words + _POINT_WORDS[end] * (axis in AXES), names)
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
    notes = ignored_columns(table, [*_CELL_READERS, *_MEASURES])
    if not _TIMES.keys() & {*defaults, *table.columns}:
        refuse_unread_times(table, "call it depart_at or arrive_by")
    return Batch(_encoded_queries(table, defaults), defaults, notes, csv_style(table))


def _encoded_queries(table: Table, defaults: dict[str, Any]) -> Iterator[bytes]:
    count, size, needs_times = 0, 0, False
    for rows in table.batches(keeps_all=True):  # counting rows is far quicker than making queries of them
        check_size(count := count + len(rows), 0)
        needs_times |= not (_TIMES.keys() & defaults or all(_blank(rows, _TIMES)))
    if not count:
        raise InvalidInputError("file: it has no rows below its header")
    for rows in table.batches(keeps_all=True):
        for text in map(msgspec.json.encode, _queries(bounded(rows), defaults, needs_times)):
            check_size(count, size := size + len(text))
            yield text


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
        f"line {line}: {OVERLONG if is_overlong else _NO_TIME}" if is_overlong or is_untimed else None
        for line, is_overlong, is_untimed in faults
    ]
    for cells in zip(*columns.values(), strict=True):
        yield filled(columns, cells)


def _vehicles(rows: Rows, default: Any) -> list[Any]:
    """A cell is a kind or a whole vehicle. A blank one is the job's, and each measure may have a column."""
    usual = default if isinstance(default, dict) else {}
    measures = zip(*(number_cells(rows, column) for column in _MEASURES), strict=True)
    vehicles = []
    for cell, sizes in zip(json_cells(rows, "vehicle"), measures, strict=True):
        kind = cell.lower() if isinstance(cell, str) else cell
        is_usual = kind in (None, usual.get("kind", "car"))
        vehicle = cell if isinstance(cell, dict) else usual if is_usual else {"kind": kind}
        own = filled(_MEASURES.values(), sizes)
        vehicles.append(None if cell is None and not own else vehicle | own)
    return vehicles


def _cell_reader(schema: dict[str, Any]) -> Callable[[Rows, str], list[Any]]:
    kinds = {form.get("format") or form.get("type") for form in schema.get("anyOf", [schema])} - {"null"}
    if "date-time" in kinds:
        return instant_cells
    if kinds <= {"number", "integer"}:
        return number_cells
    return Rows.text if "string" in kinds else json_cells


_CELL_READERS = {
    name: _cell_reader(schema)
    for name, schema in RouteRequest.model_json_schema()["properties"].items()
    if name not in _ENDS
} | {"confidence": share_cells, "avoid": word_list_cells}
