"""The mean and variance of the time along each branch of a tree."""

from planner.arrays import Floats, Ints, Records
from planner.kernels.runtime.jit import kernel
from planner.kernels.search.one_to_many import ROOT
from planner.kernels.time.crossing import counted_from, crossing_at
from planner.kernels.time.evaluation import moments_of
from planner.kernels.time.tables import MAX_TRIP_STEPS, Traffic

MEAN, VARIANCE = 0, 1


@kernel
def sum_moments(traffic: Traffic, parents: Ints, traversals: Records, out: Floats) -> None:
    """Fill `out`, by arc and regime, with the moments at each arc's end, were it entered at its mean time."""
    for arc, parent in enumerate(parents):
        for regime in range(out.shape[1]):
            elapsed = 0.0 if parent == ROOT else out[parent, regime, MEAN]
            variance = 0.0 if parent == ROOT else out[parent, regime, VARIANCE]
            step = int(min(elapsed + 0.5, MAX_TRIP_STEPS))
            crossing = crossing_at(traffic, traversals[arc], regime, step)
            atoms, entry = slice(crossing.begin, crossing.end), step - counted_from(crossing, step)
            mean, square = moments_of(traffic.pmfs.steps[atoms], traffic.pmfs.masses[atoms], entry)
            out[arc, regime, MEAN] = elapsed + mean
            out[arc, regime, VARIANCE] = variance + max(square - mean**2, 0.0)
