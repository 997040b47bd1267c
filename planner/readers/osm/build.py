"""Make a network of a scanned map. An edge is one direction of a way between two junctions."""

from dataclasses import replace
from itertools import compress
from sys import intern
from typing import Any, NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged, offsets
from planner.assumed import ROAD_CLASSES
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.geometry import distances_m, lengths_m
from planner.network.core import ASSUMED, Edges, Network, Nodes
from planner.network.definition import MAX_EDGES, Edge, Settings
from planner.network.roads import PLAIN_ROAD
from planner.network.stated import StatedTimes
from planner.readers.maps import map_settings
from planner.readers.osm.conditional import with_months
from planner.readers.osm.places import gazetteer_of
from planner.readers.osm.relations import banned_turns
from planner.readers.osm.scan import Extract
from planner.readers.osm.tags import DIRECTIONS, Carriageway, Waypoint, read_node, read_way
from planner.readers.osm.waypoints import signals_and_signs, with_junctions

_CLOSED = -1  # in place of a carriageway
_IDS_AT_ONCE = 50_000


class _Lines(NamedTuple):
    """The nodes along all the ways that may be driven, one way after another."""

    refs: Longs
    points: Floats
    way: Longs
    waypoint: Longs


class _Stretches(NamedTuple):
    """By edge."""

    way: Longs
    is_backward: Longs
    chain: Ragged  # positions in the lines


def build_network(extract: Extract, overrides: dict[str, Any]) -> Network:
    network, at_node, signs = _roads(extract, overrides)
    bans = list(banned_turns(network, extract.relations, extract.tag_sets))
    del extract  # the junctions need the most memory
    return with_junctions(network, at_node, signs, bans)


def _roads(extract: Extract, overrides: dict[str, Any]) -> tuple[Network, dict[int, Waypoint], Longs]:
    """The network without its turns, what the map says of its nodes, and the sign at each edge's end."""
    latitudes = extract.points[:, 1]
    latitude = np.median(latitudes[np.isfinite(latitudes)]) if np.isfinite(latitudes).any() else 0.0
    extract.tag_sets = [with_months(tags, latitude) for tags in extract.tag_sets]
    carriageways, of_way = _read_ways(extract)
    lines, waypoints = _read_lines(extract, (of_way != _CLOSED).any(axis=1))
    is_cut = np.array([bool(point.restrictions) or point.is_turning_place for point in waypoints])
    stretches, ids = _named(extract, lines, _stretches(lines, is_cut[lines.waypoint], of_way != _CLOSED))
    way, is_backward, chain = stretches
    carriageway = of_way[way, is_backward]

    ends = chain.values[[chain.first[:-1], chain.first[1:] - 1]]
    node_ids, example, (tail, head) = np.unique(lines.refs[ends], return_index=True, return_inverse=True)
    node_position = ends.ravel()[example]
    nodes = Nodes(list(map(str, node_ids.tolist())), lines.points[node_position])
    roads = {PLAIN_ROAD: 0}
    road = [roads.setdefault(one.road, len(roads)) for one in carriageways]
    geometry = Ragged(chain.first, lines.points[chain.values])
    edges = Edges(
        ids=ids,
        tail=tail.astype(np.int32),
        head=head.astype(np.int32),
        profile=np.full(len(ids), ASSUMED, np.int32),
        length_m=lengths_m(geometry).round(2),
        speed_kph=np.array([one.speed_kph for one in carriageways], np.float64)[carriageway],
        road_class=np.array([ROAD_CLASSES.index(one.road_class) for one in carriageways], np.int32)[
            carriageway
        ],
        signals=np.zeros(len(ids), np.int32),
        sample_size=np.zeros(len(ids), np.int32),
        names=np.array(list(map(intern, extract.way_names)), object)[way].tolist(),
        geometry=geometry,
        osm_way=np.array(extract.way_ids)[way],
        osm_nodes=Ragged(chain.first, lines.refs[chain.values]),
        road=np.array(road, np.int32)[carriageway],
    )
    signals, signs = signals_and_signs(edges, waypoints, *_met(lines, chain, geometry), is_backward == 1)
    edges, times = _with_ferry_times(replace(edges, signals=signals), stretches, carriageways, carriageway)

    settings = parse(Settings, map_settings(nodes.points, is_osm=True) | overrides)
    network = Network(settings, nodes, edges, Ragged.of([], np.int32), *times.tables(), roads=list(roads))
    network = replace(network, places=gazetteer_of(extract.places, extract.place_points))
    at_node = {node: waypoints[own] for node, own in enumerate(lines.waypoint[node_position].tolist()) if own}
    return network, at_node, signs


def _read_ways(extract: Extract) -> tuple[list[Carriageway], Longs]:
    """The distinct carriageways, and each way's, forward and backward."""
    found: dict[Carriageway, int] = {}
    of_tags = np.full((len(extract.tag_sets), len(DIRECTIONS)), _CLOSED)
    for tags in dict.fromkeys(extract.way_tags):
        for column, direction in enumerate(DIRECTIONS):
            if carriageway := read_way(extract.tag_sets[tags], direction):
                of_tags[tags, column] = found.setdefault(carriageway, len(found))
    return list(found), of_tags[extract.way_tags]


def _read_lines(extract: Extract, is_open: Flags) -> tuple[_Lines, list[Waypoint]]:
    """The lines, and the distinct waypoints along them, of which the first is a plain node."""
    refs, way = extract.refs, np.repeat(np.arange(len(is_open)), extract.way_sizes)
    is_kept = is_open[way]
    is_kept[1:] &= (refs[1:] != refs[:-1]) | (way[1:] != way[:-1])  # a way may list a node twice running
    refs = refs[is_kept]
    is_tagged = np.isin(refs, list(extract.node_tags))
    tag_sets = [extract.node_tags[ref] for ref in refs[is_tagged].tolist()]
    found = {Waypoint(): 0}
    number = {
        n: found.setdefault(read_node(extract.tag_sets[n]), len(found)) for n in dict.fromkeys(tag_sets)
    }
    waypoint = np.zeros(len(refs), np.int64)
    waypoint[is_tagged] = [number[tags] for tags in tag_sets]
    return _Lines(refs, extract.points[is_kept], way[is_kept], waypoint), list(found)


def _stretches(lines: _Lines, is_cut: Flags, is_open: Flags) -> _Stretches:
    """Ways are cut at shared nodes, where `is_cut`, and round nodes that the file lacks."""
    refs, is_located = lines.refs, ~np.isnan(lines.points[:, 0])
    goes_on = np.zeros(len(refs), np.bool_)
    goes_on[:-1] = is_located[:-1] & is_located[1:] & (lines.way[:-1] == lines.way[1:])
    came_from = np.roll(goes_on, 1)
    used, counts = np.unique(refs[goes_on | came_from], return_counts=True)
    is_cut = is_cut | np.isin(refs, used[counts > 1])
    start, end = (
        np.flatnonzero(goes_on & (is_cut | ~came_from)),
        np.flatnonzero(came_from & (is_cut | ~goes_on)),
    )

    piece, is_backward = np.nonzero(is_open[lines.way[start]])
    if not len(piece):
        raise InvalidInputError("the map has no roads for cars; check that it holds ways and their nodes")
    if len(piece) > MAX_EDGES:
        raise TooLargeError(f"the map has more than {MAX_EDGES:,} edges; cut out a smaller area")
    start, end = start[piece], end[piece]
    sizes = end - start + 1
    first = offsets(sizes)
    along = np.arange(first[-1]) - np.repeat(first[:-1], sizes)
    chain = (
        np.repeat(np.where(is_backward, end, start), sizes) + np.repeat(1 - 2 * is_backward, sizes) * along
    )
    return _Stretches(lines.way[start], is_backward, Ragged(first, chain))


def _named(extract: Extract, lines: _Lines, stretches: _Stretches) -> tuple[_Stretches, list[str]]:
    """The stretches with their ids, each once: a way may double back over itself.

    An id is made of the way and the nodes at the ends, which an edit elsewhere does not change.
    A way with a loop may join two nodes twice, so there the id also has the stretch's second node.
    """
    way, is_backward, chain = stretches
    order = np.lexsort((lines.refs, lines.way))
    is_repeat = (np.diff(lines.refs[order]) == 0) & (np.diff(lines.way[order]) == 0)
    has_loop = np.isin(way, lines.way[order[1:][is_repeat]])
    nodes = lines.refs[chain.values[[chain.first[:-1], chain.first[:-1] + 1, chain.first[1:] - 1]]]
    parts = np.vstack([np.array(extract.way_ids)[way], nodes, has_loop & (chain.sizes > 2)])
    ids = [
        f"{way_id}:{tail}-{second}-{head}" if is_long else f"{way_id}:{tail}-{head}"
        for block in np.array_split(parts, len(way) // _IDS_AT_ONCE + 1, axis=1)
        for way_id, tail, second, head, is_long in zip(*block.tolist(), strict=True)
    ]
    loops = np.flatnonzero(has_loop).tolist()
    first, last = ({ids[row]: row for row in rows} for rows in (loops[::-1], loops))
    kept = np.where(has_loop, -1, np.arange(len(ids)))
    kept[list(first.values())] = [last[name] for name in first]
    ids, kept = list(compress(ids, (kept >= 0).tolist())), kept[kept >= 0]
    return _Stretches(way[kept], is_backward[kept], chain.take(kept)), ids


def _met(lines: _Lines, chain: Ragged, geometry: Ragged) -> tuple[Longs, Longs, Floats]:
    """Each time that an edge meets a waypoint past its tail: the edge, the waypoint and the distance."""
    waypoint = lines.waypoint[chain.values]
    waypoint[chain.first[:-1]] = 0
    position = np.flatnonzero(waypoint)
    edge = np.searchsorted(chain.first, position, "right") - 1
    along_m = np.r_[0, np.cumsum(distances_m(geometry.values[:-1], geometry.values[1:]))]
    return edge, waypoint[position], along_m[position] - along_m[chain.first[edge]]


def _with_ferry_times(
    edges: Edges, stretches: _Stretches, carriageways: list[Carriageway], carriageway: Longs
) -> tuple[Edges, StatedTimes]:
    times, profile, speed_kph = StatedTimes(), edges.profile.copy(), edges.speed_kph.copy()
    is_ferry = np.array([one.road.ferry for one in carriageways])[carriageway]
    line = 2 * stretches.way + stretches.is_backward
    way_m, is_quay = np.bincount(line, edges.length_m)[line], np.isin(edges.tail, edges.head[~is_ferry])
    for edge in np.flatnonzero(is_ferry).tolist():
        if ferry := carriageways[carriageway[edge]].ferry:
            stated = ferry.distribution(float(edges.length_m[edge]), float(way_m[edge]), is_quay[edge])
            profile[edge] = times.add_edge(parse(Edge, {"from": 0, "to": 0, "distribution": stated}))
            speed_kph[edge] = np.nan
    return replace(edges, profile=profile, speed_kph=speed_kph), times
