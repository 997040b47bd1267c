"""The places on the roads that are nearest to a point."""

from itertools import islice

from planner.graph.directions import arriving_at, leaving_from
from planner.routing.context import QueryContext
from planner.routing.describe import describe_snap
from planner.routing.locating import Locator
from planner.routing.query import NearestQuery
from planner.routing.results import NearPlace


def answer_nearest(context: QueryContext, query: NearestQuery) -> list[NearPlace]:
    locator, topology, ids = (
        Locator(context.metric.access, query),
        context.metric.topology,
        context.network.edges.ids,
    )
    found = []
    for place in islice(locator.each_nearest(query.point, "point"), query.count):
        points = place.on_edges
        if place.node is not None and not points:
            points = leaving_from(topology, place.node, locator.allowed) + arriving_at(
                topology, place.node, locator.allowed
            )
        if snap := describe_snap(place):
            found.append(NearPlace(snap, [ids[point.edge] for point in points]))
    return found
