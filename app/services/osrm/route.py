"""OSRM's route service, as a route query with a stop at each inner coordinate."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from app.schemas.osrm.options import RouteOptions, ShapeOptions
from app.schemas.osrm.replies import OsrmRoutes
from app.services.osrm.legs import osrm_route
from app.services.osrm.places import Places, far_notes, read_places
from planner import Network, Router
from planner.errors import InvalidInputError, TooLargeError
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg
from planner.routing.query import MAX_STOPS, RouteQuery
from planner.routing.results import Route, StopReport

_TURN_AT_STOPS = {"default": None, "true": False, "false": True}  # by `continue_straight`


def answer_routes(router: Router, coordinates: str, options: RouteOptions) -> OsrmRoutes:
    check_count(places := read_places(coordinates, options))
    return route_through(
        router,
        places,
        range(len(places.points)),
        options,
        max_routes=1 + int({"true": 1, "false": 0}.get(options.alternatives, options.alternatives)),
        turn_at_stops=_TURN_AT_STOPS[options.continue_straight],
    )


def check_count(places: Places, spare: int = 0) -> None:
    if len(places.points) > (most := MAX_STOPS + 2 - spare):
        raise TooLargeError(f"coordinates: there may be {most}")


def route_through(
    router: Router, places: Places, order: Sequence[int], options: ShapeOptions, **fields: Any
) -> OsrmRoutes:
    """`order` has indices of the coordinates, and `fields` any more of a route query's."""
    network, points = router.network, [places.points[index] for index in order]
    ends_and_stops = {"origin": points[0], "via": points[1:-1], "destination": points[-1]}
    query = places.query(RouteQuery, **ends_and_stops, **fields, annotations=True, compact=True)
    reply = router.route(query)
    best = reply.routes[0]
    snaps = [reply.snapped_origin, *(stop.snapped for stop in best.stops), reply.snapped_destination]
    # The origin is on the first edge, and each other place on the edge that it is reached by.
    driven = [network.edges.numbers.get(edge) for edge in best.edges[:1] + best.edges] or [None]
    edges = [driven[position] for position in (0, *(stop.after_edges for stop in best.stops), -1)]
    waypoints = list(map(partial(places.waypoint, router), order, snaps, edges))
    ends = [waypoint.location for waypoint in waypoints[1:]]
    return OsrmRoutes(
        routes=[
            osrm_route(router, _legs(network, route, points[1:], ends, options.confidence), options)
            for route in reply.routes
        ],
        waypoints=None if options.skip_waypoints else waypoints,
        certificate=reply.certificate,
        traffic_version=reply.traffic_version,
        notes=reply.notes + far_notes(dict(zip(order, waypoints, strict=True))),
    )


def _legs(
    network: Network,
    route: Route,
    targets: list[dict[str, Any]],
    ends: list[list[float]],
    level: float | None,
) -> list[DrivenLeg]:
    """A leg's duration is what it adds to the trip's, so legs add up even though quantiles do not."""
    if not route.geometry:
        raise InvalidInputError("the route passes nodes that have no coordinates; use /v1/networks to route")
    arrivals: list[StopReport | Route] = [*route.stops, route]
    elapsed_s = [0, *(each.quantiles_s[str(level)] if level else each.mean_s for each in arrivals)]
    borders, legs = [0, *(stop.after_edges for stop in route.stops), len(route.edges)], []
    for number, (start, stop) in enumerate(pairwise(borders)):
        driven = (route.annotations or [])[start:stop]
        seconds, mean_s = elapsed_s[number + 1] - elapsed_s[number], sum(part.mean_s for part in driven)
        stretches = [
            Stretch(
                network.edges.numbers[part.edge],
                part.distance_m,
                seconds * (part.mean_s / mean_s if mean_s else 1 / len(driven)),
                part.geometry.coordinates if part.geometry else [],
            )
            for part in driven
        ]
        legs.append(DrivenLeg(stretches, ends[number], (targets[number]["lon"], targets[number]["lat"])))
    return legs
