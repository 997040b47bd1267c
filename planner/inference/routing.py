"""Route with the regimes' probabilities that a model forecasts for the departure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any, TypeVar

from planner.errors import InvalidInputError
from planner.inference.core.names import listed
from planner.inference.forecast import Forecast, as_slices, usual_distribution
from planner.inference.models import Model
from planner.routing.departures import departure_times
from planner.routing.query import DEFAULT_CONFIDENCE, DeparturesQuery, RouteQuery, ScenarioFields
from planner.routing.results import (
    DeparturesReply,
    EvaluatedRoute,
    MatrixReply,
    PolicyReply,
    ReachReply,
    RouteOutline,
    RouteReply,
)
from planner.routing.router import Router

Reply = TypeVar("Reply", EvaluatedRoute, MatrixReply, PolicyReply, ReachReply)
_SEARCHES_BEFORE_BISECTING = 4
_ROUNDING = 1e-9


def has_derived_regimes(router: Router) -> bool:
    return not router.network.settings.regimes


def as_regimes(
    router: Router, forecast: Forecast, model: Model, variable: str, fastest_first: Sequence[str] | None
) -> Forecast:
    """Stated regimes are matched by name. Derived ones mean only a rank, and are matched by order."""
    if fastest_first:
        if not has_derived_regimes(router) or len(router.regimes) == 1:
            raise InvalidInputError("fastest_first: it needs a network whose regimes come from a correlation")
        if sorted(fastest_first) != sorted(forecast.states):
            raise InvalidInputError(f"fastest_first: list each of {listed(forecast.states)} once")
    elif strangers := [state for state in forecast.states if state not in router.regimes]:
        remedy = "; give the order of its states as fastest_first" if has_derived_regimes(router) else ""
        raise InvalidInputError(
            f"variable: its state {strangers[0]!r} is not among the regimes, {listed(router.regimes)}{remedy}"
        )
    if not has_derived_regimes(router):
        return forecast
    order = fastest_first or [name for name in router.regimes if name in forecast.states]
    return as_slices(forecast, usual_distribution(model, variable), order, router.regimes)


def route_on(router: Router, query: RouteQuery, forecast: Forecast) -> RouteReply:
    """The certificate holds for the probabilities in the reply's `regime_probabilities`."""
    latest = query.latest_departure(router.model.zone)
    _check_time(forecast, latest)
    if _is_advised(query):
        return _advise(router, query, forecast, latest)
    return _route(router, query, forecast, forecast.row_at(latest))


def answer_on(
    ask: Callable[[Any], Reply], query: ScenarioFields, forecast: Forecast, departure: datetime
) -> Reply:
    """`ask` is a router's method for a question that has one departure."""
    _check_time(forecast, departure)
    probabilities = forecast.distribution(forecast.row_at(departure))
    reply = ask(query.model_copy(update={"regime_probabilities": probabilities}))
    return replace(reply, regime_probabilities=probabilities)


def departures_on(router: Router, query: DeparturesQuery, forecast: Forecast) -> DeparturesReply:
    """Each departure has the probabilities that are forecast for its own time."""
    starts, points, outlines = departure_times(query, router.model.zone), [], list[RouteOutline]()
    _check_time(forecast, starts[0])
    for row, group in groupby(starts, forecast.row_at):
        alike, probabilities = list(group), forecast.distribution(row)
        part = {
            "depart_from": alike[0],
            "depart_until": alike[-1],
            "time_limit_s": query.time_limit_s * len(alike) / len(starts),
            "regime_probabilities": probabilities,
        }
        reply = router.departures(query.model_copy(update=part))
        outlines += [outline for outline in reply.routes if outline not in outlines]
        points += [
            replace(
                point, route=outlines.index(reply.routes[point.route]), regime_probabilities=probabilities
            )
            for point in reply.departures
        ]
    return replace(reply, departures=points, routes=outlines)


def _check_time(forecast: Forecast, departure: datetime) -> None:
    if forecast.start and departure < forecast.start - forecast.step:
        raise InvalidInputError("regimes_from: the trip is before the first reading; check read_at")


def _advise(router: Router, query: RouteQuery, forecast: Forecast, deadline: datetime) -> RouteReply:
    """The advice depends on the forecast, and the forecast on the departure, so find a row where they agree.

    The row `early` advises a later departure than its own time, and the row `late` an earlier one.
    """
    row, replies = forecast.row_at(deadline), dict[int, RouteReply]()
    early, late = -1, row + 1
    while late - early > 1:
        replies[row] = _route(router, query, forecast, row)
        if (advised := forecast.row_at(replies[row].routes[0].depart_at.astimezone(UTC))) == row:
            return replies[row]
        early, late = (row, late) if advised > row else (early, row)
        is_promising = early < advised < late and len(replies) < _SEARCHES_BEFORE_BISECTING
        row = advised if is_promising else (early + late) // 2

    # None agrees: leave just before the forecast turns for the worse.
    step = timedelta(seconds=router.model.step_s)
    allowed = ((deadline - forecast.beginning(late)) // step + 1) * step
    fields = {"objective": "on_time", "depart_at": deadline - allowed, "tolerance": None}
    reply = _route(router, query.model_copy(update=fields), forecast, forecast.row_at(deadline - allowed))
    if (reply.routes[0].on_time_probability or 0) < (query.confidence or DEFAULT_CONFIDENCE) - _ROUNDING:
        return replies[late]
    certificate = replace(
        replies[early].certificate, status="stopped", value=allowed.total_seconds(), stopped_by="method"
    )
    return replace(reply, objective="leave_by", certificate=certificate)


def _route(router: Router, query: RouteQuery, forecast: Forecast, row: int) -> RouteReply:
    probabilities = forecast.distribution(row)
    reply = router.route(query.model_copy(update={"regime_probabilities": probabilities}))
    shares = ", ".join(f"{state} {share:.4g}" for state, share in probabilities.items())
    note = f"The evidence gives the regimes these probabilities: {shares}."
    return replace(reply, notes=[*reply.notes, note], regime_probabilities=probabilities)


def _is_advised(query: RouteQuery) -> bool:
    return query.chosen_objective == "leave_by"
