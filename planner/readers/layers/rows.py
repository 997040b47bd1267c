"""What each row of a table of edges says, in metres, seconds and degrees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from planner.arrays import Floats, Ragged, offsets
from planner.errors import InvalidInputError
from planner.readers.crs import in_degrees
from planner.readers.layers.layer import Parts, check_size, parts_of
from planner.readers.layers.options import COORDINATES, ENDS, IDS, LINES, MEASURES, TAGS
from planner.readers.osm.tags import read_way
from planner.readers.tables.cells import BLANKS, whole_id
from planner.readers.tables.table import Rows, Table
from planner.readers.wkt import read_line

# In OpenStreetMap's words. Geofabrik's shapefiles have F, T and B, and ArcGIS's FT and TF.
_ONEWAY = {
    **dict.fromkeys(("yes", "y", "true", "1", "f", "ft", "forward"), "yes"),
    **dict.fromkeys(("-1", "t", "tf", "reverse", "backward"), "-1"),
    **dict.fromkeys(("no", "n", "false", "0", "b", "both", "reversible", "alternating"), "no"),
}
_NUMBERS = (*(column for units in MEASURES.values() for column in units), "length", *COORDINATES)


@dataclass(slots=True)
class Row:
    where: str
    id: str
    ends: tuple[str, str] | None
    lines: list[Floats]
    measures: dict[str, float]  # those of `MEASURES` that are given, and a bare `length`
    tags: dict[str, str]  # OpenStreetMap's, with `oneway`
    name: str | None
    road_class: str | None


def read_rows(table: Table, shapes: Sequence[Parts] | None, crs: Any) -> list[Row]:
    """`shapes` are a layer's, by row. Rows of points and areas are left out."""
    ends = next((pair for pair in ENDS if set(pair) <= set(table.columns)), None)
    has_lines = shapes is not None or {*LINES, COORDINATES[0]} & set(table.columns)
    if not (ends or has_lines):
        raise table.lacks(
            "the columns from and to, or geometry, of a table of edges (the option columns maps other names "
            "to these); observations go to fit"
        )
    if shapes is None:  # to count the rows is far quicker than to read them
        for batch in table.batches(table.columns[:1]):
            check_size(int(batch.lines[-1]) - 1)
    rows: list[Row] = []
    for batch in table.batches():
        check_size(int(batch.lines[-1]) - 1)
        batch.refuse_overlong()
        rows += _rows(batch, ends, shapes, len(rows))
    lines = [line for row in rows for line in row.lines]
    if lines:
        check_size(0, sum(map(len, lines)))
        placed = Ragged(offsets(list(map(len, lines))), in_degrees(np.concatenate(lines), crs))
        each = (placed[number] for number in range(len(lines)))
        for row in rows:
            row.lines = [next(each) for _ in row.lines]
    return rows


def _rows(
    batch: Rows, ends: tuple[str, str] | None, shapes: Sequence[Parts] | None, count: int
) -> Iterator[Row]:
    texts = {column: batch.text(column) for column in batch.values}
    numbers = {column: batch.numbers(column).tolist() for column in _NUMBERS if column in batch.values}
    for at, line in enumerate(batch.lines.tolist()):
        where = f"{batch.table.label}: {'line' if shapes is None else 'feature'} {line}"
        cells = {column: text for column, own in texts.items() if (text := own[at])}
        if shapes is not None and shapes[line - 1] is None:
            continue
        values = dict(_values(cells, {column: own[at] for column, own in numbers.items()}, where))
        lines = _lines(cells, values, where) if shapes is None else _unpacked(shapes[line - 1])
        if ends and (blank := [end for end in ends if end not in cells]):
            raise InvalidInputError(f"{where}: {blank[0]} is blank")
        if not (ends or lines):
            raise InvalidInputError(f"{where} has no line; draw it, or remove it")
        nodes = (whole_id(cells[ends[0]]), whole_id(cells[ends[1]])) if ends else None
        own_id = next((whole_id(cells[column]) for column in IDS if column in cells), None)
        if not own_id and nodes and {"u", "v", "key"} <= cells.keys():  # as for a graph of OSMnx's
            own_id = "-".join((*nodes, whole_id(cells["key"])))
        name = " / ".join(_listed(cells.get("name", "")))[:256] or None
        road_class = cells.get("road_class", "").lower() or None
        position = str(count + at if shapes is None else line - 1)
        yield Row(
            where, own_id or position, nodes, lines, _measures(values), _tags(cells, where), name, road_class
        )


def _values(cells: dict[str, str], numbers: dict[str, float], where: str) -> Iterator[tuple[str, float]]:
    for column, number in numbers.items():
        if isnan(number) and cells.get(column, "").lower() in BLANKS:
            continue
        if not (number >= 0 or (column in COORDINATES and number < 0)):
            raise InvalidInputError(f"{where}: {column} {cells[column]!r:.60} is not a number of 0 or more")
        yield column, number


def _measures(values: dict[str, float]) -> dict[str, float]:
    measures = {"length": values["length"]} if "length" in values else {}
    for measure, units in MEASURES.items():
        if column := next((column for column in units if column in values), None):
            measures[measure] = values[column] * units[column]
    return measures


def _lines(cells: dict[str, str], values: dict[str, float], where: str) -> list[Floats]:
    if text := next((cells[column] for column in LINES if column in cells), None):
        if not (shape := read_line(text)):
            raise InvalidInputError(f"{where}: {text!r:.60} is not a LINESTRING in WKT")
        return _unpacked(parts_of(shape))
    if not (given := [values[column] for column in COORDINATES if column in values]):
        return []
    if len(given) < len(COORDINATES):
        raise InvalidInputError(f"{where}: give all of {', '.join(COORDINATES)}, or none")
    return [np.reshape(given, (2, 2))]


def _unpacked(parts: Parts) -> list[Floats]:
    return [line for part in parts or () if len(line := np.frombuffer(part).reshape(-1, 2)) > 1]


def _tags(cells: dict[str, str], where: str) -> dict[str, str]:
    tags = {tag: ";".join(_listed(cells[tag])) for tag in TAGS if tag in cells}
    if "fclass" in tags:
        tags["highway"] = tags.pop("fclass")
    if ";" in (kind := tags.get("highway", "")):
        # Of merged ways, one that is closed to cars closes all.
        tags["highway"] = min(kind.split(";"), key=lambda own: bool(read_way({"highway": own}, "forward")))
    if (oneway := whole_id(cells.get("oneway", "")).lower()) not in BLANKS:
        if oneway not in _ONEWAY:
            raise InvalidInputError(f"{where}: oneway {oneway!r:.60} is not yes, no or -1")
        tags["oneway"] = _ONEWAY[oneway]
    return tags


def _listed(text: str) -> list[str]:
    """OSMnx makes a list of the values of ways that it has merged."""
    if not text.startswith(("['", '["')):
        return [text]
    return sorted(single or double for single, double in re.findall(r"""'([^']*)'|"([^"]*)\"""", text))
