"""A good first route: the fastest on mean times, waiting for any closure that it meets."""

from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Singles
from planner.graph.paths import Leg, Path
from planner.kernels.graph.dijkstra import Costs
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.kernels.time.weights import MEAN_WEIGHT
from planner.search.shortest_paths import LegCosts, shortest_path
from planner.search.trip import Trip, only_direction
from planner.traffic.scenario import mean_costs
from planner.traffic.stops import Stop
from planner.traffic.timetables import with_timetables

# A longer way to a stop costs little if the vehicle waits there anyway, but it is the riskier one.
_WAITED_LAG_SHARE = 0.01


@dataclass(frozen=True)
class InitialSolution:
    path: Path
    length: float  # in steps, without the stops
    means: Singles  # by profile, at the start
    confidence: float | None  # the means are those of the regime in which this quantile falls


def find_initial_solution(
    trip: Trip, confidence: float | None, longest_wait: float = inf, urgent: Stop | None = None
) -> InitialSolution | None:
    """`None` if no route joins the trip's places without a longer wait, in steps.

    It is a dynamic programme over the directions in which the stops are passed. The `urgent` stop is
    reached in the direction that is soonest, even if the rest of the trip is then longer.
    """
    scenario, grid, step, all_means = trip.scenario, trip.scenario.grid, 0, []
    span, length = trip.options.initial_span_s // grid.step_s, 0.0
    # By direction at the last place: the best legs to there, and how far they trail the best of all.
    legs: list[tuple[Leg, ...]] = [()]
    lags = np.zeros(1)
    for ends, stop in zip(trip.legs, [*scenario.stops, None], strict=True):
        all_means.append(means := trip.span_bounds(step, [step + span]).means(trip.probabilities, confidence))
        waiting = with_timetables(scenario.waiting(step, longest_wait), scenario, trip.workspace, means)
        costs, count = Costs(means, trip.surcharges, 1.0, waiting), ends.direction_counts[1]
        virtual = mean_costs(ends.traversals, means).astype(np.float32)
        paths = [
            shortest_path(
                trip, ends, LegCosts(costs, ends.charged(virtual, lags, only_direction(number, count)))
            )
            for number in range(count)
        ]
        if (least := min(path.length for path in paths)) == inf:
            return None
        before = (
            [0] * count if len(legs) == 1 else [ends.directions[0][path.first_virtual_arc] for path in paths]
        )
        legs = [(*legs[direction], path.leg) for direction, path in zip(before, paths, strict=True)]
        length, lags = length + least, np.array([path.length - least for path in paths])
        if stop:
            spare = max(stop.opens(grid) - step - least, 0.0)
            lags = np.maximum(lags - spare, _WAITED_LAG_SHARE * lags)
            lags = np.where(lags > 0, inf, 0.0) if stop is urgent else lags
            step = min(
                max(step + int(least), stop.opens(grid)) + round(stop.dwell_weights(grid)[MEAN_WEIGHT]),
                MAX_TRIP_STEPS,
            )
    return InitialSolution(Path(legs[0]), length, all_means[0], confidence)
