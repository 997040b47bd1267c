"""Resolve the ids and points of a query to edges, places and paths."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from math import inf

import numpy as np

from planner.arrays import Flags, Ints
from planner.errors import InvalidInputError, NoRouteError, OffNetworkError, UnknownNodeError
from planner.graph.access import Access
from planner.graph.components import Components, find_components
from planner.graph.directions import heading_that_way, with_directed_stops, with_kerb_towards
from planner.graph.places import Place
from planner.kernels.graph.dijkstra import NO_SURCHARGES
from planner.network.core import Network
from planner.routing.query import End, Point, Searching
from planner.traffic.scenario import Scenario

# A point may be placed this much farther off than its nearest road, or twice as far as that road is.
_FARTHEST_MOVE_M = 150.0
_SAME_DISTANCE_M = 0.01
# A heading's tolerances in degrees, each with how much farther off a road may be to fit it.
_HEADING_TRIES = ((60.0, 25.0), (90.0, 25.0), (60.0, inf), (90.0, inf))
_MOST_ROADS_TRIED = 500


class Locator:
    """Places the ends of one query, on the edges that its vehicle may use and that it does not avoid."""

    def __init__(self, access: Access, query: Searching, scenario: Scenario | None = None) -> None:
        """With a scenario, points can also move off the roads that its lasting closures cut off."""
        self._scenario = scenario
        self._access, self._topology, self._radius_m = access, access.topology, query.snap_radius_m
        self.allowed, self._snappable, self.surcharges = access.open_edges, access.snappable, NO_SURCHARGES
        if query.avoid_edges:
            avoided = edge_numbers(self._topology.network, query.avoid_edges, "avoid_edges")
            self.allowed = self.allowed.copy()
            self.allowed[avoided] = False
            self._snappable = self._snappable & self.allowed
            self.surcharges = access.graph.surcharged(NO_SURCHARGES, avoided)

    def place(self, end: End, field: str, is_origin: bool) -> Place:
        if not isinstance(end, Point):
            if end not in (numbers := self._topology.network.nodes.numbers):
                raise UnknownNodeError(f"{field}: the network has no node {end!r}")
            return Place(numbers[end])
        nearest = self._topology.snapper.snap(
            end.lon, end.lat, self._radius_m, field, self._topology.is_on_land
        )
        is_plain = end.heading is None and end.side == "either" and nearest.node is None
        if is_plain and all(self._snappable[point.edge] for point in nearest.on_edges):
            return nearest
        if place := self._placed(end, nearest, self._snappable, is_origin):
            return place
        near = f"within {self._farthest_m(nearest):.0f} m of it"
        if end.heading is not None and self._placed(
            end.model_copy(update={"heading": None}), nearest, self._snappable, is_origin
        ):
            raise OffNetworkError(f"{field}: no road {near} runs towards {end.heading:g}°; check the heading")
        raise NoRouteError(
            f"{field}: every road {near} is closed to this vehicle, or is in avoid or avoid_edges; "
            "move the point to a road that may be used"
        )

    def each_nearest(self, point: Point, field: str) -> Iterator[Place]:
        """On each road in turn that runs the point's way, however much nearer others are."""
        snapper, tolerance = self._topology.snapper, point.heading_tolerance
        snapper.snap(point.lon, point.lat, self._radius_m, field, self._snappable)
        places = snapper.each_nearest(point.lon, point.lat, self._radius_m, self._snappable)
        tolerance = _HEADING_TRIES[0][0] if tolerance is None else tolerance
        directed = (
            self._directed(place, point, tolerance, True) for place in islice(places, _MOST_ROADS_TRIED)
        )
        return filter(None, directed)

    def choices(self, end: End, place: Place, is_left: bool, is_reached: bool) -> list[Place]:
        """A place and, for a point on a cut-off stub or a closed road, a near one on the main body."""
        if not isinstance(end, Point):
            return [place]
        if self._access.components.is_island[[point.edge for point in place.on_edges]].any():
            return [place]
        components = self._components
        joined = (components.leads_in | (not is_left)) & (components.leads_out | (not is_reached))
        nearest = replace(place, snap_distance_m=(place.snap_distance_m or 0) - place.moved_m)
        other = self._placed(end, nearest, joined & self._snappable, not is_reached)
        return [place, other] if other and other.point != place.point else [place]

    def placings(self, ends: dict[str, End], keeps_direction: bool) -> Iterator[Sequence[Place]]:
        """The nearest places for a journey's ends, by field, then others to try if no route joins them."""
        places = [self.place(end, field, field == "origin") for field, end in ends.items()]

        def directed(chosen: Sequence[Place]) -> Sequence[Place]:
            return with_directed_stops(self._access, chosen, self.allowed) if keeps_direction else chosen

        yield directed(places)
        choices = [
            self.choices(end, place, is_left=i < len(places) - 1, is_reached=i > 0)
            for i, (end, place) in enumerate(zip(ends.values(), places, strict=True))
        ]
        if len(places) == 2:
            yield from nearest_first(*choices)[1:]
        elif any(len(choice) > 1 for choice in choices):
            yield directed([choice[-1] for choice in choices])

    @cached_property
    def _components(self) -> Components:
        access, scenario = self._access, self._scenario
        if not (scenario and len(closed := scenario.lasting_closures.edges)):
            return access.components
        is_open = access.is_open & ~np.isin(access.graph.edge, closed)
        left, usual = find_components(self._topology.network, access.graph, is_open), access.components
        return replace(
            usual, leads_in=usual.leads_in & left.leads_in, leads_out=usual.leads_out & left.leads_out
        )

    def _placed(self, point: Point, nearest: Place, allowed: Flags, is_origin: bool) -> Place | None:
        """On an allowed edge that runs the point's way, and is not much farther off than the nearest road."""
        snapper, nearest_m, farthest_m = (
            self._topology.snapper,
            nearest.snap_distance_m or 0.0,
            self._farthest_m(nearest),
        )
        if point.heading is None:
            place = snapper.nearest(point.lon, point.lat, farthest_m, allowed)
        else:
            given = point.heading_tolerance
            tries = (
                self._directed(near, point, tolerance, is_origin)
                for tolerance, extra_m in (_HEADING_TRIES if given is None else [(given, inf)])
                for near in islice(
                    snapper.each_nearest(point.lon, point.lat, min(nearest_m + extra_m, farthest_m), allowed),
                    _MOST_ROADS_TRIED,
                )
            )
            place = next(filter(None, tries), None)
        if place and point.side == "kerb":
            place = with_kerb_towards(self._topology.network, place, point.lon, point.lat)
        if place and (moved_m := (place.snap_distance_m or 0.0) - nearest_m) > _SAME_DISTANCE_M:
            return replace(place, moved_m=moved_m)
        return place

    def _directed(self, place: Place, point: Point, tolerance: float, is_origin: bool) -> Place | None:
        if point.heading is None:
            return place
        return heading_that_way(self._topology, place, self.allowed, point.heading, tolerance, is_origin)

    def _farthest_m(self, nearest: Place) -> float:
        nearest_m = nearest.snap_distance_m or 0.0
        return min(nearest_m + max(_FARTHEST_MOVE_M, nearest_m), self._radius_m)


def nearest_first(origins: list[Place], destinations: list[Place]) -> list[tuple[Place, Place]]:
    return sorted(
        product(origins, destinations), key=lambda pair: sum(place.snap_distance_m or 0 for place in pair)
    )


def edge_numbers(network: Network, ids: Sequence[str], field: str) -> Ints:
    numbers = network.edges.numbers
    for position, edge in enumerate(ids):
        if edge not in numbers:
            raise InvalidInputError(f"{field}[{position}]: the network has no edge {edge!r}")
    return np.array([numbers[edge] for edge in ids], np.int32)
