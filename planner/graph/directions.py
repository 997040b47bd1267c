"""Narrow a place to the directions in which a vehicle may be there."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from planner.arrays import Flags
from planner.geometry import angle_between, bearing_between
from planner.graph.access import Access
from planner.graph.places import Place, SnappedPoint
from planner.graph.topology import Topology
from planner.kernels.graph.dijkstra import NO_POCKET
from planner.network.core import Edges, Network

_ON_THE_ROAD_M = 0.5


def bearing_at(edges: Edges, point: SnappedPoint) -> float:
    """Degrees clockwise from north in which the edge runs there, or NaN if it has no line."""
    line = edges.geometry[point.edge][point.segment : point.segment + 2].tolist()
    return bearing_between(*line) if len(line) == 2 else nan


def arriving_at(topology: Topology, node: int, allowed: Flags) -> tuple[SnappedPoint, ...]:
    """A node, as the end of each edge that leads to it."""
    edges = [edge for edge in topology.graph.edges_to[node].tolist() if allowed[edge]]
    return tuple(SnappedPoint(edge, 1.0, len(topology.network.edges.geometry[edge]) - 2) for edge in edges)


def leaving_from(topology: Topology, node: int, allowed: Flags) -> tuple[SnappedPoint, ...]:
    return tuple(
        SnappedPoint(edge, 0.0, 0) for edge in topology.graph.edges_from[node].tolist() if allowed[edge]
    )


def heading_that_way(
    topology: Topology, place: Place, allowed: Flags, heading: float, tolerance: float, is_origin: bool
) -> Place | None:
    """At a junction, an origin is just past it and any other place just before it, if a road allows."""
    choices = [place.on_edges]
    if place.node is not None:
        choices = [arriving_at(topology, place.node, allowed), leaving_from(topology, place.node, allowed)]
    for points in reversed(choices) if is_origin else choices:
        turns = (angle_between(heading, bearing_at(topology.network.edges, point)) for point in points)
        if fitting := tuple(
            point for point, turn in zip(points, turns, strict=True) if abs(turn) <= tolerance
        ):
            return replace(place, on_edges=fitting)
    return None


def with_kerb_towards(network: Network, place: Place, lon: float, lat: float) -> Place:
    """Where the road runs only one way, or the point lies on it, either side will do."""
    if place.node is not None or not place.point or (place.snap_distance_m or 0) < _ON_THE_ROAD_M:
        return place
    towards, kerb = (
        bearing_between(place.point, (lon, lat)),
        1 if network.settings.driving_side == "right" else -1,
    )
    fitting = [
        point
        for point in place.on_edges
        if kerb * angle_between(bearing_at(network.edges, point), towards) > 0
    ]
    return replace(place, on_edges=tuple(fitting) or place.on_edges)


def with_directed_stops(access: Access, places: Sequence[Place], allowed: Flags) -> list[Place]:
    """A trip's places, for a vehicle that cannot turn round at its stops.

    At a junction it goes on by the junction's rules. A stop at the very origin has no direction yet.
    """
    directed, pockets = [places[0]], access.pockets
    for place in places[1:-1]:
        on_edges, node, before = place.on_edges, place.node, directed[-1]
        is_at_origin = node == before.node and not before.on_edges
        if node is not None and not on_edges and access.graph.has_approaches[node] and not is_at_origin:
            on_edges = arriving_at(access.topology, node, allowed)
            # It cannot come out of a zone that is another's.
            usable = (NO_POCKET, pockets.of_node[node], pockets.at(before))
            on_edges = tuple(point for point in on_edges if pockets.of_edge[point.edge] in usable)
        directed.append(replace(place, on_edges=on_edges, keeps_direction=bool(on_edges)))
    return [*directed, places[-1]]
