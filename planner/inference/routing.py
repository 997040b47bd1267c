"""Route with the regimes' probabilities that a model forecasts for the departure."""

from dataclasses import replace
from datetime import UTC, datetime

from planner.clock import to_utc
from planner.errors import InvalidInputError
from planner.inference.definition import listed
from planner.inference.forecast import Forecast
from planner.routing.query import RouteQuery
from planner.routing.results import RouteReply
from planner.routing.router import Router

_MAX_SEARCHES = 8


def check_regimes(router: Router, forecast: Forecast) -> None:
    if strangers := [state for state in forecast.states if state not in router.regimes]:
        raise InvalidInputError(
            f"variable: its state {strangers[0]!r} is not among the regimes, {listed(router.regimes)}"
        )


def latest_departure(router: Router, query: RouteQuery) -> datetime:
    """The departure or, where that is to be advised, the deadline."""
    if query.arrive_by and _is_advised(query):
        return to_utc(query.arrive_by, router.model.zone, "arrive_by")
    return to_utc(query.depart_at or datetime.now(UTC), router.model.zone, "depart_at")


def route_on(router: Router, query: RouteQuery, forecast: Forecast) -> RouteReply:
    """The certificate holds for the probabilities that the reply's last note gives.

    An advised departure depends on the forecast, and the forecast on the departure, so the search is
    repeated until the two agree. If they chase each other, the earliest advice among them is given.
    """
    latest = latest_departure(router, query)
    if forecast.start and latest < forecast.start - forecast.step:
        raise InvalidInputError("regimes_from: the trip is before the first reading; check read_at")
    row, replies = forecast.row_at(latest), dict[int, RouteReply]()
    while row not in replies and len(replies) < _MAX_SEARCHES:
        replies[row] = router.route(
            query.model_copy(update={"regime_probabilities": forecast.distribution(row)})
        )
        if _is_advised(query):
            row = forecast.row_at(_departure(replies[row]))
    tried = list(replies)
    row = min(tried[tried.index(row) if row in replies else 0 :], key=lambda each: _departure(replies[each]))
    shares = ", ".join(f"{state} {share:.4g}" for state, share in forecast.distribution(row).items())
    return replace(
        replies[row],
        notes=[*replies[row].notes, f"The evidence gives the regimes these probabilities: {shares}."],
    )


def _is_advised(query: RouteQuery) -> bool:
    return query.chosen_objective == "leave_by"


def _departure(reply: RouteReply) -> datetime:
    return reply.routes[0].depart_at.astimezone(UTC)
