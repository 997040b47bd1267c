"""The best route for an objective."""

from collections.abc import Sequence
from datetime import timedelta

from planner.cancel import start_timer
from planner.errors import NoRouteError
from planner.routing.context import QueryContext, check_deadline
from planner.routing.describe import caveats, describe_route, describe_snap, moves, with_rules
from planner.routing.goals import Goal
from planner.routing.guiding import with_detail
from planner.routing.ordering import Ordering, choose_order
from planner.routing.query import RouteQuery
from planner.routing.results import RouteReply
from planner.routing.stops import breaking_stop, describe_stops, likely_miss, likely_waits
from planner.routing.traffic import incidents_on_usual_route
from planner.search.branch_and_bound import Search
from planner.search.objectives.leave_by import MissedWindowError
from planner.search.objectives.mean import Mean
from planner.search.objectives.objective import Objective
from planner.search.objectives.quantile import Quantile
from planner.traffic.evaluation import Candidate

_SEARCH_SHARE = 0.9  # of the time limit. The rest is for a stopped search's last route, and the reply


def answer_route(context: QueryContext, query: RouteQuery) -> RouteReply:
    timer, goal = start_timer(_SEARCH_SHARE * query.time_limit_s), Goal.read(context, query)
    scenario = context.scenario(goal.start, query, query.visits)
    check_deadline(scenario.grid, goal.arrive_by)

    ordering = choose_order(context, query, goal, scenario) if query.optimize_order else Ordering.given(query)
    (journey, scenario), order = ordering.applied(query, scenario), ordering.order
    stop_names = [query.visits[index].name(f"via[{index}]") for index in order]

    guide = goal.objective(goal.last_due)
    places, search = context.start_search(journey, scenario, timer, guide, query.max_states)
    deadline = goal.deadline(search)
    try:
        found, certificate = goal.objective(deadline).solve(search, query.tolerance, query.max_routes)
    except MissedWindowError as missed:
        raise _impossible(search, missed.best, goal, stop_names) from None

    routes, workspace, ends = [], context.workspace, list(journey.ends.values())
    for candidate in found:
        stops = describe_stops(candidate, places, query.visits, order, query, goal.confidence)
        route = describe_route(context, candidate, places, deadline, goal.confidence, stops)
        routes.append(with_detail(with_rules(route, query), query, candidate, workspace, places, ends))
    on_usual_route = incidents_on_usual_route(context, query, search.trip, found[0])
    return RouteReply(
        objective=goal.name,
        routes=routes,
        certificate=certificate,
        search=search.counters,
        snapped_origin=describe_snap(places[0]),
        snapped_destination=describe_snap(places[-1]),
        notes=caveats(context.network, any(route.assumed_share for route in routes))
        + moves(zip(["origin", *stop_names, "destination"], places, strict=True))
        + ordering.notes
        + likely_waits(found[0], workspace)
        + likely_miss(found[0], stop_names),
        avoided_incidents=[incident for incident in on_usual_route if incident not in routes[0].incidents],
    )


def quantile_or_mean(confidence: float | None) -> Objective:
    return Quantile(confidence) if confidence else Mean()


def _impossible(search: Search, best: Candidate, goal: Goal, names: Sequence[str]) -> NoRouteError:
    """A late departure misses windows that are not to blame, so the route is also tried from an early one."""
    trip = search.trip
    ample = timedelta(seconds=2 * int(search.initial.length + trip.least_dwell) * trip.scenario.grid.step_s)
    early = trip.leaving_at(goal.start - ample).evaluate(best.path)

    def chance(candidate: Candidate) -> float:
        last = (
            candidate.scenario.grid.step_by(goal.arrive_by) if goal.arrive_by else len(candidate.time.masses)
        )
        return round(candidate.chance(last), 3)

    best = max(early, best, key=chance)
    return NoRouteError(
        f"no departure was found that meets every window with this confidence (the best chance found is "
        f"{chance(best):.3g}): {breaking_stop(best, names, goal.confidence, goal.arrive_by)}; "
        "widen that window, change the order of the stops or lower the confidence"
    )
