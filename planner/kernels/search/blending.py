"""One weight for all regimes together, which bounds a mean over them."""

from planner.arrays import Floats, Singles
from planner.kernels.runtime.jit import brief_kernel
from planner.kernels.runtime.rounding import ROUND_DOWN


@brief_kernel
def blend_weights(weights: Singles, probabilities: Floats, caps: Singles, out: Singles) -> None:
    """Fill `out` with each column's mean over the regimes, none of which counts for over `caps` times it.

    Without caps, a route could put all its weight in one regime, past the horizon. They are at least 1,
    so a constant delay is its own blend. The blend is the root of a concave line, found by Newton's method.
    """
    for column in range(len(out)):
        blend = float(weights[:, column].sum())  # surely above the root
        for _ in range(len(probabilities) + 1):
            free, slope = 0.0, 0.0
            for regime, probability in enumerate(probabilities):
                if weights[regime, column] > caps[regime] * blend:
                    slope += probability * caps[regime]
                else:
                    free += probability * weights[regime, column]
            if free + slope * blend >= blend * (1 - 1e-9):
                break
            blend = free / (1 - slope)
        out[column] = ROUND_DOWN * blend
