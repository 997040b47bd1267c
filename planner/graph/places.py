"""Where a leg begins and ends, and the virtual arcs that join those places to the search graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Records
from planner.graph.search_graph import SearchGraph
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.graph.paths import PLACE, VIRTUAL_ARC


class SnappedPoint(NamedTuple):
    edge: int
    share: float  # of the edge, before the point
    segment: int  # of the edge's geometry


@dataclass(frozen=True)
class Place:
    """A node, or a point between two nodes on each of the edges that a vehicle there may be on.

    A node has `on_edges` too if the direction of a vehicle there matters.
    """

    node: int | None = None
    on_edges: tuple[SnappedPoint, ...] = ()
    point: tuple[float, float] | None = None
    snap_distance_m: float | None = None
    moved_m: float = 0.0  # how much farther that is than the nearest road
    keeps_direction: bool = False  # a stop that is left on the edge that it was reached on

    def is_at(self, other: "Place") -> bool:
        """Whether a vehicle here is there too, whichever way it faces."""
        if self.on_edges and other.on_edges:
            return set(self.on_edges) <= set(other.on_edges)
        return self.node == other.node


VirtualArc = tuple[int, int, int, float]  # the fields of `VIRTUAL_ARC`


def arcs_from(graph: SearchGraph, origin: Place) -> list[VirtualArc]:
    if origin.node is not None and not origin.on_edges:
        return [(PLACE, graph.node_vertex[origin.node], NO_ARC, 0.0)]
    arcs = [(graph.first_arc[point.edge], 1 - point.share) for point in origin.on_edges]
    return [(PLACE, graph.head[arc], arc, share) for arc, share in arcs]


def arcs_to(graph: SearchGraph, is_open: Flags, destination: Place) -> list[VirtualArc]:
    if destination.node is not None and not destination.on_edges:
        return [(vertex, PLACE, NO_ARC, 0.0) for vertex in graph.vertices_at(destination.node)]
    return [
        (graph.tail[arc], PLACE, arc, point.share)
        for point in destination.on_edges
        for arc in graph.arcs_on[point.edge].tolist()
        if is_open[arc]
    ]


def direct_arcs(graph: SearchGraph, origin: Place, destination: Place) -> list[VirtualArc]:
    """Those that pass no vertex. Equal places are joined by none of an edge that they are on, or of any."""
    if origin.node == destination.node and not (origin.on_edges and destination.on_edges):
        edges = [point.edge for point in origin.on_edges + destination.on_edges] or [0]
        return [(PLACE, PLACE, graph.first_arc[edge], 0.0) for edge in edges]
    end_share = {end.edge: end.share for end in destination.on_edges}
    return [
        (PLACE, PLACE, graph.first_arc[start.edge], end_share[start.edge] - start.share)
        for start in origin.on_edges
        if end_share.get(start.edge, -1.0) >= start.share
    ]


def virtual_arcs(graph: SearchGraph, is_open: Flags, origin: Place, destination: Place) -> Records:
    """All that a leg between two places needs, in the order of `VirtualArcs`."""
    arcs = direct_arcs(graph, origin, destination)
    if not origin.is_at(destination):
        arcs = arcs_from(graph, origin) + arcs_to(graph, is_open, destination) + arcs
    return np.array(arcs, VIRTUAL_ARC)
