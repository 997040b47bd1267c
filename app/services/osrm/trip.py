"""OSRM's trip service: choose the order of the coordinates, and then route through them."""

from app.schemas.osrm.options import TripOptions
from app.schemas.osrm.replies import OsrmTrips, OsrmTripWaypoint
from app.services.osrm.places import Places, read_places
from app.services.osrm.route import check_count, route_through
from planner import Router
from planner.errors import PlannerError
from planner.routing.query import RouteQuery


class UnsupportedError(PlannerError):
    code = "NotImplemented"


def answer_trip(router: Router, coordinates: str, options: TripOptions) -> OsrmTrips:
    places = read_places(coordinates, options)
    check_count(places, spare=options.roundtrip)
    order = _order(router, places, options)
    reply = route_through(router, places, order + order[:1] * options.roundtrip, options)
    visits = sorted(zip(order, range(len(order)), reply.waypoints or (), strict=False))
    return OsrmTrips(
        trips=reply.routes,
        waypoints=[OsrmTripWaypoint(**dict(waypoint), waypoint_index=turn) for _, turn, waypoint in visits]
        or None,
        certificate=reply.certificate,
        traffic_version=reply.traffic_version,
        notes=[*reply.notes, "The certificate is about the route for this order, and not about the order."],
    )


def _order(router: Router, places: Places, options: TripOptions) -> list[int]:
    """Each coordinate's index once, in the order driven."""
    last = len(places.points) - 1
    head, tail = [0] * (options.source == "first"), [last] * (options.destination == "last")
    if not (head or tail):
        if not options.roundtrip:
            raise UnsupportedError("roundtrip: without it, give source=first or destination=last")
        head = [0]
    free = [index for index in range(last + 1) if index not in head + tail]
    # With one end fixed, a round trip is a loop from there.
    origin, destination = (places.points[end[0]] for end in (head or tail, tail or head))
    query = places.query(
        RouteQuery, origin=origin, via=[places.points[index] for index in free], destination=destination
    )
    is_open = not options.roundtrip and not (head and tail)
    chosen = router.order(query, ("destination" if head else "origin") if is_open else None)
    return [*head, *(free[position] for position in chosen), *tail]
