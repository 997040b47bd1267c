"""Read the edges, ends and stops of a route that is to be scored.

Where a stop is made in mid-edge, the edge that leads to it and the edge that leaves it are both listed.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from math import inf, nan
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.errors import InvalidInputError
from planner.geometry import angle_between, distances_m
from planner.graph.directions import bearing_at, with_directed_stops
from planner.graph.paths import Leg, Path
from planner.graph.places import Place, SnappedPoint
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.graph.nearest import project
from planner.routing.context import QueryContext
from planner.routing.locating import edge_numbers
from planner.routing.query import EvaluateQuery, Point

_FARTHEST_M = 1000.0  # from a point to the route
_SAME_SPOT_M = 0.05
_AT_NODE_SHARE = 1e-9
_RIGHT_ANGLE = 90.0


class GivenPath(NamedTuple):
    path: Path
    places: Sequence[Place]


def read_path(context: QueryContext, query: EvaluateQuery) -> GivenPath:
    """The part of the query's route that is still to be driven, if each edge may follow those before it."""
    route = _GivenRoute(context, query)
    for number, stop in enumerate(query.stops):
        if stop.at:
            route.mark(stop.after_edges, stop.at, stop.name(f"stops[{number}]"))
    if query.origin:
        route.mark(0, query.origin, "origin")
    if query.destination:
        route.mark(len(query.edges), query.destination, "destination")
    route.guess_unmarked_stops()
    borders = [0, *route.stops_after, len(query.edges)][query.stops_made :]
    if query.position:
        borders[0] = route.start_at(query.position, *borders[:2])

    places = [route.places[border] for border in borders]
    if route.keeps_direction and query.edges:
        places = with_directed_stops(context.metric.access, places, context.metric.access.open_edges)
    arcs, shares = route.arcs(borders[0]), route.shares
    legs = [start + np.flatnonzero(shares[start:end] > 0) for start, end in pairwise(borders)]
    return GivenPath(Path(tuple(Leg(arcs[driven], shares[driven]) for driven in legs)), places)


class _GivenRoute:
    """A border is a number of edges that have been driven. Each has a place, which is a node until marked."""

    def __init__(self, context: QueryContext, query: EvaluateQuery) -> None:
        self._access, self._table, self._ids = context.metric.access, context.network.edges, query.edges
        self._snapper = context.metric.topology.snapper
        self._edges = edges = edge_numbers(context.network, query.edges, "edges")
        self.keeps_direction = context.keeps_direction(query.turn_at_stops)
        self.stops_after = [stop.after_edges for stop in query.stops]
        nodes = np.concatenate([self._table.tail[edges[:1]], self._table.head[edges]]).tolist() or [None]
        self.places = {border: Place(nodes[border]) for border in (0, *self.stops_after, len(edges))}
        self._from_share, self._to_share = np.zeros(len(edges)), np.ones(len(edges))

    @property
    def shares(self) -> Floats:
        return np.maximum(self._to_share - self._from_share, 0.0)

    def mark(self, border: int, point: Point, field: str) -> None:
        """Put a border where the edges on either side of it pass a point."""
        if not len(self._edges):
            self.places[border] = Place(point=(point.lon, point.lat))
            return
        sides = [position for position in (border - 1, border) if 0 <= position < len(self._edges)]
        allowed = np.zeros(len(self._access.open_edges), np.bool_)
        allowed[self._edges[sides[0]]] = True
        if not (place := self._snapper.nearest(point.lon, point.lat, _FARTHEST_M, allowed)):
            raise InvalidInputError(
                f"{field}: it is not within {_FARTHEST_M:g} m of edges[{sides[0]}], {self._ids[sides[0]]!r}"
            )
        if place.node is not None and place.node == self.places[border].node:
            self.places[border] = place
            return
        assert place.point
        gaps_m, points = zip(*(self._projected(side, *place.point) for side in sides), strict=True)
        if max(gaps_m) > _SAME_SPOT_M or place.node is not None:
            raise InvalidInputError(
                f"{field}: it does not lie where {self._ids[sides[0]]!r} is {'left' if border else 'entered'}"
                "; check the point, and list an edge twice if a stop is inside it"
            )
        self.places[border] = replace(place, on_edges=tuple(dict.fromkeys(points)))
        self._cut(border, points[0].share, points[-1].share)

    def guess_unmarked_stops(self) -> None:
        """An edge that is listed again after a stop has that stop inside it, wherever that may be."""
        edges, table = self._edges, self._table
        unmarked = [
            border
            for border in sorted(set(self.stops_after) - {0, len(edges)})
            if not self.places[border].point
            and edges[border - 1] == edges[border]
            and table.tail[edges[border]] != table.head[edges[border]]
        ]
        for _, run in groupby(enumerate(unmarked), lambda pair: pair[1] - pair[0]):
            borders = [border for _, border in run]
            first, last = self._from_share[borders[0] - 1], self._to_share[borders[-1]]
            for border, share in zip(borders, np.linspace(first, last, len(borders) + 2)[1:], strict=False):
                self.places[border] = self._inside(int(edges[border]), share)
                self._cut(border, share, share)

    def start_at(self, point: Point, first: int, end: int) -> int:
        """Drop what lies behind a vehicle that is between two borders, and return its own border."""

        def misfit(position: int) -> tuple[bool, float, bool]:
            gap_m, on_edge = self._projected(position, point.lon, point.lat)
            turn = (
                0.0
                if point.heading is None
                else angle_between(point.heading, bearing_at(self._table, on_edge))
            )
            is_driven = self._from_share[position] <= on_edge.share <= self._to_share[position]
            return abs(turn) > _RIGHT_ANGLE, float(np.round(gap_m)), not is_driven

        if first == end:
            return first
        position = min(range(first, end), key=misfit)
        gap_m, on_edge = self._projected(position, point.lon, point.lat)
        if gap_m > _FARTHEST_M:
            raise InvalidInputError(
                f"position: it is not within {_FARTHEST_M:g} m of the way to the next stop; "
                "check stops_made, or ask for a new route from there"
            )
        share = min(max(on_edge.share, self._from_share[position]), self._to_share[position])
        if share > self._to_share[position] - _AT_NODE_SHARE:
            self.places.setdefault(position + 1, Place(int(self._table.head[on_edge.edge])))
            return position + 1
        self.places[position], self._from_share[position] = self._inside(on_edge.edge, share), share
        return position

    def arcs(self, first: int) -> Ints:
        """By position, from `first` on."""
        graph, arcs = self._access.graph, np.full(len(self._edges), NO_ARC, np.int32)
        for position, edge in list(enumerate(self._edges.tolist()))[first:]:
            if not self._access.open_edges[edge]:
                raise InvalidInputError(
                    f"edges[{position}]: {self._ids[position]!r} is closed to this vehicle, or is avoided"
                )
            arcs[position] = graph.first_arc[edge] if position == first else self._next_arc(position, arcs)
        return arcs

    def _next_arc(self, position: int, arcs: Ints) -> int:
        graph, (before, edge) = self._access.graph, self._edges[position - 1 : position + 1].tolist()
        stop, fault = self.places.get(position), None
        if stop and stop.node is None:
            arc = graph.first_arc[edge]
            if before != edge and self.keeps_direction:
                fault = "it turns round at a stop, so set turn_at_stops"
            elif self._to_share[position] < self._from_share[position] - _AT_NODE_SHARE:
                fault = "its end lies behind the stop"
        elif self._table.head[before] != self._table.tail[edge]:
            arc, fault = NO_ARC, "they do not meet"
        elif stop and not self.keeps_direction:
            arc = graph.first_arc[edge]
        else:  # a stop forgets all but the last edge
            arc = graph.next_arc(graph.first_arc[before] if stop else arcs[position - 1], edge)
        if fault or arc == NO_ARC or not self._access.is_open[arc]:
            raise InvalidInputError(
                f"edges[{position}]: {self._ids[position]!r} cannot follow {self._ids[position - 1]!r}: "
                f"{fault or 'a turn restriction forbids it'}"
            )
        return int(arc)

    def _cut(self, border: int, reached_share: float, left_share: float) -> None:
        if border:
            self._to_share[border - 1] = reached_share
        self._from_share[border : border + 1] = left_share

    def _projected(self, position: int, lon: float, lat: float) -> tuple[float, SnappedPoint]:
        if not len(self._table.geometry[edge := int(self._edges[position])]):
            return inf, SnappedPoint(edge, nan, 0)
        gap_m, share, segment, _ = project(self._snapper.index, edge, lon, lat)
        return gap_m, SnappedPoint(edge, share, segment)

    def _inside(self, edge: int, share: float) -> Place:
        if not len(line := self._table.geometry[edge]):
            return Place(on_edges=(SnappedPoint(edge, share, 0),))
        along_m = np.r_[0.0, distances_m(line[:-1], line[1:]).cumsum()]
        lon, lat = (float(np.interp(share * along_m[-1], along_m, axis)) for axis in line.T)
        segment = min(int(along_m.searchsorted(share * along_m[-1], "right")), len(line) - 1) - 1
        return Place(on_edges=(SnappedPoint(edge, share, segment),), point=(lon, lat))
