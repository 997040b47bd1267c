"""A leg's shortest path on fixed costs."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Singles
from planner.graph.paths import Leg
from planner.kernels.graph.dijkstra import IGNORING_POCKETS, Costs
from planner.kernels.graph.paths import TO_THE_END, VirtualArcs, find_path, trace_path
from planner.kernels.runtime.timer import is_over
from planner.kernels.time.weights import FRACTION_WEIGHTS, LEAST_WEIGHT
from planner.search.trip import LegEnds, Trip, only_direction

_GRACE_S = 0.1  # past the time limit, for a bound that is better than none


class LegCosts(NamedTuple):
    of_graph: Costs
    by_virtual_arc: Singles


class ShortestPath(NamedTuple):
    leg: Leg
    length: float  # infinite if there is no path
    radius: float  # no path through a vertex that the search left unsettled is shorter
    first_virtual_arc: int


def weight_costs(
    trip: Trip, by_profile: Singles, by_virtual_arc: Singles, theta_index: int, horizon: float
) -> LegCosts:
    """Chernoff weights at one θ. Closures only delay, and count only if they last past the horizon."""
    waiting = trip.scenario.waiting(longest=horizon, follows_clock=False)
    return LegCosts(
        Costs(by_profile, trip.surcharges, float(FRACTION_WEIGHTS[theta_index]), waiting), by_virtual_arc
    )


def shortest_path(
    trip: Trip, ends: LegEnds, costs: LegCosts, limit: float = TO_THE_END, keeps_loops: bool = False
) -> ShortestPath:
    """Grow the workspace's forward tree to the leg's end or, if given, over all paths up to `limit`."""
    metric, workspace = trip.metric, trip.workspace
    # A policy may turn round in a dead end, but no more than a route may it cross a destination zone.
    pockets = IGNORING_POCKETS if keeps_loops and not metric.access.has_zones else ends.pockets
    last, length, radius = find_path(
        metric.leaving,
        pockets,
        costs.of_graph,
        VirtualArcs(ends.arcs, costs.by_virtual_arc),
        metric.potentials.under(workspace, costs.of_graph),
        limit,
        workspace.forward,
        workspace.heap,
    )
    arcs, shares = workspace.traced
    first, source = trace_path(workspace.forward, ends.arcs, last, arcs, shares)
    return ShortestPath(Leg(arcs[first:].copy(), shares[first:].copy()), length, radius, source)


def lengths_by_direction(trip: Trip, ends: LegEnds, costs: LegCosts) -> Floats:
    """The least length of a leg, by its direction at the first place and at the last."""
    lengths = np.empty(ends.direction_counts)
    for directions in np.ndindex(lengths.shape):
        own = ends.charged(costs.by_virtual_arc, *map(only_direction, directions, lengths.shape))
        lengths[directions] = shortest_path(trip, ends, LegCosts(costs.of_graph, own)).length
    return lengths


def least_possible_time(trip: Trip, horizon: int) -> int:
    """A number of steps that no trip can beat, however lucky, or `horizon` if that is less."""
    steps, is_possible = float(trip.least_dwell), trip.probabilities > 0
    for ends in trip.legs if trip.options.seeks_least_time else ():
        bounds = trip.leg_bounds(ends, 0, [horizon])
        by_profile = bounds.span.by_regime(LEAST_WEIGHT)[is_possible].min(axis=0)
        by_virtual_arc = bounds.by_virtual_arc[:, is_possible, LEAST_WEIGHT].min(axis=1)
        costs = weight_costs(trip, by_profile, by_virtual_arc, LEAST_WEIGHT, horizon)
        steps += shortest_path(trip, ends, costs).length
        if is_over(trip.timer, _GRACE_S):
            break
    return int(min(steps, horizon))
