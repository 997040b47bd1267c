"""Where a trip begins and ends, and the links that join those places to the search graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from planner.arrays import Floats, Ints, Records
from planner.errors import TooLargeError
from planner.kernels.graph.dijkstra import NO_EDGE
from planner.kernels.search.corridor import ARC, OPEN_END
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.windows import MAX_PART_EDGES

AT_STOP = -2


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
    """Edges in order, and the share of each that is driven. Stop `i` stands in it as `AT_STOP − i`."""

    edges: Ints
    shares: Floats

    @property
    def stop_positions(self) -> list[int]:
        return (self.edges <= AT_STOP).nonzero()[0].tolist()


def path_of(edges: ArrayLike, shares: ArrayLike) -> Path:
    """Leaves out the legs of no length, which only join a trip's ends to the graph."""
    all_shares = np.asarray(shares, np.float64)
    is_driven = all_shares > 0
    return Path(np.asarray(edges, np.int32)[is_driven], all_shares[is_driven])


def join_at_stops(paths: Sequence[Path]) -> Path:
    if len(paths) == 1:
        return paths[0]
    stops = [path_of([AT_STOP - number], [1.0]) for number in range(len(paths))]
    pieces = list(chain.from_iterable(zip(paths, stops, strict=True)))[:-1]
    return path_of(np.concatenate([p.edges for p in pieces]), np.concatenate([p.shares for p in pieces]))


def split_at_stops(path: Path) -> list[Path]:
    borders = [-1, *path.stop_positions, len(path.edges)]
    return [Path(path.edges[a + 1 : b], path.shares[a + 1 : b]) for a, b in pairwise(borders)]


@dataclass(frozen=True)
class Stage:
    """The way from one place to the next, as arcs that leave the first, then enter the second, then do both.

    An end that is a node has a link with no edge. Links over the same part of an edge share a row of
    weights, after the profiles' rows.
    """

    links: Records
    part_profiles: Ints
    part_shares: Floats


Link = tuple[int, int, int, float]  # tail, head, edge and share


def links_from(graph: SearchGraph, origin: Place) -> list[Link]:
    if origin.node is not None:
        return [(OPEN_END, graph.node_vertex[origin.node], NO_EDGE, 0.0)]
    return [(OPEN_END, graph.edge_vertex[spot.edge], spot.edge, 1 - spot.share) for spot in origin.spots]


def links_to(graph: SearchGraph, destination: Place) -> list[Link]:
    if destination.node is not None:
        return [(vertex, OPEN_END, NO_EDGE, 0.0) for vertex in graph.vertices_at(destination.node)]
    return [
        (vertex, OPEN_END, spot.edge, spot.share)
        for spot in destination.spots
        for vertex in graph.vertices_before(spot.edge)
    ]


def direct_links(origin: Place, destination: Place) -> list[Link]:
    """Between equal places, that is none of some edge."""
    if are_same(origin, destination):
        return [(OPEN_END, OPEN_END, 0, 0.0)]
    return [
        (OPEN_END, OPEN_END, start.edge, end.share - start.share)
        for start, end in product(origin.spots, destination.spots)
        if end.edge == start.edge and end.share > start.share
    ]


def are_same(origin: Place, destination: Place) -> bool:
    return origin.node == destination.node and origin.spots == destination.spots


def stage_between(graph: SearchGraph, model: TravelModel, origin: Place, destination: Place) -> Stage:
    links = direct_links(origin, destination)
    if not are_same(origin, destination):
        links = links_from(graph, origin) + links_to(graph, destination) + links
    parts: dict[tuple[int, float], int] = {}
    arcs, first_row = [], model.profile_count
    for tail, head, edge, share in links:
        profile = model.edge_profile.item(edge)
        row = first_row + parts.setdefault((profile, share), len(parts))
        arcs.append((tail, head, edge, profile, row, tail, share))
    if len(parts) > MAX_PART_EDGES:
        raise TooLargeError("too many parallel edges pass through this point; route from a node")
    profiles, shares = zip(*parts, strict=True)
    return Stage(np.array(arcs, ARC), np.array(profiles, np.int32), np.array(shares))
