"""Where a leg begins and ends, and the virtual arcs that join those places to the search graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Records
from planner.graph.search_graph import SearchGraph
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.graph.paths import PLACE, VIRTUAL_ARC


class SnappedPoint(NamedTuple):
    """A point strictly inside an edge."""

    edge: int
    share: float  # of the edge, before the point
    segment: int  # of the edge's geometry


@dataclass(frozen=True)
class Place:
    """A node, or a point between two nodes on each of the edges that run through it."""

    node: int | None = None
    on_edges: tuple[SnappedPoint, ...] = ()
    point: tuple[float, float] | None = None
    snap_distance_m: float | None = None

    def is_at(self, other: "Place") -> bool:
        return self.node == other.node and self.on_edges == other.on_edges


VirtualArc = tuple[int, int, int, float]  # the fields of `VIRTUAL_ARC`


def arcs_from(graph: SearchGraph, origin: Place) -> list[VirtualArc]:
    if origin.node is not None:
        return [(PLACE, graph.node_vertex[origin.node], NO_ARC, 0.0)]
    arcs = [(graph.first_arc[point.edge], 1 - point.share) for point in origin.on_edges]
    return [(PLACE, graph.head[arc], arc, share) for arc, share in arcs]


def arcs_to(graph: SearchGraph, destination: Place) -> list[VirtualArc]:
    if destination.node is not None:
        return [(vertex, PLACE, NO_ARC, 0.0) for vertex in graph.vertices_at(destination.node)]
    return [
        (graph.tail[arc], PLACE, arc, point.share)
        for point in destination.on_edges
        for arc in graph.arcs_on[point.edge].tolist()
    ]


def direct_arcs(graph: SearchGraph, origin: Place, destination: Place) -> list[VirtualArc]:
    """Those that pass no vertex. Equal places are joined by none of an arbitrary arc."""
    if origin.is_at(destination):
        return [(PLACE, PLACE, 0, 0.0)]
    end_share = {end.edge: end.share for end in destination.on_edges}
    return [
        (PLACE, PLACE, graph.first_arc[start.edge], end_share[start.edge] - start.share)
        for start in origin.on_edges
        if end_share.get(start.edge, 0.0) > start.share
    ]


def virtual_arcs(graph: SearchGraph, origin: Place, destination: Place) -> Records:
    """All that a leg between two places needs, in the order of `VirtualArcs`."""
    arcs = direct_arcs(graph, origin, destination)
    if not origin.is_at(destination):
        arcs = arcs_from(graph, origin) + arcs_to(graph, destination) + arcs
    return np.array(arcs, VIRTUAL_ARC)
