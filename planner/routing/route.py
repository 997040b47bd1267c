"""The best route for an objective."""

from datetime import datetime, timedelta

from planner.cancel import start_timer
from planner.routing.context import QueryContext, check_deadline
from planner.routing.describe import caveats, describe_route, describe_snap, moves
from planner.routing.guiding import with_detail
from planner.routing.query import DEFAULT_CONFIDENCE, RouteQuery
from planner.routing.results import RouteReply
from planner.search.objectives.cvar import Cvar
from planner.search.objectives.frontier import Frontier
from planner.search.objectives.leave_by import LeaveBy
from planner.search.objectives.mean import Mean
from planner.search.objectives.objective import Objective
from planner.search.objectives.on_time import OnTime
from planner.search.objectives.quantile import Quantile


def answer_route(context: QueryContext, query: RouteQuery) -> RouteReply:
    timer, confidence = start_timer(query.time_limit_s), query.confidence or DEFAULT_CONFIDENCE
    arrive_by = query.arrive_by and context.instant(query.arrive_by, "arrive_by")
    objective, start = _read_objective(context, query, arrive_by, confidence)
    scenario = context.scenario(start, query, query.visits)
    check_deadline(scenario.grid, arrive_by)

    places, search = context.start_search(query, scenario, timer, objective, query.max_states)
    found, certificate = objective.solve(search, query.tolerance, query.max_routes)

    routes, workspace, ends = [], context.workspace, list(query.ends.values())
    for candidate in found:
        route = describe_route(candidate, workspace, places, arrive_by, confidence)
        routes.append(with_detail(route, query, candidate, workspace, places, ends))
    return RouteReply(
        objective=query.chosen_objective,
        routes=routes,
        certificate=certificate,
        search=search.counters,
        snapped_origin=describe_snap(places[0]),
        snapped_destination=describe_snap(places[-1]),
        notes=caveats(context.network, any(route.assumed_share for route in routes))
        + moves(zip(query.ends, places, strict=True)),
    )


def quantile_or_mean(confidence: float | None) -> Objective:
    return Quantile(confidence) if confidence else Mean()


def _read_objective(
    context: QueryContext, query: RouteQuery, arrive_by: datetime | None, confidence: float
) -> tuple[Objective, datetime]:
    """The objective, and the departure that its search starts from."""
    objective: Objective
    match query.chosen_objective:
        case "leave_by" if arrive_by:
            duration_s = context.options.usual_duration_s + sum(visit.dwell_s for visit in query.visits)
            return LeaveBy(arrive_by, confidence), arrive_by - timedelta(seconds=duration_s)
        case "on_time" if arrive_by:
            objective = OnTime(arrive_by)
        case "quantile":
            objective = Quantile(confidence)
        case "cvar":
            objective = Cvar(confidence)
        case "frontier":
            objective = Frontier()
        case _:
            objective = Mean()
    return objective, context.instant(query.depart_at, "depart_at")
