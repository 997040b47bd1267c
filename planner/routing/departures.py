"""The departure curve: the best route and its figures for each of a span of departures."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from planner.cancel import start_timer
from planner.errors import InvalidInputError, TooLargeError
from planner.kernels.runtime.timer import is_over
from planner.network.zones import to_utc
from planner.routing.context import QueryContext
from planner.routing.describe import caveats, edge_ids, moves, quantiles_s, street_names
from planner.routing.query import DEFAULT_CONFIDENCE, DeparturesQuery
from planner.routing.results import DeparturePoint, DeparturesReply, RouteOutline
from planner.routing.route import quantile_or_mean
from planner.search.branch_and_bound import Search
from planner.search.objectives.on_time import OnTime

MAX_DEPARTURES = 300


def answer_departures(context: QueryContext, query: DeparturesQuery) -> DeparturesReply:
    starts, network = departure_times(query, context.metric.model.zone), context.network
    arrive_by = query.arrive_by and context.instant(query.arrive_by, "arrive_by")
    without_deadline, lifetime = (
        quantile_or_mean(query.confidence),
        timedelta(seconds=context.options.initial_lifetime_s),
    )
    scenario = context.scenario(starts[0], query, query.visits)
    places, search = context.start_search(query, scenario, start_timer(query.time_limit_s), without_deadline)

    points, numbers, outlines = [], dict[tuple[bytes, ...], int](), list[RouteOutline]()
    initialised_at = starts[0]
    hurried = replace(context.options, seeks_least_time=False, seeks_fastest_route=False)
    for start in starts:
        search = replace(search, trip=search.trip.leaving_at(start))
        if is_over(search.trip.timer):  # each departure that is left gets only an evaluation
            search = replace(search, trip=replace(search.trip, options=hurried))
        elif start - initialised_at > lifetime:
            search, initialised_at = Search.start(search.trip, query.confidence) or search, start
        objective = OnTime(arrive_by) if arrive_by and start <= arrive_by else without_deadline
        (best,), certificate = objective.solve(search)
        number, grid = numbers.setdefault(best.path.key, len(numbers)), best.scenario.grid
        if number == len(outlines):
            edges = context.metric.graph.edge[best.path.arcs]
            outlines.append(RouteOutline(edge_ids(network, edges), street_names(network, edges)))
        points.append(
            DeparturePoint(
                depart_at=grid.local_time(),
                route=number,
                mean_s=best.time.mean * grid.step_s,
                quantiles_s=quantiles_s(best.time, grid.step_s, query.confidence or DEFAULT_CONFIDENCE),
                on_time_probability=best.chance(grid.step_by(arrive_by)) if arrive_by else None,
                certificate=certificate,
            )
        )
    notes = caveats(network, network.assumed_edge_count > 0) + moves(zip(query.ends, places, strict=True))
    return DeparturesReply(points, outlines, notes)


def departure_times(query: DeparturesQuery, zone: ZoneInfo) -> list[datetime]:
    """In UTC."""
    first, every = to_utc(query.depart_from, zone, "depart_from"), timedelta(seconds=query.every_s)
    count = (to_utc(query.depart_until, zone, "depart_until") - first) // every + 1
    if count < 1:
        raise InvalidInputError("depart_until: it is before depart_from")
    if count > MAX_DEPARTURES:
        raise TooLargeError(
            f"{count:,} departures are more than {MAX_DEPARTURES}; "
            "raise every_s, or submit them as a batch job (/v1/jobs)"
        )
    return [first + number * every for number in range(count)]
