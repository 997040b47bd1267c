"""OSRM's route service, as a route query with a stop at each inner coordinate."""

from itertools import pairwise
from math import atan2, cos, degrees, radians

import numpy as np
import polyline

from app.schemas.osrm import Geometry, OsrmLeg, OsrmManeuver, OsrmRoute, OsrmRoutes, OsrmStep, RouteOptions
from app.services.osrm.places import OptionError, read_places
from planner import Network, Router
from planner.arrays import Floats
from planner.errors import InvalidInputError, TooLargeError
from planner.geometry import distances_m
from planner.routing.query import MAX_STOPS
from planner.routing.results import LineString, Route, StopReport

_OVERVIEW_PIXELS = 2000  # a simplified line is true to a pixel on a screen this wide


def answer_routes(router: Router, coordinates: str, options: RouteOptions) -> OsrmRoutes:
    places = read_places(coordinates, options)
    origin, *via, destination = places.points
    if len(via) > MAX_STOPS:
        raise TooLargeError(f"coordinates: a route may have {MAX_STOPS + 2}")
    if options.annotations != "false":
        raise OptionError("annotations: they are not supported; leave them out")
    if via and options.continue_straight == "true":
        raise OptionError("continue_straight: a route may turn round at a stop; leave it out")
    alternatives = int({"true": 1, "false": 0}.get(options.alternatives, options.alternatives))
    query = {"origin": origin, "via": via, "destination": destination, "max_routes": 1 + alternatives}
    reply = router.route(query | places.query_fields)
    best = reply.routes[0]
    snaps = [reply.snapped_origin, *(stop.snapped for stop in best.stops), reply.snapped_destination]
    legs = _street_names(router.network, best)
    names = [legs[0][0], *(leg[-1] for leg in legs)]
    waypoints = list(map(places.waypoint, range(len(snaps)), snaps, names))
    return OsrmRoutes(
        routes=[_route(router.network, route, options) for route in reply.routes],
        waypoints=None if options.skip_waypoints else waypoints,
        certificate=reply.certificate,
        notes=reply.notes,
    )


def _route(network: Network, route: Route, options: RouteOptions) -> OsrmRoute:
    """A leg's duration is what it adds to the trip's, so legs add up even though quantiles do not."""
    if not route.geometry:
        raise InvalidInputError("the route passes nodes that have no coordinates; use /v1/networks to route")
    points = np.array(route.geometry.coordinates)
    lines, level = _cut_at_stops(points, route), options.confidence
    ends: list[StopReport | Route] = [*route.stops, route]
    elapsed_s = [0, *(end.quantiles_s[str(level)] if level else end.mean_s for end in ends)]
    drawn_m = np.cumsum([0, *(distances_m(line[:-1], line[1:]).sum() for line in lines)])
    driven_m = drawn_m * (route.distance_m / drawn_m[-1] if route.distance_m and drawn_m[-1] else 1)
    legs = [
        _leg(line, names, round(metres, 1), round(seconds, 1), options)
        for line, names, metres, seconds in zip(
            lines, _street_names(network, route), np.diff(driven_m), np.diff(elapsed_s), strict=True
        )
    ]
    overview = _simplified(points) if options.overview == "simplified" else points
    return OsrmRoute(
        geometry=None if options.overview == "false" else _encoded(overview, options),
        distance=round(driven_m[-1], 1),
        duration=round(elapsed_s[-1], 1),
        weight=round(elapsed_s[-1], 1),
        legs=legs,
    )


def _leg(line: Floats, names: list[str], metres: float, seconds: float, options: RouteOptions) -> OsrmLeg:
    """Clients that draw a route from its steps find the whole leg in the first."""
    figures = {"distance": metres, "duration": seconds, "weight": seconds}
    if not options.steps:
        return OsrmLeg(summary="", steps=[], **figures)
    start, end = line[[0, -1]].round(6).tolist()
    depart = OsrmManeuver(type="depart", location=start, bearing_before=0, bearing_after=_bearing(line[:2]))
    arrive = OsrmManeuver(type="arrive", location=end, bearing_before=_bearing(line[-2:]), bearing_after=0)
    steps = [
        OsrmStep(name=names[0], geometry=_encoded(line, options), maneuver=depart, **figures),
        OsrmStep(name=names[-1], geometry=_encoded(line[[-1, -1]], options), maneuver=arrive),
    ]
    streets = list(dict.fromkeys(filter(None, names)))
    main = sorted(streets, key=names.count, reverse=True)[:2]
    return OsrmLeg(summary=", ".join(filter(main.__contains__, streets)), steps=steps, **figures)


def _street_names(network: Network, route: Route) -> list[list[str]]:
    """The name of each edge of each leg."""
    names = [network.edges.names[network.edges.numbers[edge]] for edge in route.edges]
    borders = [0, *(stop.after_edges for stop in route.stops), len(names)]
    return [names[start:end] or [""] for start, end in pairwise(borders)]


def _cut_at_stops(points: Floats, route: Route) -> list[Floats]:
    cuts = [0]
    for snap in filter(None, (stop.snapped for stop in route.stops)):
        cuts.append(cuts[-1] + int(abs(points[cuts[-1] :] - (snap.lon, snap.lat)).sum(axis=1).argmin()))
    cuts.append(len(points) - 1)
    return [points[start : end + 1] if end > start else points[[end, end]] for start, end in pairwise(cuts)]


def _simplified(points: Floats) -> Floats:
    import shapely  # slow to import

    tolerance = np.ptp(points, axis=0).max() / _OVERVIEW_PIXELS
    return shapely.get_coordinates(shapely.simplify(shapely.linestrings(points), tolerance))


def _encoded(points: Floats, options: RouteOptions) -> Geometry:
    if options.geometries == "geojson":
        return LineString("LineString", points.round(6).tolist())
    return polyline.encode(points.tolist(), 6 if options.geometries == "polyline6" else 5, geojson=True)


def _bearing(segment: Floats) -> int:
    east, north = segment[1] - segment[0]
    return round(degrees(atan2(east * cos(radians(segment[0, 1])), north))) % 360
