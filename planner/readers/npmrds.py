"""Build a network from the segment list that comes with NPMRDS readings."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from planner.errors import InvalidInputError
from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.readers.maps import map_settings
from planner.readers.speeds import METRES_PER_MILE
from planner.readers.tables.table import Rows, Table

_ENDS = ("start_longitude", "start_latitude", "end_longitude", "end_latitude")
_TEXTS = ("tmc", "road", "direction", "county", "timezone_name")
_NUMBERS = ("miles", "road_order", "f_system", *_ENDS)
SEGMENT_COLUMNS = (*_TEXTS, *_NUMBERS, "active_start_date")
# By the functional system. The list has no speeds, and a fit replaces these.
_ROADS = {1: ("motorway", 105), 2: ("motorway", 90), 3: ("arterial", 65), 4: ("arterial", 55)}
_MINOR_ROAD = ("collector", 45)
_JUNCTION_DIGITS = 5  # about a metre

_Segment = dict[str, Any]


def read_segments(path: Path, label: str = "file", **overrides: Any) -> Network:
    """Segments join where their ends coincide, and where they follow each other along a road."""
    table = Table(path, SEGMENT_COLUMNS, label=label)
    if not {"tmc", "miles"} <= set(table.columns):
        raise table.lacks("the columns tmc and miles of an NPMRDS segment list; observations go to fit")
    segments = _newest(_segments(table))
    points: dict[str, tuple[float, float]] = {}
    for segment in segments:
        for end, (lon, lat) in (("start", _ENDS[:2]), ("end", _ENDS[2:])):
            point = (round(segment[lon], _JUNCTION_DIGITS), round(segment[lat], _JUNCTION_DIGITS))
            is_placed = not np.isnan(point).any()
            segment[end] = f"{point[0]},{point[1]}" if is_placed else f"{segment['tmc']} {end}"
            points |= {segment[end]: point} if is_placed else {}
    by_order = {(s["road"], s["direction"], s["county"], s["road_order"]): s for s in segments if s["road"]}
    for (*road, order), segment in by_order.items():
        before = by_order.get((*road, order - 1))
        if before and not (before["end"] in points and segment["start"] in points):
            segment["start"] = before["end"]

    settings = map_settings(np.array(list(points.values())).reshape(-1, 2), is_osm=False)
    for zone, _ in Counter(filter(None, (segment["timezone_name"] for segment in segments))).most_common(1):
        settings["timezone"] = zone
    nodes = [{"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in points.items()]
    return read_definition(settings | {"nodes": nodes, "edges": map(_edge, segments)}, **overrides)


def _segments(table: Table) -> Iterator[_Segment]:
    for rows in table.batches():
        columns = [*map(rows.text, _TEXTS), *(rows.numbers(column).tolist() for column in _NUMBERS)]
        for row, cells in enumerate(zip(*columns, _years(rows), strict=True)):
            segment = dict(zip(SEGMENT_COLUMNS, cells, strict=True))
            where = f"{table.label}: line {rows.lines[row]}"
            if rows.is_overlong[row]:
                raise InvalidInputError(f"{where} has more cells than the header")
            if not (segment["tmc"] and segment["miles"] >= 0):
                raise InvalidInputError(f"{where} needs a tmc and its length in miles")
            if not segment["tmc"].lower().endswith("total"):  # a spreadsheet's last row
                yield segment


def _years(rows: Rows) -> list[int]:
    """The year alone tells maps apart, and is found however a spreadsheet spelt the date."""
    years = (re.search(r"(19|20)\d\d", text or "") for text in rows.text("active_start_date"))
    return [int(year[0]) if year else 0 for year in years]


def _newest(segments: Iterator[_Segment]) -> list[_Segment]:
    """A segment is listed again for each year's map."""
    newest: dict[str, _Segment] = {}
    for segment in segments:
        if segment["active_start_date"] >= newest.get(segment["tmc"], segment)["active_start_date"]:
            newest[segment["tmc"]] = segment
    return list(newest.values())


def _edge(segment: _Segment) -> dict[str, Any]:
    road_class, speed_kph = _ROADS.get(segment["f_system"], _MINOR_ROAD)
    return {
        "id": segment["tmc"],
        "from": segment["start"],
        "to": segment["end"],
        "length_m": segment["miles"] * METRES_PER_MILE,
        "speed_kph": speed_kph,
        "road_class": road_class,
        "name": " ".join(filter(None, (segment["road"], segment["direction"]))) or None,
    }
