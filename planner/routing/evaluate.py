"""Score a route or a tour that the caller gives."""

from dataclasses import replace

from planner.kernels.time.aggregation import EQUAL_WIDTH, MOST_PROBABLE, POSITIONAL
from planner.routing.context import QueryContext, check_deadline, with_restarts
from planner.routing.describe import describe_route, step_cdf, with_rules
from planner.routing.given_paths import read_path
from planner.routing.guiding import with_detail
from planner.routing.query import EvaluateQuery
from planner.routing.results import CdfBounds, EvaluatedRoute
from planner.routing.stops import describe_stops
from planner.traffic.evaluation import bound_path, evaluate_path

_METHODS = {"positional": POSITIONAL, "most_probable": MOST_PROBABLE, "equal_width": EQUAL_WIDTH}


def answer_evaluation(context: QueryContext, query: EvaluateQuery) -> EvaluatedRoute:
    (path, places), workspace = read_path(context, query), context.workspace
    arrive_by = query.arrive_by and context.instant(query.arrive_by, "arrive_by")
    scenario = context.scenario(context.instant(query.depart_at, "depart_at"), query, query.stops, "stops")
    scenario = with_restarts(replace(scenario, stops=scenario.stops[query.stops_made :]), places)
    check_deadline(scenario.grid, arrive_by)

    candidate, bounds = evaluate_path(scenario, workspace, path), None
    stops = describe_stops(candidate, places, query.stops, range(query.stops_made, len(query.stops)), query)
    route = describe_route(context, candidate, places, arrive_by, stops=stops)
    route = with_detail(with_rules(route, query), query, candidate, workspace, places)
    if query.max_states:
        cdfs = bound_path(scenario, workspace, path, query.max_states, _METHODS[query.grouping])
        bounds = CdfBounds(*(step_cdf(cdf, scenario.grid.step_s) for cdf in cdfs))
    return EvaluatedRoute(**vars(route), bounds=bounds)
