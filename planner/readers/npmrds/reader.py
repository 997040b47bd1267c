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
from planner.readers.npmrds.junctions import junctions_of
from planner.readers.speeds import METRES_PER_MILE
from planner.readers.tables.cells import BLANKS
from planner.readers.tables.table import Rows, Table

_ENDS = ("start_longitude", "start_latitude", "end_longitude", "end_latitude")
_TEXTS = ("tmc", "road", "direction", "county", "timezone_name")
_NUMBERS = ("miles", "road_order", "f_system", "frc", *_ENDS)
SEGMENT_COLUMNS = (*_TEXTS, *_NUMBERS, "active_start_date")
# By the functional system. The list has no speeds, and a fit replaces these.
_ROADS: dict[float | None, tuple[str, int]] = {
    1: ("motorway", 105),
    2: ("motorway", 90),
    3: ("arterial", 65),
    4: ("arterial", 55),
}
_SYSTEMS_BY_NAME = [
    (re.compile(pattern, re.IGNORECASE), system)
    for pattern, system in (
        (r"\b(BUS|BL|BR|SPUR|FRONTAGE|SERVICE|ACCESS|RAMP)\b", 4),
        (r"^(I|IH)[- ]?\d", 1),
        (r"\b(FWY|FREEWAY|EXPY|EXPRESSWAY|TPKE|TURNPIKE|TOLLWAY|THRUWAY|BELTWAY)\b", 2),
        (r"^US[- ]?\d", 3),
        (r"^[A-Z]{2}[- ]\d|\b(HWY|HIGHWAY|PKWY|PARKWAY|BLVD|PIKE)\b", 4),
    )
]
_MINOR_ROAD = ("collector", 45)
_JUNCTION_DIGITS = 5  # about a metre

_Segment = dict[str, Any]


def read_segments(path: Path, label: str = "file", **overrides: Any) -> Network:
    """Segments join where their ends are near, and where they follow each other along a road."""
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
    _join_near_ends(segments, points)
    by_order = {(s["road"], s["direction"], s["county"], s["road_order"]): s for s in segments if s["road"]}
    for (*road, order), segment in by_order.items():
        before = by_order.get((*road, order - 1))
        if before and not (before["end"] in points and segment["start"] in points):
            segment["start"] = before["end"]

    settings = map_settings(np.array(list(points.values())).reshape(-1, 2), is_osm=False)
    for zone, _ in Counter(filter(None, (segment["timezone_name"] for segment in segments))).most_common(1):
        settings["timezone"] = zone
    nodes = [{"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in points.items()]
    edges = (_edge(segment, overrides.get("timezone") or settings["timezone"]) for segment in segments)
    return read_definition(settings | {"nodes": nodes, "edges": edges}, **overrides)


def _join_near_ends(segments: list[_Segment], points: dict[str, tuple[float, float]]) -> None:
    names, numbers = list(points), {name: number for number, name in enumerate(points)}
    placed = [segment for segment in segments if segment["start"] in points and segment["end"] in points]
    junctions = junctions_of(
        np.array(list(points.values())).reshape(-1, 2),
        [(numbers[segment["start"]], numbers[segment["end"]]) for segment in placed],
        [segment["road"] and (segment["road"], segment["direction"]) for segment in placed],
    )
    kept = {name: names[junction] for name, junction in zip(names, junctions, strict=True)}
    for segment in segments:
        segment |= {end: kept.get(segment[end], segment[end]) for end in ("start", "end")}
    for name in points.keys() - kept.values():
        del points[name]


def _segments(table: Table) -> Iterator[_Segment]:
    for rows in table.batches():
        rows.refuse_overlong()
        columns = [*map(rows.text, _TEXTS), *(rows.numbers(column).tolist() for column in _NUMBERS)]
        for row, cells in enumerate(zip(*columns, _years(rows), strict=True)):
            segment = dict(zip(SEGMENT_COLUMNS, cells, strict=True))
            where = f"{table.label}: line {rows.lines[row]}"
            if not (segment["tmc"] and segment["miles"] >= 0):
                raise InvalidInputError(f"{where} needs a tmc and its length in miles")
            for column in _ENDS:
                if (
                    np.isnan(segment[column])
                    and (text := rows.take(np.array([row])).text(column)[0] or "").lower() not in BLANKS
                ):
                    raise InvalidInputError(f"{where}: {column} {text!r:.60} is not a number")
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


def _functional_system(segment: _Segment) -> float | None:
    """Most lists lack it. Their own road classes, `frc`, also count from 1, and a road's name tells much."""
    by_name = (system for pattern, system in _SYSTEMS_BY_NAME if pattern.search(segment["road"] or ""))
    if segment["f_system"] > 0:
        return float(segment["f_system"])
    named = next(by_name, None)
    return named if named in (1, 2) or not segment["frc"] > 0 else max(segment["frc"], 3)


def _edge(segment: _Segment, zone: str) -> dict[str, Any]:
    road_class, speed_kph = _ROADS.get(_functional_system(segment), _MINOR_ROAD)
    return {
        "id": segment["tmc"],
        "from": segment["start"],
        "to": segment["end"],
        "length_m": segment["miles"] * METRES_PER_MILE,
        "speed_kph": speed_kph,
        "road_class": road_class,
        "road": {"timezone": own} if (own := segment["timezone_name"]) not in (None, zone) else {},
        "name": " ".join(filter(None, (segment["road"], segment["direction"]))) or None,
    }
