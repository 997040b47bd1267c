"""A good first route, found quickly on mean times."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from planner.graph.paths import Path
from planner.search.shortest_paths import LegCosts, ShortestPath, shortest_path
from planner.search.trip import Trip
from planner.traffic.metric import traversal_costs


@dataclass(frozen=True)
class InitialSolution:
    legs: list[ShortestPath]
    confidence: float | None  # its means are those of the regime in which this quantile falls

    @cached_property
    def path(self) -> Path:
        return Path(tuple(shortest.leg for shortest in self.legs))


def find_initial_solution(trip: Trip, confidence: float | None) -> InitialSolution | None:
    """`None` if no route joins the trip's places."""
    grid, legs, step = trip.scenario.grid, [], 0
    span = trip.options.initial_span_s // grid.step_s
    for ends, stop in zip(trip.legs, [*trip.scenario.stops, None], strict=True):
        means = trip.span_bounds(step, [step + span]).means(trip.probabilities, confidence)
        costs = LegCosts(means, traversal_costs(ends.traversals, means).astype(np.float32))
        legs.append(shortest := shortest_path(trip, ends, costs))
        if shortest.length == inf:
            return None
        if stop:
            step = max(step + int(shortest.length), stop.opens(grid)) + stop.least_dwell(grid)
    return InitialSolution(legs, confidence)
