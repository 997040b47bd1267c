"""Resolve the ids and points of a query to edges and places."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from planner.arrays import Flags, Ints
from planner.errors import InvalidInputError, NoRouteError, UnknownNodeError
from planner.network.core import Network
from planner.routing.graph import BANNED, SearchGraph
from planner.routing.mainland import Mainland, find_mainland
from planner.routing.places import Path, Place, join_at_stops
from planner.routing.query import End, Point
from planner.routing.snapping import ANY_EDGE, Snapper


class Locator:
    def __init__(self, network: Network, graph: SearchGraph) -> None:
        self._network, self._graph = network, graph
        self._snapper = Snapper(network, graph)

    def place(self, end: End, radius_m: float, field: str, avoided: Flags = ANY_EDGE) -> Place:
        if isinstance(end, Point):
            nearest = self._snapper.snap(end.lon, end.lat, radius_m, field)
            if not len(avoided):
                return nearest
            if open_road := self._snapper.nearest(end.lon, end.lat, radius_m, ~avoided):
                return open_road
            raise NoRouteError(f"{field}: every road within snap_radius_m of it is in avoid_edges")
        if end not in self._network.nodes.numbers:
            raise UnknownNodeError(f"{field}: the network has no node {end!r}")
        return Place(self._network.nodes.numbers[end])

    def choices(
        self, radius_m: float, avoided: Flags, end: End, place: Place, is_left: bool, is_reached: bool
    ) -> list[Place]:
        """A place and, if that is a point's on a cut-off stub, the nearest on the network's main body."""
        if not isinstance(end, Point):
            return [place]
        mainland = self._mainland
        if mainland.is_island[[spot.edge for spot in place.spots]].any():
            return [place]
        joined = (mainland.leads_in | (not is_left)) & (mainland.leads_out | (not is_reached))
        other = self._snapper.nearest(
            end.lon, end.lat, radius_m, joined & ~avoided if len(avoided) else joined
        )
        return [place, other] if other and other.point != place.point else [place]

    def placings(self, ends: dict[str, End], radius_m: float, avoided: Flags) -> Iterator[Sequence[Place]]:
        """The nearest places for a journey's ends, by field, then others to try if no route joins them."""
        places = [self.place(end, radius_m, field, avoided) for field, end in ends.items()]
        yield places
        choices = [
            self.choices(radius_m, avoided, end, place, is_left=i < len(places) - 1, is_reached=i > 0)
            for i, (end, place) in enumerate(zip(ends.values(), places, strict=True))
        ]
        if len(places) == 2:
            yield from nearest_first(*choices)[1:]
        else:
            yield [choice[-1] for choice in choices]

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

    def path(self, ids: Sequence[str], stops_after: Sequence[int] = ()) -> Path:
        """The path over these edges, if each can be driven after those before it."""
        edges, table, vertex = self.edge_numbers(ids, "edges"), self._network.edges, BANNED
        for position, edge in enumerate(edges.tolist()):
            is_joined = position == 0 or table.head[edges[position - 1]] == table.tail[edge]
            is_fresh = position == 0 or position in stops_after
            vertex = self._graph.edge_vertex[edge] if is_fresh else self._graph.after(vertex, edge)
            if vertex == BANNED or not is_joined:
                fault = "a turn restriction forbids it" if is_joined else "they do not meet"
                raise InvalidInputError(
                    f"edges[{position}]: {ids[position]!r} cannot follow {ids[position - 1]!r}: {fault}"
                )
        return join_at_stops([Path(part, np.ones(len(part))) for part in np.split(edges, stops_after)])

    @cached_property
    def _mainland(self) -> Mainland:
        return find_mainland(self._network, self._graph)


def nearest_first(origins: list[Place], destinations: list[Place]) -> list[tuple[Place, Place]]:
    return sorted(
        product(origins, destinations), key=lambda pair: sum(place.snap_distance_m or 0 for place in pair)
    )
