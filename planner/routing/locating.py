"""Resolve the ids and points of a query to edges, places and paths."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from planner.arrays import Ints
from planner.errors import InvalidInputError, NoRouteError, UnknownNodeError
from planner.graph.paths import Leg, Path
from planner.graph.places import Place
from planner.graph.snapping import ANY_EDGE
from planner.graph.topology import Topology
from planner.kernels.graph.dijkstra import NO_ARC, NO_SURCHARGES
from planner.network.core import Network
from planner.routing.query import End, Point, Searching


class Locator:
    """Places the ends of one query, away from the edges that it avoids."""

    def __init__(self, topology: Topology, query: Searching) -> None:
        self._topology, self._radius_m = topology, query.snap_radius_m
        self.allowed, self.surcharges = ANY_EDGE, NO_SURCHARGES  # by edge and by arc, unless empty
        if query.avoid_edges:
            avoided = _edge_numbers(topology.network, query.avoid_edges, "avoid_edges")
            self.allowed = np.ones(len(topology.network.edges.ids), np.bool_)
            self.allowed[avoided] = False
            self.surcharges = topology.graph.surcharged(NO_SURCHARGES, avoided)

    def place(self, end: End, field: str) -> Place:
        snapper, nodes = self._topology.snapper, self._topology.network.nodes
        if isinstance(end, Point):
            nearest = snapper.snap(end.lon, end.lat, self._radius_m, field)
            if not len(self.allowed):
                return nearest
            if open_road := snapper.nearest(end.lon, end.lat, self._radius_m, self.allowed):
                return open_road
            raise NoRouteError(f"{field}: every road within snap_radius_m of it is in avoid_edges")
        if end not in nodes.numbers:
            raise UnknownNodeError(f"{field}: the network has no node {end!r}")
        return Place(nodes.numbers[end])

    def choices(self, end: End, place: Place, is_left: bool, is_reached: bool) -> list[Place]:
        """A place and, for a point on a cut-off stub, the nearest that is joined to the largest component."""
        if not isinstance(end, Point):
            return [place]
        components = self._topology.components
        if components.is_island[[point.edge for point in place.on_edges]].any():
            return [place]
        joined = (components.leads_in | (not is_left)) & (components.leads_out | (not is_reached))
        joined = joined & self.allowed if len(self.allowed) else joined
        other = self._topology.snapper.nearest(end.lon, end.lat, self._radius_m, joined)
        return [place, other] if other and other.point != place.point else [place]

    def placings(self, ends: dict[str, End]) -> Iterator[Sequence[Place]]:
        """The nearest places for a journey's ends, by field, then others to try if no route joins them."""
        places = [self.place(end, field) for field, end in ends.items()]
        yield places
        choices = [
            self.choices(end, place, is_left=i < len(places) - 1, is_reached=i > 0)
            for i, (end, place) in enumerate(zip(ends.values(), places, strict=True))
        ]
        if len(places) == 2:
            yield from nearest_first(*choices)[1:]
        else:
            yield [choice[-1] for choice in choices]


def nearest_first(origins: list[Place], destinations: list[Place]) -> list[tuple[Place, Place]]:
    return sorted(
        product(origins, destinations), key=lambda pair: sum(place.snap_distance_m or 0 for place in pair)
    )


def path_over(topology: Topology, ids: Sequence[str], stops_after: Sequence[int]) -> Path:
    """The path over these edges, if each can be driven after those before it."""
    graph, table = topology.graph, topology.network.edges
    edges, arcs = _edge_numbers(topology.network, ids, "edges").tolist(), list[int]()
    for position, edge in enumerate(edges):
        is_joined = position == 0 or table.head[edges[position - 1]] == table.tail[edge]
        starts_leg = position == 0 or position in stops_after
        arcs.append(graph.first_arc[edge] if starts_leg else graph.next_arc(arcs[-1], edge))
        if arcs[-1] == NO_ARC or not is_joined:
            fault = "a turn restriction forbids it" if is_joined else "they do not meet"
            raise InvalidInputError(
                f"edges[{position}]: {ids[position]!r} cannot follow {ids[position - 1]!r}: {fault}"
            )
    return Path(
        tuple(Leg(part, np.ones(len(part))) for part in np.split(np.array(arcs, np.int32), stops_after))
    )


def _edge_numbers(network: Network, ids: Sequence[str], field: str) -> Ints:
    numbers = network.edges.numbers
    for position, edge in enumerate(ids):
        if edge not in numbers:
            raise InvalidInputError(f"{field}[{position}]: the network has no edge {edge!r}")
    return np.array([numbers[edge] for edge in ids], np.int32)
