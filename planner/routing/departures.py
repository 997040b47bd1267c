"""The departure curve: the best route and its figures for each of a span of departures."""

from dataclasses import replace
from datetime import timedelta

from planner.errors import InvalidInputError, TooLargeError
from planner.routing.cancel import start_timer
from planner.routing.describe import caveats, edge_ids, quantiles_s, street_names
from planner.routing.engine import Engine
from planner.routing.planning import Ask, solve
from planner.routing.query import DEFAULT_CONFIDENCE, DeparturesQuery
from planner.routing.results import DeparturePoint, DeparturesReply, RouteOutline
from planner.routing.scouting import scout

MAX_DEPARTURES = 300
_RESCOUTING = timedelta(minutes=20)


def answer_departures(engine: Engine, query: DeparturesQuery) -> DeparturesReply:
    first, every = engine.instant(query.depart_from, "depart_from"), timedelta(seconds=query.every_s)
    count = (engine.instant(query.depart_until, "depart_until") - first) // every + 1
    if count < 1:
        raise InvalidInputError("depart_until: it is before depart_from")
    if count > MAX_DEPARTURES:
        raise TooLargeError(
            f"{count:,} departures are more than {MAX_DEPARTURES}; "
            "raise every_s, or submit them as a batch job (/v1/jobs)"
        )
    network, arrive_by = engine.network, query.arrive_by and engine.instant(query.arrive_by, "arrive_by")
    without_deadline = Ask(
        "quantile" if query.confidence else "mean", None, query.confidence or DEFAULT_CONFIDENCE
    )
    points, numbers, outlines = [], dict[bytes, int](), list[RouteOutline]()
    with engine.workspace() as workspace:
        departure = engine.departure(workspace, first, query, query.visits)
        timer, scouted_at = start_timer(query.time_limit_s), first
        search = engine.begin(query, departure, timer, query.confidence)[1]
        for start in (first + number * every for number in range(count)):
            search = replace(search, trip=search.trip.leaving_at(start))
            if start - scouted_at > _RESCOUTING:
                search, scouted_at = replace(search, scouting=scout(search.trip) or search.scouting), start
            is_in_time = arrive_by is not None and start <= arrive_by
            (best,), certificate = solve(
                search, Ask("on_time", arrive_by) if is_in_time else without_deadline
            )
            number = numbers.setdefault(best.path.edges.tobytes(), len(numbers))
            if number == len(outlines):
                outlines.append(RouteOutline(edge_ids(network, best.path), street_names(network, best.path)))
            points.append(
                DeparturePoint(
                    depart_at=best.departure.local_time(),
                    route=number,
                    mean_s=best.time.mean * engine.model.step_s,
                    quantiles_s=quantiles_s(best.time, engine.model.step_s, without_deadline.confidence),
                    on_time_probability=best.chance(best.departure.step_by(arrive_by)) if arrive_by else None,
                    certificate=certificate,
                )
            )
    return DeparturesReply(points, outlines, caveats(network, network.assumed_edge_count > 0))
