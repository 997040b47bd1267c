"""Build a network from a table of edges, whatever file it came in (docs/formats.md)."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from planner.assumed import ROAD_CLASSES
from planner.errors import InvalidInputError
from planner.interop.values import Frame
from planner.junctions.delays import Sign
from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.readers.layers.layer import TIMING, Parts
from planner.readers.layers.noding import DIGITS, Piece, between_named_nodes, cut_at_junctions
from planner.readers.layers.options import COLUMNS, LayerOptions
from planner.readers.layers.rows import Row, read_rows
from planner.readers.maps import map_settings
from planner.readers.osm.quantities import parse_maxspeed
from planner.readers.osm.tags import DIRECTIONS, Carriageway, read_way
from planner.readers.osm.waypoints import with_junctions
from planner.readers.speeds import DEFAULT_SPEED_KPH, MAX_SPEED_KPH, METRES
from planner.readers.tables.table import Table

_TIMES = {"speed_kph", "free_flow_s", "mean_s"}
_SAME_LENGTH = 1.25  # the most that a bare length may differ from the drawn one, as a rule


def read_edges(
    source: Path | Frame,
    shapes: Sequence[Parts] | None,
    crs: Any,
    options: LayerOptions,
    settings: dict[str, Any],
) -> Network:
    if unknown := options.columns.keys() - set(COLUMNS):
        raise InvalidInputError(
            f"columns: a table of edges has no column {min(unknown)!r:.80}; see docs/formats.md"
        )
    table = Table(source, COLUMNS, options.columns, decimal_mark=options.decimal_mark)
    if not (rows := read_rows(table, shapes, crs)):
        raise InvalidInputError("file: it has no lines, and no rows that name two nodes")
    pieces, points = (between_named_nodes if rows[0].ends else cut_at_junctions)(rows)
    # A column called highway may as well hold road numbers.
    is_osm = any(_way(row, direction) for row in rows for direction in DIRECTIONS)
    if not (is_osm or any(row.measures.keys() & _TIMES or "maxspeed" in row.tags for row in rows)):
        _require_no_times(table, is_drawn=bool(points))
    _read_bare_lengths(pieces, options.length_unit, is_in_metres=is_osm or "u" in table.columns)

    document: dict[str, Any] = map_settings(np.array(list(points.values())), is_osm) if points else {}
    document["nodes"] = ({"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in points.items())
    document["edges"] = _edges(pieces, is_osm)
    network = read_definition(document, **settings)
    return (
        with_junctions(network, {}, np.full(len(network.edges.ids), Sign.NONE))
        if is_osm and points
        else network
    )


def _require_no_times(table: Table, is_drawn: bool) -> None:
    """Only bare lines get a default speed. Any other table has times in a column that was not understood."""
    wanted = "a column speed_kph, speed_mph, free_flow_s or travel_time_s"
    if found := [title for title in table.unknown_columns if TIMING.search(title)]:
        raise InvalidInputError(
            f"file: the unit of the column {found[0]!r:.80} is unknown; make it {wanted}, "
            "by its name or by the option columns"
        )
    if not is_drawn:
        raise table.lacks(wanted)


def _read_bare_lengths(pieces: list[Piece], unit: str | None, is_in_metres: bool) -> None:
    """Without a unit, a `length` counts only if it is plainly metres. A GIS often fills it with degrees."""
    bare = [
        piece for piece in pieces if "length" in piece.row.measures and "length_m" not in piece.row.measures
    ]
    ratios = [p.share * p.row.measures["length"] / p.drawn_m for p in bare if p.drawn_m > 0]
    if not unit and (1 / _SAME_LENGTH < np.median(ratios) < _SAME_LENGTH if ratios else is_in_metres):
        unit = "m"
    for piece in bare:
        if unit:
            piece.row.measures["length_m"] = piece.row.measures["length"] * METRES[unit]
        elif isnan(piece.drawn_m):
            raise InvalidInputError("file: length has no unit; call the column length_m, or set length_unit")


def _edges(pieces: list[Piece], is_osm: bool) -> Iterator[dict[str, Any]]:
    """A two-way row gives an edge back too, unless another row is that edge."""
    listed = {_course(piece, is_back=piece.row.tags.get("oneway") == "-1") for piece in pieces}
    for piece in pieces:
        oneway = piece.row.tags.get("oneway", "yes" if piece.row.ends else "no")
        adds_back = oneway == "no" and _course(piece, is_back=True) not in listed
        for is_back in (False, True) if adds_back else (oneway == "-1",):
            way = _way(piece.row, DIRECTIONS[is_back]) if is_osm else None
            if way or not is_osm:
                suffix = ":reverse" if is_back and adds_back else ""
                yield {"id": piece.id + suffix} | _shape(piece, is_back) | _times(piece, way)


def _course(piece: Piece, is_back: bool) -> tuple[str, str, int]:
    """Its line, or else its length, tells it from another road between the same nodes."""
    if piece.line is None:
        return *_ends(piece, is_back), round(piece.row.measures.get("length_m", 0))
    return *_ends(piece, is_back), hash(piece.line[:: -1 if is_back else 1].round(DIGITS).tobytes())


def _ends(piece: Piece, is_back: bool) -> tuple[str, str]:
    return (piece.head, piece.tail) if is_back else (piece.tail, piece.head)


def _shape(piece: Piece, is_back: bool) -> dict[str, Any]:
    tail, head = _ends(piece, is_back)
    shape: dict[str, Any] = {"from": tail, "to": head, "name": piece.row.name}
    if piece.line is not None:
        shape["geometry"] = {
            "type": "LineString",
            "coordinates": piece.line[:: -1 if is_back else 1].tolist(),
        }
    return shape


def _times(piece: Piece, way: Carriageway | None) -> dict[str, Any]:
    row, measures = piece.row, piece.row.measures
    length_m = piece.share * measures["length_m"] if "length_m" in measures else piece.drawn_m
    edge: dict[str, Any] = {"road": way.road, "road_class": way.road_class} if way else {}
    if row.road_class in ROAD_CLASSES:
        edge["road_class"] = row.road_class
    if not isnan(length_m):
        edge["length_m"] = length_m
    if speed_kph := measures.get("speed_kph"):
        edge["speed_kph"] = speed_kph
    elif speed_kph == 0 and not way:
        raise InvalidInputError(f"{row.where}: its speed is 0; remove the row, or leave the cell blank")

    free_flow_s = piece.share * measures.get("free_flow_s", np.nan)
    if "mean_s" in measures:
        mean_s, sd_s = piece.share * measures["mean_s"], piece.share * measures.get("sd_s", 0)
        varying = {"kind": "lognormal", "mean_s": mean_s, "sd_s": sd_s}
        edge["distribution"] = varying if sd_s else {"kind": "constant", "seconds": mean_s}
        return edge | ({} if isnan(free_flow_s) else {"free_flow_s": free_flow_s})
    if not isnan(free_flow_s):
        return edge | free_flowing(length_m, free_flow_s)
    if isnan(length_m):
        raise InvalidInputError(f"{row.where}: give it a line, a length_m or a travel_time_s")
    limit_kph = way.speed_kph if way else parse_maxspeed(row.tags.get("maxspeed", ""))
    return {"speed_kph": limit_kph or DEFAULT_SPEED_KPH} | edge


def free_flowing(length_m: float, seconds: float) -> dict[str, Any]:
    """The assumed model needs a speed. Without one that a road could have, the time is constant."""
    if seconds > 0 and 1 <= (speed_kph := 3.6 * length_m / seconds) <= MAX_SPEED_KPH:
        return {"speed_kph": speed_kph}
    return {"distribution": {"kind": "constant", "seconds": seconds}}


def _way(row: Row, direction: str) -> Carriageway | None:
    # A row that names its nodes is driven from the first to the second, whatever its kind of road implies.
    implied = {"oneway": "yes"} if row.ends else {}
    return _read_way(tuple((implied | row.tags).items()), direction) if "highway" in row.tags else None


@lru_cache(maxsize=4096)
def _read_way(tags: tuple[tuple[str, str], ...], direction: str) -> Carriageway | None:
    return read_way(dict(tags), direction)
