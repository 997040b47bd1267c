"""Measure a corridor's potentials, and sharpen them where traffic changes during the trip."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from planner.arrays import Singles
from planner.kernels.search.corridor import SINK, SOURCE, Corridor, Incidence
from planner.kernels.search.distances import Potentials, measure_lanes, weigh_when_it_matters
from planner.kernels.time.weights import LEAST_LANE, MEAN_LANE, Goal
from planner.routing.trip import Trip


class OutOfTimeError(Exception):
    """The potentials could not be measured within the time limit."""


class Measured(NamedTuple):
    corridor: Corridor
    potentials: Potentials


def log_odds_within(allowance: float, goal: Goal, stage_count: int) -> float:
    """The odds at which to cut off a vertex's steps, so that a route loses at most `allowance`."""
    # In each stage, every θ lane can cut a route off on the left, and any one of them on the right.
    return log((LEAST_LANE - MEAN_LANE) * stage_count * goal.top / allowance) if allowance else inf


def measure(trip: Trip, corridor: Corridor, weights: Singles) -> Measured:
    count, workspace = len(corridor.to_sink), trip.workspace

    def distances(name: str, incidence: Incidence, order: Singles, root: int) -> Singles:
        lanes = workspace.scratch(name, (count, *weights.shape[1:]), np.float32)
        scratch = (np.empty(count, np.bool_), workspace.heap, trip.timer)
        if not measure_lanes(corridor.arcs, incidence, order, root, weights, lanes, *scratch):
            raise OutOfTimeError
        return lanes if len(trip.stages) == 1 else lanes.copy()

    before = distances("from_source", corridor.leaving, corridor.from_source, SOURCE)
    after = distances("to_sink", corridor.entering, corridor.to_sink, SINK)
    return Measured(corridor, Potentials(weights, before, after))


def sharpen(trip: Trip, stage: Measured, goal: Goal, allowance: float) -> Measured:
    """Measure again, with each arc at its best over just the steps at which it can matter.

    The stage's potentials must count from the ends of the whole trip; the result's count from its own.
    """
    arcs, potentials = stage.corridor.arcs, stage.potentials
    weights = trip.workspace.scratch("weights", (len(arcs), *potentials.weights.shape[1:]), np.float32)
    log_odds, known = log_odds_within(allowance, goal, len(trip.stages)), trip.workspace.windows.known
    weigh_when_it_matters(trip.departure.traffic, arcs, potentials, goal, log_odds, known, weights)
    arcs["row"] = np.arange(len(arcs))
    return measure(trip, stage.corridor, weights if len(trip.stages) == 1 else weights.copy())
