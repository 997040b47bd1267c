"""Where a trip begins and ends, and the links that join those places to the search graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Records
from planner.errors import TooLargeError
from planner.kernels.corridor import ARC, OPEN_END
from planner.kernels.trees import NO_EDGE
from planner.network import Network
from planner.routing.graph import BANNED, SearchGraph
from planner.routing.model import TravelModel
from planner.routing.workspace import MAX_PART_EDGES


class Spot(NamedTuple):
    """A place strictly inside an edge."""

    edge: int
    share: float  # of the edge, before the place
    segment: int  # of the edge's geometry


@dataclass(frozen=True)
class Place:
    """A node, or one spot on each of the edges that run through a point between two nodes."""

    node: int | None = None
    spots: tuple[Spot, ...] = ()
    point: tuple[float, float] | None = None
    snap_distance_m: float | None = None


class Path(NamedTuple):
    """Edges in order, and the share of each that is driven."""

    edges: Ints
    shares: Floats


EMPTY_PATH = Path(np.empty(0, np.int32), np.empty(0))


def are_same(origin: Place, destination: Place) -> bool:
    return origin.node == destination.node and origin.spots == destination.spots


def link_ends(
    network: Network, graph: SearchGraph, model: TravelModel, origin: Place, destination: Place
) -> Records:
    """Arcs out of the origin and into the destination. An end that is a node has one with no edge."""
    links = []
    if origin.node is not None:
        links.append((OPEN_END, graph.node_vertex[origin.node], NO_EDGE, 0.0))
    if destination.node is not None:
        links += [(vertex, OPEN_END, NO_EDGE, 0.0) for vertex in graph.vertices_at(destination.node)]
    for start in origin.spots:
        links.append((OPEN_END, graph.edge_vertex[start.edge], start.edge, 1 - start.share))
        for end in destination.spots:
            if end.edge == start.edge and end.share > start.share:
                links.append((OPEN_END, OPEN_END, start.edge, end.share - start.share))
    for end in destination.spots:
        for vertex in graph.vertices_at(int(network.edges.tail[end.edge])):
            if graph.after(vertex, end.edge) != BANNED:
                links.append((vertex, OPEN_END, end.edge, end.share))

    # Links over the same part of an edge share a row of weights, after the profiles' rows.
    rows: dict[tuple[int, float], int] = {}
    arcs = []
    for number, (tail, head, edge, share) in enumerate(links):
        row = model.profile_count + rows.setdefault((edge, share), len(rows))
        arcs.append((tail, head, edge, model.edge_profile[edge], row, number, share))
    if len(rows) > MAX_PART_EDGES:
        raise TooLargeError("too many parallel edges pass through this point; route from a node")
    return np.array(arcs, ARC)
