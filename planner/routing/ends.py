"""Resolve the ids and points of a query to edges and places."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from planner.arrays import Flags, Ints
from planner.errors import InvalidInputError, UnknownNodeError
from planner.network import Network
from planner.routing.graph import BANNED, SearchGraph
from planner.routing.mainland import Mainland, find_mainland
from planner.routing.places import Path, Place
from planner.routing.query import End, Point
from planner.routing.snapping import ANY_EDGE, Snapper


class Locator:
    def __init__(self, network: Network, graph: SearchGraph) -> None:
        self._network, self._graph = network, graph
        self._snapper = Snapper(network, graph)

    def place(self, end: End, radius_m: float, field: str, avoided: Flags = ANY_EDGE) -> Place:
        if isinstance(end, Point):
            open_road = len(avoided) and self._snapper.nearest(end.lon, end.lat, radius_m, ~avoided)
            return open_road or self._snapper.snap(end.lon, end.lat, radius_m, field)
        if end not in self._network.nodes.numbers:
            raise UnknownNodeError(f"{field}: the network has no node {end!r}")
        return Place(self._network.nodes.numbers[end])

    def place_pairs(
        self, origin: End, destination: End, radius_m: float, avoided: Flags = ANY_EDGE
    ) -> Iterator[tuple[Place, Place]]:
        """The nearest places and then, should no route join them, the nearest off cut-off stubs."""
        start = self.place(origin, radius_m, "origin", avoided)
        end = self.place(destination, radius_m, "destination", avoided)
        yield start, end
        starts = [start, *self._off_stub(origin, start, radius_m, self._mainland.leads_in)]
        ends = [end, *self._off_stub(destination, end, radius_m, self._mainland.leads_out)]
        others = list(product(starts, ends))[1:]
        yield from sorted(others, key=lambda pair: sum(p.snap_distance_m or 0 for p in pair))

    def edge_numbers(self, ids: Sequence[str], field: str) -> Ints:
        numbers = self._network.edges.numbers
        for position, edge in enumerate(ids):
            if edge not in numbers:
                raise InvalidInputError(f"{field}[{position}]: the network has no edge {edge!r}")
        return np.array([numbers[edge] for edge in ids], np.int32)

    def avoided(self, ids: Sequence[str]) -> Flags:
        """Flags by edge, or an empty array if there are no ids."""
        flags = np.zeros(len(self._network.edges.ids) if ids else 0, np.bool_)
        if ids:
            flags[self.edge_numbers(ids, "avoid_edges")] = True
        return flags

    def path(self, ids: Sequence[str]) -> Path:
        """The path over these edges, if each can be driven after those before it."""
        edges, table = self.edge_numbers(ids, "edges"), self._network.edges
        vertex = self._graph.edge_vertex[edges[0]] if ids else BANNED
        for position in range(1, len(edges)):
            vertex = self._graph.after(vertex, edges[position])
            if vertex == BANNED:
                is_joined = table.head[edges[position - 1]] == table.tail[edges[position]]
                fault = "a turn restriction forbids it" if is_joined else "they do not meet"
                raise InvalidInputError(
                    f"edges[{position}]: {ids[position]!r} cannot follow {ids[position - 1]!r}: {fault}"
                )
        return Path(edges, np.ones(len(edges)))

    @cached_property
    def _mainland(self) -> Mainland:
        return find_mainland(self._network, self._graph)

    def _off_stub(self, end: End, place: Place, radius_m: float, joined: Flags) -> list[Place]:
        if not isinstance(end, Point):
            return []
        edges = [spot.edge for spot in place.spots]
        if self._mainland.is_island[edges].any():
            return []
        other = self._snapper.nearest(end.lon, end.lat, radius_m, joined)
        return [other] if other and other != place else []
