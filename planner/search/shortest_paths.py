"""A leg's shortest path on fixed costs."""

from typing import NamedTuple

from planner.arrays import Singles
from planner.graph.paths import Leg
from planner.kernels.graph.dijkstra import Costs
from planner.kernels.graph.paths import TO_THE_END, VirtualArcs, find_path, trace_path
from planner.kernels.time.weights import LEAST_WEIGHT
from planner.search.trip import LegEnds, Trip


class LegCosts(NamedTuple):
    by_profile: Singles
    by_virtual_arc: Singles


class ShortestPath(NamedTuple):
    leg: Leg
    length: float  # infinite if there is no path
    costs: LegCosts
    radius: float  # no path through a vertex that the search left unsettled is shorter


def shortest_path(
    trip: Trip, ends: LegEnds, costs: LegCosts, limit: float = TO_THE_END, keeps_loops: bool = False
) -> ShortestPath:
    """Grow the workspace's forward tree to the leg's end or, if given, over all paths up to `limit`."""
    metric, workspace, dead_ends = trip.metric, trip.workspace, trip.metric.graph.dead_end
    last, length, radius = find_path(
        metric.leaving,
        dead_ends[:0] if keeps_loops else dead_ends,
        Costs(costs.by_profile, trip.surcharges),
        VirtualArcs(ends.arcs, costs.by_virtual_arc),
        metric.landmarks.potential(workspace, costs.by_profile, ends.targets),
        limit,
        workspace.forward,
        workspace.heap,
    )
    arcs, shares = workspace.traced
    first = trace_path(workspace.forward, ends.arcs, last, arcs, shares)
    return ShortestPath(Leg(arcs[first:].copy(), shares[first:].copy()), length, costs, radius)


def least_possible_time(trip: Trip, horizon: int) -> int:
    """A number of steps that no trip can beat, however lucky, or `horizon` if that is less."""
    steps, is_possible = float(trip.least_dwell), trip.probabilities > 0
    for ends in trip.legs:
        bounds = trip.leg_bounds(ends, 0, [horizon])
        least = (
            weights[:, is_possible, LEAST_WEIGHT].min(axis=1)
            for weights in (bounds.by_profile, bounds.by_virtual_arc)
        )
        steps += shortest_path(trip, ends, LegCosts(*least)).length
    return int(min(steps, horizon))
