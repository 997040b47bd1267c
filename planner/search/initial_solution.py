"""A good first route: the fastest on mean times, waiting for any closure that it meets."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from planner.arrays import Singles
from planner.graph.paths import Leg, Path
from planner.graph.search_graph import NO_EDGE
from planner.kernels.graph.dijkstra import Costs
from planner.kernels.graph.paths import PLACE
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.search.shortest_paths import LegCosts, shortest_path
from planner.search.trip import LegEnds, Trip
from planner.traffic.scenario import mean_costs


@dataclass(frozen=True)
class InitialSolution:
    path: Path
    length: float  # in steps, without the stops
    means: Singles  # by profile, at the start
    confidence: float | None  # the means are those of the regime in which this quantile falls


class _Arrival(NamedTuple):
    legs: tuple[Leg, ...]
    length: float


def find_initial_solution(
    trip: Trip, confidence: float | None, longest_wait: float = inf
) -> InitialSolution | None:
    """`None` if no route joins the trip's places without a longer wait, in steps."""
    scenario, grid, step, all_means = trip.scenario, trip.scenario.grid, 0, []
    span = trip.options.initial_span_s // grid.step_s
    # By the edge that the last stop is reached on, where it must be left on the same one.
    arrivals = {NO_EDGE: _Arrival((), 0.0)}
    for ends, stop in zip(trip.legs, [*scenario.stops, None], strict=True):
        all_means.append(means := trip.span_bounds(step, [step + span]).means(trip.probabilities, confidence))
        costs = Costs(means, trip.surcharges, 1.0, scenario.waiting(step, longest_wait))
        earliest = min(arrival.length for arrival in arrivals.values())
        if not (arrivals := _drive_leg(trip, ends, costs, arrivals, earliest)):
            return None
        if stop:
            step += int(min(arrival.length for arrival in arrivals.values()) - earliest)
            step = min(max(step, stop.opens(grid)) + stop.least_dwell(grid), MAX_TRIP_STEPS)
    legs, length = arrivals[NO_EDGE]
    return InitialSolution(Path(legs), length, all_means[0], confidence)


def _drive_leg(
    trip: Trip, ends: LegEnds, costs: Costs, arrivals: dict[int, _Arrival], earliest: float
) -> dict[int, _Arrival]:
    """One step of a dynamic programme over the directions in which the stops are passed."""
    virtual_costs, edges = (
        mean_costs(ends.traversals, costs.by_profile),
        trip.metric.graph.edge[ends.arcs["arc"]],
    )
    if NO_EDGE not in arrivals:
        for number in np.flatnonzero(ends.arcs["tail"] == PLACE).tolist():
            arrival = arrivals.get(edges[number])
            virtual_costs[number] += arrival.length - earliest if arrival else inf
    choices = {NO_EDGE: virtual_costs}
    if ends.keeps_direction:
        is_last = ends.arcs["head"] == PLACE
        last_edges = np.unique(edges[is_last]).tolist()
        choices = {edge: np.where(is_last & (edges != edge), inf, virtual_costs) for edge in last_edges}

    onward = {}
    for edge, own_costs in choices.items():
        shortest = shortest_path(trip, ends, LegCosts(costs, own_costs.astype(np.float32)))
        if shortest.length < inf:
            before = arrivals.get(NO_EDGE) or arrivals[edges[shortest.first_virtual_arc]]
            onward[edge] = _Arrival((*before.legs, shortest.leg), earliest + shortest.length)
    return onward
