"""OSRM's nearest service."""

import numpy as np

from app.schemas.osrm.options import NearestOptions
from app.schemas.osrm.replies import OsrmNearest
from app.services.osrm.annotations import nodes_beside
from app.services.osrm.places import OptionError, read_places
from planner import Router
from planner.routing.query import NearestQuery


def answer_nearest(router: Router, coordinates: str, options: NearestOptions) -> OsrmNearest:
    places, network, waypoints = read_places(coordinates, options, least=1), router.network, []
    if len(places.points) > 1:
        raise OptionError("coordinates: give only one")
    for place in router.nearest(places.query(NearestQuery, point=places.points[0], count=options.number)):
        snap, edge = place.snapped, network.edges.numbers[place.edges[0]]
        nodes = nodes_beside(network, edge, np.array([snap.lon, snap.lat]))
        waypoints.append(places.waypoint(router, 0, snap, edge).model_copy(update={"nodes": nodes}))
    return OsrmNearest(waypoints=None if options.skip_waypoints else waypoints)
