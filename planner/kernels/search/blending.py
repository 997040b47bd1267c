"""One weight for all regimes together, which bounds a mean over them."""

from planner.arrays import Floats, Singles
from planner.kernels.runtime.jit import brief_kernel
from planner.kernels.runtime.rounding import ROUND_DOWN


@brief_kernel
def blend_weights(weights: Singles, k: int, probabilities: Floats, caps: Singles, out: Singles) -> None:
    """Fill `out` with each row's mean over the regimes, none of which counts for over `caps` times that mean.

    Without caps, a route could put all its weight in one regime, past the horizon. They are at least 1,
    so a constant delay is its own blend. The blend is the root of a concave line, found by Newton's method.
    """
    for row in range(len(weights)):
        blend = float(weights[row, :, k].sum())  # surely above the root
        for _ in range(len(probabilities) + 1):
            free, slope = 0.0, 0.0
            for regime, probability in enumerate(probabilities):
                if weights[row, regime, k] > caps[regime] * blend:
                    slope += probability * caps[regime]
                else:
                    free += probability * weights[row, regime, k]
            if free + slope * blend >= blend * (1 - 1e-9):
                break
            blend = free / (1 - slope)
        out[row] = ROUND_DOWN * blend
