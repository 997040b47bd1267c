"""A corridor's Chernoff distances from its source and to its sink."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.distances import (
    Distances,
    gather_weights,
    measure_distances,
    weigh_at_plausible_steps,
)
from planner.kernels.search.utility import Utility
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT
from planner.search.trip import LegBounds, Trip


class OutOfTimeError(Exception):
    """The distances could not be measured within the time limit."""


class Measured(NamedTuple):
    corridor: Corridor
    distances: Distances


def log_odds_within(allowance: float, utility: Utility, leg_count: int) -> float:
    """The odds at which to cut off a vertex's steps, so that a route loses at most `allowance`."""
    # In each leg, every θ can cut a route off on the left, and any one of them on the right.
    return log((LEAST_WEIGHT - MEAN_WEIGHT) * leg_count * utility.maximum / allowance) if allowance else inf


def measure(trip: Trip, corridor: Corridor, bounds: LegBounds) -> Measured:
    """With each arc at its best over all the time in which its leg may be driven."""
    arena, by_regime_and_theta = trip.workspace.arena, bounds.by_profile.shape[1:]
    weights = arena.empty((len(corridor.arcs), *by_regime_and_theta), np.float32)
    gather_weights(corridor.arcs, bounds.by_profile, bounds.by_virtual_arc, weights)
    from_source, to_sink = arena.empty((2, len(corridor.to_sink), *by_regime_and_theta), np.float32)
    return _filled(trip, corridor, Distances(weights, from_source, to_sink))


def tighten(trip: Trip, leg: Measured, utility: Utility, allowance: float) -> Measured:
    """Measure again, in place, with each arc at its best over just the steps at which it can matter.

    The leg's distances must count from the ends of the whole trip; the result's count from its own.
    """
    corridor, distances = leg
    log_odds, known = log_odds_within(allowance, utility, len(trip.legs)), trip.metric.lower_bounds.known
    weigh_at_plausible_steps(
        trip.traffic, corridor.arcs, distances, utility, log_odds, known, distances.weights
    )
    return _filled(trip, corridor, distances)


def _filled(trip: Trip, corridor: Corridor, distances: Distances) -> Measured:
    scratch = (np.empty(len(corridor.to_sink), np.bool_), trip.workspace.heap, trip.timer)
    for incidence, order, root, out in (
        (corridor.leaving, corridor.from_source, SOURCE, distances.from_source),
        (corridor.entering, corridor.to_sink, SINK, distances.to_sink),
    ):
        if not measure_distances(incidence, order, root, distances.weights, out, *scratch):
            raise OutOfTimeError
    return Measured(corridor, distances)
