"""Write a network out again: in the JSON form, as a graph for networkx and OSMnx, or as a GeoDataFrame."""

from collections.abc import Iterator
from itertools import islice
from math import isnan
from typing import TYPE_CHECKING, Any

import msgspec

from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS
from planner.fields import Document
from planner.interop.frames import geoframe
from planner.network.core import ASSUMED, Network
from planner.network.stated import describe_profile

if TYPE_CHECKING:
    import geopandas
    import networkx

_ITEMS_PER_CHUNK = 500
_COLUMNS = ("id", "from", "to", "name", "length_m", "speed_kph", "road_class", "sample_size")


def to_definition(network: Network) -> dict[str, Any]:
    """The JSON form as Python values."""
    return _settings(network) | {field: list(items) for field, items in _lists(network).items()}


def json_chunks(network: Network) -> Iterator[bytes]:
    """The JSON form in pieces, so that a large network is never whole in memory."""
    yield msgspec.json.encode(_settings(network)).removesuffix(b"}")
    for field, items in _lists(network).items():
        yield b',"%s":[' % field.encode()
        separator = b""
        while chunk := list(islice(items, _ITEMS_PER_CHUNK)):
            yield separator + msgspec.json.encode(chunk)[1:-1]
            separator = b","
        yield b"]"
    yield b"}"


def to_networkx(network: Network) -> "networkx.MultiDiGraph":
    """A graph with OSMnx's attribute names, from which `read_graph` gives the network back."""
    import networkx
    from shapely import LineString

    header = _settings(network) | {field: list(items) for field, items in _beyond_the_graph(network).items()}
    graph = networkx.MultiDiGraph(crs="epsg:4326", betimes=msgspec.json.encode(header).decode())
    for node in _nodes(network):
        graph.add_node(node["id"], **({"x": node["lon"], "y": node["lat"]} if "lon" in node else {}))
    for edge in _edges(network):
        edge["edge_id"] = edge.pop("id")
        if "length_m" in edge:
            edge["length"] = edge.pop("length_m")
        if "osm_way" in edge:
            edge["osmid"] = int(edge.pop("osm_way"))
        if "geometry" in edge:
            edge["geometry"] = LineString(edge["geometry"]["coordinates"])
        graph.add_edge(edge.pop("from"), edge.pop("to"), **edge)
    return graph


def to_geoframe(network: Network) -> "geopandas.GeoDataFrame":
    """A row for each edge, without its travel times."""
    return geoframe(
        [
            {name: edge.get(name) for name in _COLUMNS} | {"geometry": line_of(network, number)}
            for number, edge in enumerate(_edges(network))
        ]
    )


def line_of(network: Network, edge: int) -> dict[str, Any] | None:
    """As GeoJSON."""
    points = network.edges.geometry[edge].tolist()
    return {"type": "LineString", "coordinates": points} if points else None


def _settings(network: Network) -> dict[str, Any]:
    return network.settings.model_dump(mode="json", exclude_none=True)


def _lists(network: Network) -> dict[str, Iterator[dict[str, Any]]]:
    return {"nodes": _nodes(network), "edges": _edges(network)} | _beyond_the_graph(network)


def _beyond_the_graph(network: Network) -> dict[str, Iterator[dict[str, Any]]]:
    places = {"places": network.places.described()} if network.places.names else {}
    return {"turn_restrictions": _restrictions(network), "turn_delays": _delays(network)} | places


def _restrictions(network: Network) -> Iterator[dict[str, Any]]:
    ids, bans, conditions = network.edges.ids, network.turn_restrictions, network.turn_conditions
    for row in range(len(bans)):
        yield {"edges": [ids[edge] for edge in bans[row].tolist()]} | (
            _given(conditions[row]) if row in conditions else {}
        )


def _delays(network: Network) -> Iterator[dict[str, Any]]:
    ids = network.edges.ids
    for before, after, seconds in zip(*(column.tolist() for column in network.turn_delays), strict=True):
        yield {"edges": [ids[before], ids[after]], "seconds": seconds}


def _given(document: Document) -> dict[str, Any]:
    return document.model_dump(mode="json", exclude_defaults=True)


def _nodes(network: Network) -> Iterator[dict[str, Any]]:
    for node, (lon, lat) in zip(network.nodes.ids, network.nodes.points.tolist(), strict=True):
        yield {"id": node} if isnan(lon) else {"id": node, "lon": lon, "lat": lat}


def _edges(network: Network) -> Iterator[dict[str, Any]]:
    edges, node_ids = network.edges, network.nodes.ids
    points, roads = network.nodes.points.tolist(), list(map(_given, network.roads))
    columns = (edges.tail, edges.head, edges.profile, edges.length_m, edges.speed_kph, edges.road_class)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for number, (tail, head, profile, length_m, speed_kph, road_class) in enumerate(rows):
        line = edges.geometry[number].tolist()
        is_shaped = line and line != [points[tail], points[head]]
        optional = {
            "length_m": None if isnan(length_m) else length_m,
            "speed_kph": None if isnan(speed_kph) else speed_kph,
            "road_class": None if road_class == UNKNOWN_CLASS else ROAD_CLASSES[road_class],
            "signals": int(edges.signals[number]) or None,
            "sample_size": int(edges.sample_size[number]) or None,
            "typical_s": None if isnan(edges.typical_s[number]) else float(edges.typical_s[number]),
            "pattern": None if isnan(edges.typical_s[number]) else int(edges.pattern[number]),
            "free_flow_s": None if isnan(edges.free_flow_s[number]) else float(edges.free_flow_s[number]),
            "name": edges.names[number] or None,
            "geometry": {"type": "LineString", "coordinates": line} if is_shaped else None,
            "road": roads[edges.road[number]] or None,
            "osm_way": str(edges.osm_way[number]) if edges.osm_way[number] else None,
            "osm_nodes": list(map(str, edges.osm_nodes[number].tolist())) or None,
        }
        edge = {"id": edges.ids[number], "from": node_ids[tail], "to": node_ids[head]}
        times = {} if profile == ASSUMED else describe_profile(network, profile)
        yield edge | times | {name: value for name, value in optional.items() if value is not None}
