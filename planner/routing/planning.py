"""Answer a route query: choose the objective's search, and certify what it finds."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import copysign, inf

from planner.errors import TooLargeError
from planner.routing.cancel import start_timer
from planner.routing.departure import Candidate
from planner.routing.describe import caveats, describe_route, describe_snap
from planner.routing.detours import alternatives, scouted_paths
from planner.routing.engine import Engine
from planner.routing.objectives.cvar import least_cvar
from planner.routing.objectives.frontier import find_frontier
from planner.routing.objectives.leave_by import Leads, latest_departure
from planner.routing.objectives.mean import least_mean
from planner.routing.objectives.on_time import most_likely
from planner.routing.objectives.outcome import Outcome
from planner.routing.objectives.quantile import least_quantile
from planner.routing.places import Path
from planner.routing.query import DEFAULT_CONFIDENCE, Objective, RouteQuery
from planner.routing.results import Certificate, RouteReply
from planner.routing.search import Search

PROBABILITY_TOLERANCE = 0.001
_FRONTIER_ROUTES = 20
# People ask about deadlines that they will probably meet.
_USUAL_CHANCE = 0.9
# Keeps a closed gap within the tolerance after rounding.
_TOLERANCE_USED = 1 - 1e-6
_ROUNDING = 1e-9
# Before its length is known, a trip to a deadline is scouted for this long before it.
_SCOUTING_LEAD = timedelta(minutes=30)


@dataclass(frozen=True)
class Ask:
    """An objective and its figures. The tolerance is in the certificate's unit, or `None` for the default."""

    objective: Objective
    arrive_by: datetime | None = None  # in UTC
    confidence: float = DEFAULT_CONFIDENCE
    tolerance: float | None = None
    max_routes: int = 1

    @property
    def likely_confidence(self) -> float | None:
        """The part of the distribution that decides, if one does."""
        if self.objective in ("mean", "frontier"):
            return None
        return _USUAL_CHANCE if self.objective == "on_time" else self.confidence


@dataclass(frozen=True)
class _Method:
    """How one objective evaluates a path, ranks the result (lower is better), and searches from it."""

    evaluate: Callable[[Path], Candidate]
    cost: Callable[[Candidate], float]
    search: Callable[[Candidate], Outcome]


def answer_route(engine: Engine, query: RouteQuery) -> RouteReply:
    timer, objective = start_timer(query.time_limit_s), query.chosen_objective
    arrive_by = query.arrive_by and engine.instant(query.arrive_by, "arrive_by")
    max_routes = query.max_routes or (_FRONTIER_ROUTES if objective == "frontier" else 1)
    ask = Ask(objective, arrive_by, query.confidence or DEFAULT_CONFIDENCE, query.tolerance, max_routes)
    if objective == "leave_by" and arrive_by:
        start = arrive_by - _SCOUTING_LEAD - timedelta(seconds=sum(visit.dwell_s for visit in query.visits))
    else:
        start = engine.instant(query.depart_at, "depart_at")
    with engine.workspace() as workspace:
        departure = engine.departure(workspace, start, query, query.visits)
        engine.deadline(departure, arrive_by)
        places, search = engine.begin(query, departure, timer, ask.likely_confidence, query.max_states)
        found, certificate = solve(search, ask)
        routes = [describe_route(engine.network, route, places, arrive_by, ask.confidence) for route in found]
    return RouteReply(
        objective=objective,
        routes=routes,
        certificate=certificate,
        search=search.counters,
        snapped_origin=describe_snap(places[0]),
        snapped_destination=describe_snap(places[-1]),
        notes=caveats(engine.network, any(route.assumed_share for route in routes)),
    )


def solve(search: Search, ask: Ask) -> tuple[list[Candidate], Certificate]:
    """The routes, the best first, and what is proven of them."""
    is_probability = ask.objective in ("on_time", "frontier")
    unit = 1 if is_probability else search.trip.departure.model.step_s
    tolerance = float(
        (PROBABILITY_TOLERANCE if is_probability else unit) if ask.tolerance is None else ask.tolerance
    )
    method = _method(search, ask, tolerance / unit)
    first = min(_evaluate_any(method, scouted_paths(search)), key=method.cost)
    if ask.objective == "frontier":
        routes, is_proven = find_frontier(search, first, tolerance * _TOLERANCE_USED)
        is_proven &= len(routes) <= ask.max_routes
        return routes[: ask.max_routes], Certificate(
            "proven" if is_proven else "stopped", None, None, tolerance
        )

    outcome = method.search(first)
    routes, value = [outcome.best], outcome.value
    if ask.max_routes > 1:
        others = map(method.evaluate, alternatives(search, outcome.best.path, ask.max_routes - 1))
        routes = sorted(
            [outcome.best, *(route for route in others if method.cost(route) < inf)], key=method.cost
        )
        value = abs(method.cost(routes[0]))
    return routes, _certify(value * unit, outcome.bound * unit, tolerance)


def _method(search: Search, ask: Ask, tolerance: float) -> _Method:
    evaluate, confidence, margin = search.trip.candidate, ask.confidence, tolerance * _TOLERANCE_USED
    if ask.objective == "on_time" and ask.arrive_by:
        deadline = search.trip.departure.step_by(ask.arrive_by)
        return _Method(
            evaluate,
            lambda route: -route.chance(deadline),
            lambda first: most_likely(search, first, deadline, margin),
        )
    if ask.objective == "leave_by" and ask.arrive_by:
        leads = Leads(search.trip, ask.arrive_by, confidence)
        guess = int(1.25 * sum(stage.length for stage in search.scouting.stages)) + sum(
            p.dwell for p in search.trip.pauses
        )
        return _Method(
            lambda path: leads.fit(path, guess),
            lambda route: leads.of(route) if leads.chance(route) > leads.bar else inf,
            lambda first: latest_departure(search, leads, first, tolerance),
        )
    if ask.objective == "quantile":
        return _Method(
            evaluate,
            lambda route: route.time.quantile(confidence),
            lambda first: least_quantile(search, first, confidence, tolerance),
        )
    if ask.objective == "cvar":
        return _Method(
            evaluate,
            lambda route: route.time.tail_mean(confidence),
            lambda first: least_cvar(search, first, confidence, margin),
        )
    return _Method(evaluate, lambda route: route.time.mean, lambda first: least_mean(search, first, margin))


def _evaluate_any(method: _Method, paths: list[Path]) -> list[Candidate]:
    """A later path may be too long to evaluate, as when it waits out a closure of months."""
    candidates = [method.evaluate(paths[0])]
    with suppress(TooLargeError):
        candidates += map(method.evaluate, paths[1:])
    return candidates


def _certify(value: float, bound: float, tolerance: float) -> Certificate:
    is_proven = abs(value - bound) <= tolerance + _ROUNDING * max(value, 1.0)
    if is_proven and abs(value - bound) > tolerance:
        bound = value + copysign(tolerance * _TOLERANCE_USED, bound - value)
    return Certificate("proven" if is_proven else "stopped", float(value), float(bound), tolerance)
