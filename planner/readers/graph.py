"""Read a networkx graph with OSMnx's attribute names.

Nodes and edges keep their identity, so that ids from OSMnx work in queries.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice, product
from statistics import harmonic_mean
from typing import Any

import networkx
import numpy as np
import pyproj
import shapely

from planner.arrays import Floats
from planner.assumed import ROAD_CLASSES
from planner.errors import InvalidInputError, TooLargeError
from planner.geometry import distances_m
from planner.network.core import Network
from planner.network.roads import Road
from planner.readers.crs import to_degrees_from
from planner.readers.definition import read_definition
from planner.readers.maps import map_settings
from planner.readers.osm.conditional import with_months
from planner.readers.osm.keys import FERRIES, is_read
from planner.readers.osm.tags import DIRECTIONS, Carriageway, Waypoint, read_node, read_way
from planner.readers.osm.waypoints import signals_and_signs, with_junctions

_PASSED_ON = (
    "road",
    "distribution",
    "periods",
    "speed_kph",
    "road_class",
    "signals",
    "sample_size",
    "typical_s",
    "pattern",
    "free_flow_s",
    "osm_nodes",
)
_ONE_WAY = {"yes", "true", "1", "-1", "reverse", "T", "F"}
_ONLY_FORWARD = ("edge_id", "merged_edges", "osm_nodes")
_MAX_TAG_COMBINATIONS = 256
_MAX_TAG_CHARACTERS = 1024  # as osmium has it; OpenStreetMap itself allows 255
_TagLists = tuple[tuple[str, tuple[str, ...]], ...]
CRS_REMEDY = "project the graph to an EPSG code, as EPSG:4326"
GRAPH_FAULTS = (RecursionError, ValueError, TypeError, KeyError, AttributeError, shapely.errors.ShapelyError)


def read_graph(graph: networkx.MultiDiGraph, **overrides: Any) -> Network:
    """Edges that no car or lorry may use are left out. An edge's own `speed_kph` outranks its tags."""
    if not graph.is_directed():
        raise InvalidInputError("the graph is undirected, so it has lost its one-way streets")
    graph = _with_ways_back(graph if graph.is_multigraph() else networkx.MultiDiGraph(graph))
    try:
        to_degrees = to_degrees_from(graph.graph.get("crs", 4326), CRS_REMEDY)
        planar = [(data.get("x"), data.get("y")) for _, data in graph.nodes(data=True)]
        points = _in_degrees(np.array(planar, np.float64).reshape(-1, 2), to_degrees)
        exported = dict(json.loads(graph.graph.get("betimes", "{}")))
    except GRAPH_FAULTS as error:
        raise InvalidInputError(f"the graph's crs or its nodes' x and y are unreadable: {error}") from None
    if (np.abs(points) > (180, 90)).any():
        raise InvalidInputError("the graph's x and y are not degrees; set its `crs` attribute")

    point_of = dict(zip(graph.nodes, points, strict=True))
    nodes = [
        {"id": str(node)} if np.isnan(lon) else {"id": str(node), "lon": lon, "lat": lat}
        for node, (lon, lat) in zip(graph.nodes, points.tolist(), strict=True)
    ]
    is_osm = any("osmid" in data for _, _, data in graph.edges(data=True))
    settings = exported or map_settings(points, is_osm)
    edges = _edges(graph, point_of, to_degrees)
    network = read_definition(settings | {"nodes": nodes, "edges": edges}, **overrides)
    is_map = not exported and any(road.highway for road in network.roads)
    return _with_nodes_read(network, graph) if is_map else network


def _with_ways_back(graph: networkx.MultiDiGraph) -> networkx.MultiDiGraph:
    """With `all_oneway`, OSMnx gives every way one edge, and does not set `oneway` to true or false."""
    edges = list(graph.edges(data=True))
    is_set = (
        isinstance(data.get("oneway"), bool | np.bool_) or data.get("reversed") is True for *_, data in edges
    )
    if "osmnx" not in str(graph.graph.get("created_with")).lower() or any(is_set):
        return graph
    ways = {(tail, head, *_values(data.get("osmid"))) for tail, head, data in edges}
    graph = graph.copy()
    for tail, head, data in edges:
        is_two_way = "highway" in data and not _ONE_WAY & set(_values(data.get("oneway")))
        if is_two_way and (tail == head or (head, tail, *_values(data.get("osmid"))) not in ways):
            back = {name: value for name, value in data.items() if name not in _ONLY_FORWARD}
            graph.add_edges_from([(head, tail, back | {"reversed": True})])
    return graph


def _with_nodes_read(network: Network, graph: networkx.MultiDiGraph) -> Network:
    """The tags of a graph's nodes are all that is left of the barriers, signals and signs along its ways."""
    edges, count = network.edges, len(network.edges.ids)
    waypoints = [_read_node(_tags(data)) for _, data in graph.nodes(data=True)]
    data_of = {_edge_id(*edge): edge[-1] for edge in graph.edges(keys=True, data=True)}
    is_backward = np.array([data_of[edge].get("reversed") is True for edge in edges.ids])
    met = (np.arange(count), edges.head.astype(np.int64), edges.length_m)
    signals, signs = signals_and_signs(edges, waypoints, *met, is_backward)
    signals = np.where(["signals" in data_of[edge] for edge in edges.ids], edges.signals, signals)
    network = replace(network, edges=replace(edges, signals=signals))
    return with_junctions(network, dict(enumerate(waypoints)), signs)


def _edge_id(tail: Any, head: Any, key: Any, data: Mapping[str, Any]) -> str:
    given = data.get("edge_id")
    return f"{tail}-{head}-{key}" if given is None or given != given else str(given)


def _tags(data: Mapping[str, Any]) -> _TagLists:
    known = ((str(key), value) for key, value in data.items() if value == value)  # pandas leaves NaN
    tags = tuple((key, tuple(_values(value))) for key, value in known if is_read(key))
    for key, values in tags:
        if any(len(value) > _MAX_TAG_CHARACTERS for value in values):
            raise TooLargeError(f"the graph has a tag {key!r:.80} of over {_MAX_TAG_CHARACTERS:,} characters")
    return tags


@lru_cache(maxsize=4096)
def _read_node(tags: _TagLists) -> Waypoint:
    return read_node({key: values[0] for key, values in tags if values})


def _in_degrees(planar: Floats, to_degrees: pyproj.Transformer) -> Floats:
    points = np.column_stack(to_degrees.transform(*planar.T))
    return np.where(np.isnan(planar), np.nan, points)


def _edges(
    graph: networkx.MultiDiGraph, point_of: Mapping[Any, Floats], to_degrees: pyproj.Transformer
) -> Iterator[dict[str, Any]]:
    for tail, head, key, data in graph.edges(keys=True, data=True):
        data = {name: value for name, value in data.items() if value == value}  # pandas leaves NaN
        edge: dict[str, Any] = {"id": _edge_id(tail, head, key, data), "from": str(tail), "to": str(head)}
        try:
            edge |= _shape(data, point_of[tail], point_of[head], to_degrees)
            if "highway" in data or data.get("route") in FERRIES:
                is_reversed = data.get("reversed") is True and data.get("oneway") is not True
                if not (
                    way := _read_way(_tags(with_months(data, point_of[tail][1])), DIRECTIONS[is_reversed])
                ):
                    continue
                edge |= {"road": way.road, "road_class": way.road_class, "speed_kph": way.speed_kph}
                if way.ferry and "periods" not in data:
                    is_quay = any("highway" in road for *_, road in graph.in_edges(tail, data=True))
                    edge["distribution"] = way.ferry.distribution(edge["length_m"], edge["length_m"], is_quay)
            edge |= _identity(data, tail, head, is_simplified=graph.graph.get("simplified", False))
        except GRAPH_FAULTS as error:
            raise InvalidInputError(f"edge {edge['id']!r}: an attribute is unreadable: {error}") from None
        yield edge | {name: data[name] for name in _PASSED_ON if name in data}


def _values(value: Any) -> list[str]:
    """Simplifying a graph merges tags into lists, whose order varies from run to run."""
    return sorted(map(str, value)) if isinstance(value, list) else [str(value)]


@lru_cache(maxsize=4096)
def _read_way(tags: _TagLists, direction: str) -> Carriageway | None:
    """The ways that were merged into an edge, as one with all their rules, or `None` if any is closed."""
    # OSMnx has applied explicit one-ways, and overwritten the tag; implied ones remain to be read.
    lists = {key: values for key, values in tags if key != "oneway" and values}
    combinations = islice(product(*lists.values()), _MAX_TAG_COMBINATIONS)
    found = [read_way(dict(zip(lists, values, strict=True)), direction) for values in combinations]
    ways = [way for way in found if way]
    if len(ways) < len(found):
        return None
    least = max(ways, key=lambda way: ROAD_CLASSES.index(way.road_class))
    merged = {
        "restrictions": tuple(dict.fromkeys(rule for way in ways for rule in way.road.restrictions)),
        "toll": any(way.road.toll for way in ways),
    }
    road = Road.model_validate(dict(least.road) | merged)
    return least._replace(road=road, speed_kph=harmonic_mean([way.speed_kph for way in ways]))


def _shape(
    data: Mapping[str, Any], tail: Floats, head: Floats, to_degrees: pyproj.Transformer
) -> dict[str, Any]:
    shape: dict[str, Any] = {}
    line = np.array([tail, head])
    if "geometry" in data:
        line = _in_degrees(shapely.get_coordinates(data["geometry"]), to_degrees)
        start_gap, end_gap = distances_m(line[[0, -1]], np.array([tail, tail]))
        line = line[::-1] if end_gap < start_gap else line
        shape["geometry"] = {"type": "LineString", "coordinates": line.tolist()}
    if "length" in data:
        shape["length_m"] = float(data["length"])
    elif not np.isnan(line).any():
        shape["length_m"] = float(distances_m(line[:-1], line[1:]).sum())
    return shape


def _identity(data: Mapping[str, Any], tail: Any, head: Any, is_simplified: bool) -> dict[str, Any]:
    """The street's name, and what is known of its place in OpenStreetMap."""
    identity: dict[str, Any] = {"name": " / ".join(_values(data.get("name", "")))[:256] or None}
    ways = _values(data.get("osmid"))
    if len(ways) == 1 and ways[0].isdecimal():
        identity["osm_way"] = ways[0]
    if "merged_edges" in data:
        identity["osm_nodes"] = [data["merged_edges"][0][0], *(end for _, end in data["merged_edges"])]
    elif "highway" in data and not (is_simplified and "geometry" in data):
        chain = [str(tail), str(head)]
        identity["osm_nodes"] = chain if all(map(str.isdecimal, chain)) else None
    return identity
