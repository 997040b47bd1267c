"""Read a zipped GMNS network: its nodes and links, their speeds by time of day, and their movements."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.readers.gmns.places import link_lines, place_nodes, projection
from planner.readers.gmns.tables import Row, Tables, require_known
from planner.readers.gmns.times import speed_periods, speed_windows
from planner.readers.maps import map_settings
from planner.readers.speeds import DEFAULT_SPEED_KPH, KPH_PER_MPH, METRES_PER_MILE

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
_CAR_USES = {"all", "auto", "car", "sov", "hov", "hov2", "hov3", "drive", "motor_vehicle"}
_MAX_DETOUR = 1.5  # a stated unit must give lengths this near to those of the drawn lines, as a rule
_MAX_JUNCTION_TURNS = 10_000
_LINK_DETAILS = ("name", "directed", "geometry_id", "geometry", "length", "free_speed", "allowed_uses")
_REVERSED = ":reverse"


def read_gmns(files: dict[str, Path], **overrides: Any) -> Network:
    """`files` are the tables by their names in lower case, such as `link.csv`."""
    tables = Tables(files)
    config: Row = next(
        tables.rows("config", (), ("dataset_name", "long_length", "speed", "crs")), defaultdict(str)
    )
    to_degrees = projection(config["crs"])
    nodes = tables.by_id("node", ("node_id", "x_coord", "y_coord"), ("ctrl_type",))
    points = place_nodes(nodes, to_degrees)
    all_links = tables.by_id("link", ("link_id", "from_node_id", "to_node_id"), _LINK_DETAILS)
    links = list(filter(_is_for_cars, all_links.values()))
    shapes = tables.by_id("geometry", ("geometry_id", "geometry"))
    lines = link_lines(links, shapes, nodes, to_degrees)
    lengths_m = _lengths_m(links, lines, config["long_length"]).tolist()
    kph = _unit(_KPH, config["speed"], "speed") if any(link["free_speed"] > 0 for link in links) else 1.0
    edges = [
        edge
        for link, line, length_m in zip(links, lines, lengths_m, strict=True)
        for edge in _edges(link, line, length_m, kph, nodes)
    ]
    placed = zip(nodes, points.tolist(), strict=True)
    document = map_settings(points, is_osm=False) | {
        "name": config["dataset_name"] or None,
        "nodes": [
            {"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in placed if not isnan(lon + lat)
        ],
        "edges": edges,
        "turn_restrictions": list(_bans(tables, all_links, edges)),
    }
    network = read_definition(document, **overrides)
    if not (windows := speed_windows(tables, all_links, kph)):
        return network
    for edge in edges:
        if speeds := windows.get(edge["id"].removesuffix(_REVERSED)):
            edge["periods"] = speed_periods(network, edge, speeds)
    # Stated edges would be independent without it.
    return read_definition(document | {"correlation": network.correlation}, **overrides)


def _edges(link: Row, line: Floats, length_m: float, kph: float, nodes: dict[str, Row]) -> Iterator[Row]:
    ways = [(link["link_id"], link["from_node_id"], link["to_node_id"], line)]
    if link["directed"] is False:
        ways.append((link["link_id"] + _REVERSED, link["to_node_id"], link["from_node_id"], line[::-1]))
    for edge, tail, head, points in ways:
        yield {
            "id": edge,
            "from": tail,
            "to": head,
            "name": link["name"],
            "geometry": None
            if np.isnan(line).any()
            else {"type": "LineString", "coordinates": points.tolist()},
            "length_m": length_m,
            "speed_kph": link["free_speed"] * kph if link["free_speed"] > 0 else DEFAULT_SPEED_KPH,
            "signals": int("signal" in (nodes[head]["ctrl_type"] or "").lower()),
        }


def _is_for_cars(link: Row) -> bool:
    uses = unicodedata.normalize("NFKC", link["allowed_uses"] or "all")
    return bool(_CAR_USES & set(re.findall(r"\w+", uses.lower())))


def _unit(units: dict[str, float], name: str | None, column: str) -> float:
    key = (name or "").lower()
    if unit := units.get(key) or units.get(key.removesuffix("s")):
        return unit
    raise InvalidInputError(f"config.csv: the column {column} must name the unit, one of {', '.join(units)}")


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


def _bans(tables: Tables, links: dict[str, Row], edges: list[Row]) -> Iterator[dict[str, list[str]]]:
    """From a link that has movements at a node, only those may be made there."""
    allowed: dict[tuple[str, str], set[str]] = defaultdict(set)
    for movement in tables.rows("movement", ("node_id", "ib_link_id", "ob_link_id"), ("allowed_uses",)):
        require_known(movement, "link", links, "ib_link_id", "ob_link_id")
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
