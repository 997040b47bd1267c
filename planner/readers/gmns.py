"""Read a zipped GMNS network: its nodes and links, their speeds by time of day, and their movements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.network import Network
from planner.readers.definition import read_definition
from planner.readers.gmns_tables import Row, Tables
from planner.readers.gmns_times import speed_periods, speed_windows
from planner.readers.maps import map_settings
from planner.readers.speeds import KPH_PER_MPH, METRES_PER_MILE

_METRES = {
    **dict.fromkeys(("mile", "mi"), METRES_PER_MILE),
    **dict.fromkeys(("kilometer", "kilometre", "km"), 1000.0),
    **dict.fromkeys(("meter", "metre", "m"), 1.0),
    **dict.fromkeys(("foot", "feet", "ft"), 0.3048),
}
_KPH = {
    "mph": KPH_PER_MPH,
    **dict.fromkeys(("kph", "kmh", "km/h", "kmph", "km/hr"), 1.0),
    **dict.fromkeys(("m/s", "mps"), 3.6),
}
_CAR_USES = {"all", "auto", "car", "sov", "hov", "hov2", "hov3+", "drive", "motor_vehicle"}
_DEFAULT_SPEED_KPH = 40.0
_MAX_DETOUR = 1.5  # a stated unit must give lengths this near to those of the drawn lines, as a rule
_MAX_JUNCTION_TURNS = 10_000
_FALSE = ("0", "false", "f", "no")
_REVERSED = ":reverse"


def read_gmns(files: dict[str, Path], **overrides: Any) -> Network:
    """`files` are the tables by their names in lower case, such as `link.csv`."""
    tables = Tables(files)
    config: Row = next(
        tables.rows("config", (), ("dataset_name", "long_length", "speed", "crs")), defaultdict(str)
    )
    try:
        to_degrees = pyproj.Transformer.from_crs(config["crs"] or 4326, 4326, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InvalidInputError(
            f"config.csv: the crs {config['crs']!r:.80} is unknown; give an EPSG code"
        ) from None
    nodes = list(tables.rows("node", ("node_id", "x_coord", "y_coord"), ("ctrl_type",)))
    x, y = ([node[column] for node in nodes] for column in ("x_coord", "y_coord"))
    points = np.column_stack(to_degrees.transform(x, y))
    if (np.abs(points) > (180, 90)).any():
        raise InvalidInputError("node.csv: the coordinates are not degrees; give their crs in config.csv")
    point_of = {node["node_id"]: point for node, point in zip(nodes, points, strict=True)}
    signalled = {node["node_id"] for node in nodes if "signal" in (node["ctrl_type"] or "").lower()}

    optional = ("name", "directed", "geometry_id", "geometry", "length", "free_speed", "allowed_uses")
    links = [
        link
        for link in tables.rows("link", ("link_id", "from_node_id", "to_node_id"), optional)
        if _is_for_cars(link)
    ]
    shapes = {
        row["geometry_id"]: row["geometry"] for row in tables.rows("geometry", ("geometry_id", "geometry"))
    }
    lines = [_line(link, shapes, point_of, to_degrees) for link in links]
    lengths_m = _lengths_m(links, lines, config["long_length"])
    kph = _unit(_KPH, config["speed"], "speed") if any(link["free_speed"] > 0 for link in links) else 1.0

    edges: list[Row] = []
    for link, line, length_m in zip(links, lines, lengths_m.tolist(), strict=True):
        speed_kph = link["free_speed"] * kph if link["free_speed"] > 0 else _DEFAULT_SPEED_KPH
        ways = [(link["link_id"], link["from_node_id"], link["to_node_id"], line)]
        if (link["directed"] or "").lower() in _FALSE:
            ways.append((link["link_id"] + _REVERSED, link["to_node_id"], link["from_node_id"], line[::-1]))
        for edge, tail, head, points_along in ways:
            geometry = (
                None if np.isnan(line).any() else {"type": "LineString", "coordinates": points_along.tolist()}
            )
            edges.append(
                {"id": edge, "from": tail, "to": head, "name": link["name"], "geometry": geometry}
                | {"length_m": length_m, "speed_kph": speed_kph, "signals": int(head in signalled)}
            )
    placed = [
        {"id": node, "lon": p[0].item(), "lat": p[1].item()}
        for node, p in point_of.items()
        if not np.isnan(p).any()
    ]
    settings = map_settings(points, is_osm=False) | {"name": config["dataset_name"] or None}
    document = settings | {"nodes": placed, "edges": edges, "turn_restrictions": list(_bans(tables, edges))}
    network = read_definition(document, **overrides)
    if not (windows := speed_windows(tables, kph, network)):
        return network
    for edge in edges:
        if speeds := windows.get(edge["id"].removesuffix(_REVERSED)):
            edge["periods"] = speed_periods(network, edge, speeds)
    # Stated edges would be independent without it.
    return read_definition(document | {"correlation": network.correlation}, **overrides)


def _is_for_cars(link: Row) -> bool:
    return bool(_CAR_USES & set(re.split(r"[\s,;|]+", (link["allowed_uses"] or "all").lower())))


def _unit(units: dict[str, float], name: str | None, column: str) -> float:
    key = (name or "").lower()
    if unit := units.get(key) or units.get(key.removesuffix("s")):
        return unit
    raise InvalidInputError(f"config.csv: the column {column} must name the unit, one of {', '.join(units)}")


def _line(
    link: Row, shapes: dict[str, str], point_of: dict[str, Floats], to_degrees: pyproj.Transformer
) -> Floats:
    for end in ("from_node_id", "to_node_id"):
        if link[end] not in point_of:
            raise InvalidInputError(f"{link['where']}: node.csv has no node {link[end]!r:.80}")
    ends = np.array([point_of[link["from_node_id"]], point_of[link["to_node_id"]]])
    shape = shapely.from_wkt(link["geometry"] or shapes.get(link["geometry_id"]), on_invalid="ignore")
    if len(planar := shapely.get_coordinates(shape)) < 2:
        return ends
    line = np.column_stack(to_degrees.transform(*planar.T))
    # Two links may share one shape, and `dir_flag` is often left out.
    return (
        line[::-1]
        if distances_m(line[[-1, 0]], ends).sum() < distances_m(line[[0, -1]], ends).sum()
        else line
    )


def _lengths_m(links: list[Row], lines: list[Floats], unit_name: str | None) -> Floats:
    """Published networks often state miles and hold feet, so the drawn lines decide the unit."""
    given = np.array([link["length"] for link in links])
    drawn_m = np.array([distances_m(line[:-1], line[1:]).sum() for line in lines])
    both = (given > 0) & (drawn_m > 0)
    units = [_METRES[key] for key in ((unit_name or "").lower().removesuffix("s"),) if key in _METRES]
    if both.any():
        ratio = np.median(drawn_m[both] / given[both])
        nearest = min(_METRES.values(), key=lambda unit: abs(np.log(ratio / unit)))
        units = [
            unit for unit in (*units, nearest) if abs(np.log(ratio / unit)) < np.log(_MAX_DETOUR)
        ] or units
    if not units and (given > 0).any():
        _unit(_METRES, unit_name, "long_length")
    lengths_m = np.where(given >= 0, given * (units[0] if units else 1.0), drawn_m)
    for position in np.flatnonzero(np.isnan(lengths_m)):
        raise InvalidInputError(f"{links[position]['where']}: it has no length, and its nodes no coordinates")
    return lengths_m


def _bans(tables: Tables, edges: list[Row]) -> Iterator[dict[str, list[str]]]:
    """From a link that has movements at a node, only those may be made there."""
    allowed: dict[tuple[str, str], set[str]] = defaultdict(set)
    for movement in tables.rows("movement", ("node_id", "ib_link_id", "ob_link_id"), ("allowed_uses",)):
        if _is_for_cars(movement):
            allowed[movement["node_id"], movement["ib_link_id"]].add(movement["ob_link_id"])
    leaving = defaultdict(list)
    for edge in edges:
        leaving[edge["from"]].append(edge["id"])
    for edge in edges:
        if onward := allowed.get((edge["to"], edge["id"].removesuffix(_REVERSED))):
            if len(leaving[edge["to"]]) ** 2 > _MAX_JUNCTION_TURNS:
                raise InvalidInputError(
                    f"movement.csv: over 100 links leave node {edge['to']!r:.80}; leave out its movements"
                )
            banned = (after for after in leaving[edge["to"]] if after.removesuffix(_REVERSED) not in onward)
            yield from ({"edges": [edge["id"], after]} for after in banned)
