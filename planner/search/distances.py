"""A corridor's Chernoff distances from its source and to its sink."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Singles
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.distances import (
    Distances,
    complete_weights,
    measure_distances,
    weigh_at_plausible_steps,
)
from planner.kernels.search.utility import Utility
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT
from planner.search.trip import LegBounds, Trip

_NO_FLOORS = np.empty((2, 0), np.float32)


class OutOfTimeError(Exception):
    """The distances could not be measured within the time limit."""


class Weighted(NamedTuple):
    corridor: Corridor
    weights: Singles  # by arc, regime and θ
    # For a trip with stops, two rows by vertex: the least time from the source and to the horizon that the
    # stops' windows allow.
    floors: Singles = _NO_FLOORS


def log_odds_within(allowance: float, utility: Utility, leg_count: int) -> float:
    """The odds at which to cut off a vertex's steps, so that a route loses at most `allowance`."""
    # In each leg, every θ can cut a route off on the left, and any one of them on the right.
    return log((LEAST_WEIGHT - MEAN_WEIGHT) * leg_count * utility.maximum / allowance) if allowance else inf


def weigh(trip: Trip, corridor: Corridor, bounds: LegBounds) -> Weighted:
    """With each arc at its best over all the time in which its leg may be driven."""
    weights = trip.empty((len(corridor.arcs), *bounds.by_virtual_arc.shape[1:]), np.float32)
    complete_weights(corridor.arcs, bounds.by_virtual_arc, bounds.span.at(corridor.arcs["profile"], weights))
    return Weighted(corridor, weights)


def measure(trip: Trip, weighted: Weighted, probabilities: Floats) -> Distances:
    """In the regimes that have some probability."""
    shape = (2, len(weighted.corridor.to_sink), *weighted.weights.shape[1:])
    from_source, to_sink = trip.empty(shape, np.float32)
    distances = Distances(weighted.weights, from_source, to_sink, probabilities.nonzero()[0])
    _fill(trip, weighted, distances)
    return distances


def tighten(trip: Trip, weighted: Weighted, distances: Distances, utility: Utility, allowance: float) -> None:
    """Weigh each arc at its best over just the steps at which it can matter, and measure again."""
    log_odds, known = log_odds_within(allowance, utility, len(trip.legs)), trip.metric.lower_bounds.known
    weigh_at_plausible_steps(trip.traffic, weighted.corridor.arcs, distances, utility, log_odds, known)
    _fill(trip, weighted, distances)


def _fill(trip: Trip, weighted: Weighted, distances: Distances) -> None:
    corridor, (source_floors, sink_floors) = weighted.corridor, weighted.floors
    count = len(corridor.to_sink)
    scratch = (np.empty(count, np.bool_), np.empty(count + 2, np.int64), trip.timer)
    for incidence, order, root, floors, out in (
        (corridor.leaving, corridor.from_source, SOURCE, source_floors, distances.from_source),
        (corridor.entering, corridor.to_sink, SINK, sink_floors, distances.to_sink),
    ):
        if not measure_distances(
            incidence, order, root, distances.weights, distances.regimes, floors, out, *scratch
        ):
            raise OutOfTimeError
