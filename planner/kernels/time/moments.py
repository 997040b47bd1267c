"""An arc's mean and variance, for searches that follow one clock and no distribution."""

import numpy as np

from planner.kernels.runtime.jit import helper, inlined
from planner.kernels.time.crossing import Crossing, counted_from, crossing_at
from planner.kernels.time.evaluation import moments_of
from planner.kernels.time.tables import MAX_TRIP_STEPS, Traffic


@helper
def moments_at(traffic: Traffic, traversal: np.record, regime: int, elapsed: float) -> tuple[float, float]:
    """With any wait, for an entry at the nearest step."""
    step = nearest_step(elapsed)
    return crossing_moments(traffic, crossing_at(traffic, traversal, regime, step), step)


@inlined
def nearest_step(elapsed: float) -> int:
    return int(min(elapsed + 0.5, MAX_TRIP_STEPS))


@inlined
def crossing_moments(traffic: Traffic, crossing: Crossing, step: int) -> tuple[float, float]:
    atoms, entry = slice(crossing.begin, crossing.end), step - counted_from(crossing, step)
    mean, square = moments_of(traffic.pmfs.steps[atoms], traffic.pmfs.masses[atoms], entry)
    return mean, max(square - mean**2, 0.0)
