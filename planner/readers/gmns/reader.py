"""Read a zipped GMNS network: its nodes, links and movements, and their speeds and uses by time of day."""

from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.readers.gmns import units
from planner.readers.gmns.places import link_lines, place_nodes, projection
from planner.readers.gmns.tables import Row, Tables
from planner.readers.gmns.times import REVERSED, speed_periods, speed_windows
from planner.readers.gmns.uses import Uses, centroid_bans
from planner.readers.layers.options import split_options
from planner.readers.maps import map_settings

_CONFIG = ("dataset_name", "long_length", "speed", "crs")
_LINK_DETAILS = (
    *("name", "directed", "geometry_id", "geometry", "length", "free_speed", "lanes", "allowed_uses"),
    *("facility_type", "link_type_name"),
)


def read_gmns(files: dict[str, Path], **given: Any) -> Network:
    """`files` are the tables by their names in lower case, such as `link.csv`."""
    options, settings = split_options(given)
    tables = Tables(files, options.decimal_mark)
    config: Row = next(tables.rows("config", (), _CONFIG), defaultdict(str))
    nodes = tables.by_id("node", ("node_id", "x_coord", "y_coord"), ("ctrl_type", "node_type", "zone_id"))
    to_degrees = projection(options.crs or config["crs"], nodes, may_be_unplaced=bool(options.length_unit))
    points = place_nodes(nodes, to_degrees)
    all_links = tables.by_id("link", ("link_id", "from_node_id", "to_node_id"), _LINK_DETAILS)
    for link in all_links.values():
        link["facility_type"] = link["facility_type"] or link["link_type_name"]  # as osm2gmns calls it
    uses = Uses(tables)
    rules = uses.link_rules(all_links)
    links = [all_links[name] for name in rules]

    lines = link_lines(links, tables.by_id("geometry", ("geometry_id", "geometry")), nodes, to_degrees)
    drawn_m = units.drawn_lengths_m(lines)
    metres = units.length_unit_m(links, drawn_m, config["long_length"], options.length_unit)
    windows = speed_windows(tables, all_links)
    has_speeds = windows or any(link["free_speed"] > 0 for link in links)
    kph = units.speed_unit_kph(options.speed_unit or config["speed"], metres) if has_speeds else 1.0
    measures = zip(units.lengths_m(links, drawn_m, metres), units.speeds_kph(links, kph), strict=True)
    edges: list[Row] = [
        edge
        | {"length_m": length_m, "speed_kph": speed_kph, "road": {"restrictions": rules[link["link_id"]]}}
        for link, line, (length_m, speed_kph) in zip(links, lines, measures, strict=True)
        for edge in _edges(link, line, nodes)
    ]

    placed = zip(nodes, points.tolist(), strict=True)
    document = map_settings(points, is_osm=False) | {
        "name": config["dataset_name"] or None,
        "nodes": [
            {"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in placed if not isnan(lon + lat)
        ],
        "edges": edges,
        "turn_restrictions": [*uses.turn_bans(all_links, edges), *centroid_bans(nodes, all_links, edges)],
    }
    network = read_definition(document, **settings)
    if not windows:
        return network
    for edge in edges:
        if speeds := windows.get(edge["id"].removesuffix(REVERSED)):
            edge["periods"] = speed_periods(network, edge, speeds, kph)
    # Stated edges would be independent without it.
    return read_definition(document | {"correlation": network.correlation}, **settings)


def _edges(link: Row, line: Floats, nodes: dict[str, Row]) -> Iterator[Row]:
    ways = [(link["link_id"], link["from_node_id"], link["to_node_id"], line)]
    if link["directed"] is False:
        ways.append((link["link_id"] + REVERSED, link["to_node_id"], link["from_node_id"], line[::-1]))
    for edge, tail, head, points in ways:
        yield {
            "id": edge,
            "from": tail,
            "to": head,
            "name": link["name"],
            "geometry": None
            if np.isnan(line).any()
            else {"type": "LineString", "coordinates": points.tolist()},
            "signals": int("signal" in (nodes[head]["ctrl_type"] or "").lower()),
        }
