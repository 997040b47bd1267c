"""Score a route or a tour that the caller gives."""

import numpy as np

from planner.graph.places import Place
from planner.kernels.time.aggregation import EQUAL_WIDTH, MOST_PROBABLE, POSITIONAL
from planner.routing.context import QueryContext, check_deadline
from planner.routing.describe import describe_route, step_cdf
from planner.routing.locating import path_over
from planner.routing.query import EvaluateQuery
from planner.routing.results import CdfBounds, EvaluatedRoute
from planner.traffic.evaluation import bound_path, evaluate_path

_METHODS = {"positional": POSITIONAL, "most_probable": MOST_PROBABLE, "equal_width": EQUAL_WIDTH}


def answer_evaluation(context: QueryContext, query: EvaluateQuery) -> EvaluatedRoute:
    stops_after, edges, workspace = (
        [stop.after_edges for stop in query.stops],
        context.network.edges,
        context.workspace,
    )
    path = path_over(context.metric.topology, query.edges, stops_after)
    driven = context.metric.graph.edge[path.arcs]
    nodes = np.concatenate([edges.tail[driven[:1]], edges.head[driven]]).tolist() or [None]
    places = [Place(nodes[position]) for position in (0, *stops_after, -1)]
    arrive_by = query.arrive_by and context.instant(query.arrive_by, "arrive_by")
    scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query, query.stops, "stops")
    check_deadline(scenario.grid, arrive_by)

    route, bounds = (
        describe_route(evaluate_path(scenario, workspace, path), workspace, places, arrive_by),
        None,
    )
    if query.max_states:
        cdfs = bound_path(scenario, workspace, path, query.max_states, _METHODS[query.grouping])
        bounds = CdfBounds(*(step_cdf(cdf, scenario.grid.step_s) for cdf in cdfs))
    return EvaluatedRoute(**vars(route), bounds=bounds)
