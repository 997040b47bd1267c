"""A corridor's Chernoff distances from its source and to its sink."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Longs, Singles
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.distances import (
    Distances,
    complete_weights,
    measure_distances,
    weigh_at_plausible_steps,
)
from planner.kernels.search.utility import Utility
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT, THETA_COUNT
from planner.search.trip import LegBounds, Trip

_NO_FLOORS = np.empty((2, 0), np.float32)


class OutOfTimeError(Exception):
    """The distances could not be measured within the time limit."""


class Weighted(NamedTuple):
    corridor: Corridor
    weights: Singles  # by arc, open regime and θ
    # For a trip with stops, two rows by vertex: the least time from the source and to the horizon that the
    # stops' windows allow.
    floors: Singles = _NO_FLOORS


def log_odds_within(allowance: float, utility: Utility, probabilities: Floats, leg_count: int) -> float:
    """The odds at which to cut off a vertex's steps, so that a route loses at most `allowance`.

    `probabilities` are those of the open regimes. The others have nothing to lose.
    """
    # In each leg, every θ can cut a route off on the left, and any one of them on the right.
    at_stake = (LEAST_WEIGHT - MEAN_WEIGHT) * leg_count * utility.maximum * float(probabilities.sum())
    return log(max(at_stake / allowance, 1.0)) if allowance else inf


def weigh(trip: Trip, corridor: Corridor, bounds: LegBounds, regimes: Longs) -> Weighted:
    """With each arc at its best over all the time in which its leg may be driven."""
    weights = trip.empty((len(corridor.arcs), len(regimes), THETA_COUNT), np.float32)
    bounds.span.at(corridor.arcs["profile"], regimes, weights)
    complete_weights(corridor.arcs, bounds.by_virtual_arc.take(regimes, axis=1), weights)
    return Weighted(corridor, weights)


def measure(trip: Trip, weighted: Weighted, regimes: Longs) -> Distances:
    """In the regimes in which it was weighed."""
    shape = (2, len(weighted.corridor.to_sink), *weighted.weights.shape[1:])
    from_source, to_sink = trip.empty(shape, np.float32)
    distances = Distances(weighted.weights, from_source, to_sink, regimes)
    _fill(trip, weighted, distances)
    return distances


def tighten(trip: Trip, weighted: Weighted, distances: Distances, utility: Utility, log_odds: float) -> None:
    """Weigh each arc at its best over just the steps at which it can matter, and measure again."""
    arcs, known = weighted.corridor.arcs, trip.metric.lower_bounds.known
    if not weigh_at_plausible_steps(trip.traffic, arcs, distances, utility, log_odds, known, trip.timer):
        raise OutOfTimeError
    _fill(trip, weighted, distances)


def _fill(trip: Trip, weighted: Weighted, distances: Distances) -> None:
    corridor, (source_floors, sink_floors) = weighted.corridor, weighted.floors
    count = len(corridor.to_sink)
    scratch = (np.empty(count, np.bool_), np.empty(count + 2, np.int64), trip.timer)
    for incidence, order, root, floors, out in (
        (corridor.leaving, corridor.from_source, SOURCE, source_floors, distances.from_source),
        (corridor.entering, corridor.to_sink, SINK, sink_floors, distances.to_sink),
    ):
        if not measure_distances(incidence, order, root, distances.weights, floors, out, *scratch):
            raise OutOfTimeError
