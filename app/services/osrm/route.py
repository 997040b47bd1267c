"""OSRM's route service, as a route query with a stop at each inner coordinate."""

from functools import partial
from itertools import count, pairwise
from typing import Any

from app.schemas.osrm import OsrmRoutes, RouteOptions
from app.services.osrm.legs import osrm_route
from app.services.osrm.places import far_notes, read_places
from planner import Network, Router
from planner.errors import InvalidInputError, TooLargeError
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg
from planner.routing.query import MAX_STOPS, RouteQuery
from planner.routing.results import Route, StopReport

_TURN_AT_STOPS = {"default": None, "true": False, "false": True}  # by `continue_straight`


def answer_routes(router: Router, coordinates: str, options: RouteOptions) -> OsrmRoutes:
    places, network = read_places(coordinates, options), router.network
    origin, *via, destination = places.points
    if len(via) > MAX_STOPS:
        raise TooLargeError(f"coordinates: a route may have {MAX_STOPS + 2}")
    query = places.query(
        RouteQuery,
        origin=origin,
        via=via,
        destination=destination,
        max_routes=1 + int({"true": 1, "false": 0}.get(options.alternatives, options.alternatives)),
        turn_at_stops=_TURN_AT_STOPS[options.continue_straight],
        annotations=True,
    )
    reply = router.route(query)
    best = reply.routes[0]
    snaps = [reply.snapped_origin, *(stop.snapped for stop in best.stops), reply.snapped_destination]
    # The origin is on the first edge, and each other place on the edge that it is reached by.
    driven = [network.edges.numbers.get(edge) for edge in best.edges[:1] + best.edges] or [None]
    edges = [driven[position] for position in (0, *(stop.after_edges for stop in best.stops), -1)]
    waypoints = list(map(partial(places.waypoint, router), count(), snaps, edges))
    ends = [waypoint.location for waypoint in waypoints[1:]]
    return OsrmRoutes(
        routes=[
            osrm_route(router, _legs(network, route, places.points[1:], ends, options.confidence), options)
            for route in reply.routes
        ],
        waypoints=None if options.skip_waypoints else waypoints,
        certificate=reply.certificate,
        notes=reply.notes + far_notes(dict(enumerate(waypoints))),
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
