"""The mean and variance of the time along each branch of a tree."""

from planner.arrays import Floats, Ints, Records
from planner.kernels.runtime.jit import kernel
from planner.kernels.search.one_to_many import ROOT
from planner.kernels.time.moments import moments_at
from planner.kernels.time.tables import Traffic

MEAN, VARIANCE = 0, 1


@kernel
def sum_moments(traffic: Traffic, parents: Ints, traversals: Records, out: Floats) -> None:
    """Fill `out`, by arc and regime, with the moments at each arc's end, were it entered at its mean time."""
    for arc, parent in enumerate(parents):
        for regime in range(out.shape[1]):
            elapsed = 0.0 if parent == ROOT else out[parent, regime, MEAN]
            variance = 0.0 if parent == ROOT else out[parent, regime, VARIANCE]
            own_mean, own_variance = moments_at(traffic, traversals[arc], regime, elapsed)
            out[arc, regime, MEAN], out[arc, regime, VARIANCE] = elapsed + own_mean, variance + own_variance
