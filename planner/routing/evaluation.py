"""Score a route or a tour that the caller gives."""

import numpy as np

from planner.routing.bounds import cdf_bounds
from planner.routing.describe import describe_route
from planner.routing.engine import Engine
from planner.routing.places import AT_STOP, Place
from planner.routing.query import EvaluateQuery
from planner.routing.results import EvaluatedRoute


def answer_evaluation(engine: Engine, query: EvaluateQuery) -> EvaluatedRoute:
    stops_after, edges = [stop.after_edges for stop in query.stops], engine.network.edges
    path = engine.locator.path(query.edges, stops_after)
    driven = path.edges[path.edges > AT_STOP]
    nodes = np.concatenate([edges.tail[driven[:1]], edges.head[driven]]).tolist() or [None]
    places = [Place(nodes[position]) for position in (0, *stops_after, -1)]
    arrive_by = query.arrive_by and engine.instant(query.arrive_by, "arrive_by")
    with engine.workspace() as workspace:
        start = engine.instant(query.depart_at, "depart_at")
        departure = engine.departure(workspace, start, query, query.stops, "stops")
        engine.deadline(departure, arrive_by)
        route = describe_route(engine.network, departure.evaluate(path), places, arrive_by)
        bounds = cdf_bounds(departure, path, query.max_states, query.grouping) if query.max_states else None
    return EvaluatedRoute(**vars(route), bounds=bounds)
