"""Answer on today's traffic, and say how much of a route rests on readings and which incidents it meets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np

from planner.arrays import Floats, Ints
from planner.kernels.time.tables import PERCENT_LIVE
from planner.live.version import TrafficVersion
from planner.routing.context import QueryContext
from planner.routing.query import ScenarioFields
from planner.routing.results import RouteReply
from planner.search.initial_solution import find_initial_solution
from planner.search.trip import LegEnds, Trip
from planner.traffic.evaluation import Candidate, arc_means
from planner.traffic.incidents import Incidents
from planner.traffic.metric import Metric
from planner.traffic.scenario import Scenario

Reply = TypeVar("Reply")
_SOONEST, _LATEST = 0.01, 0.99


def answer_today(
    traffic: TrafficVersion,
    weekly: Metric,
    query: ScenarioFields,
    under: Callable[[Metric, Incidents], Reply],
) -> Reply:
    """`under` answers the query with a metric and incidents."""
    reply: Any
    if traffic.is_empty:
        reply = under(weekly, traffic.incidents)
    else:
        start_s = query.latest_departure(weekly.model.zone).timestamp()
        reply = under(traffic.metric(weekly, start_s), traffic.incidents)
        # Advice to leave before the newest readings needs the traffic of that time.
        while isinstance(reply, RouteReply) and (left_s := reply.routes[0].depart_at.timestamp()) < start_s:
            if traffic.slots_from(left_s) == traffic.slots_from(start_s):
                break
            reply = under(traffic.metric(weekly, start_s := left_s), traffic.incidents)
    if traffic.state.version and hasattr(reply, "traffic_version"):
        reply = replace(reply, traffic_version=traffic.state.version)
    return cast(Reply, reply)


def live_shares(scenario: Scenario, edges: Ints) -> Floats:
    """By edge, how much of its forecast for the departure rests on its own readings."""
    model, shares = scenario.metric.model, np.zeros(len(edges))
    if len(model.live.weekly):
        number = model.edge_profile[edges] - len(model.schedules.track)
        segment = model.live.knots_s.searchsorted(scenario.grid.start.timestamp(), "right") - 1
        shares[number >= 0] = model.live.rungs[number[number >= 0], segment, PERCENT_LIVE] / 100
    return shares


def incidents_met(context: QueryContext, candidate: Candidate) -> list[str]:
    """Those in force on an edge when the vehicle may well come to it, in the order that they are met."""
    path, grid = candidate.path, candidate.scenario.grid
    if not (context.incidents.all and context.incidents.touch(edges := context.metric.graph.edge[path.arcs])):
        return []
    driven = np.r_[0.0, np.cumsum(arc_means(candidate.scenario, context.workspace, path))]
    at_ends = driven[[0, *path.stop_positions, -1]]

    def entries_s(level: float) -> Floats:
        steps = [0, *(time.quantile(level) for time in (*candidate.stop_times, candidate.time))]
        return grid.start.timestamp() + grid.step_s * np.interp(driven[:-1], at_ends, steps)

    return context.incidents.met(edges, entries_s(_SOONEST), entries_s(_LATEST))


def incidents_on_usual_route(
    context: QueryContext, query: ScenarioFields, trip: Trip, best: Candidate
) -> list[str]:
    """Those that the route of least mean would meet, were it an ordinary day."""
    grid = best.scenario.grid
    if not (context.incidents.all and context.incidents.any_during(grid, best.time.quantile(_LATEST))):
        return []
    ordinary = QueryContext(context.weekly or context.metric, context.workspace, context.options)
    scenario = replace(ordinary.scenario(grid.start, query), stops=trip.scenario.stops)
    trip = replace(trip, scenario=scenario, legs=[LegEnds(scenario, *leg.places) for leg in trip.legs])
    usual = find_initial_solution(trip, None)
    return incidents_met(context, trip.evaluate(usual.path)) if usual else []
