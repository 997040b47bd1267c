"""A Chernoff bound for any falling function of the arrival time."""

import math

import numpy as np

from planner.arrays import Floats
from planner.kernels.runtime.jit import allocating_kernel, inlined


@allocating_kernel
def fill_envelope(values: Floats, theta: float, out: Floats) -> None:
    """`out[h]` bounds the expectation of `values[T]` for every T whose weight at θ is at least h.

    The values are held level past both ends. As a function of z = exp(−θt), `out` is their least concave
    majorant, so Jensen's inequality applies. It is found as an upper convex hull, by a monotone chain.
    """
    count = len(values)
    hull, size = np.empty(count + 1, np.int64), 0
    for step in range(count + 1):  # the last stands for infinity
        while size > 1 and values[hull[size - 1]] <= _chord(
            values, theta, hull[size - 2], step, hull[size - 1]
        ):
            size -= 1
        hull[size], size = step, size + 1
    for corner in range(size - 1):
        for step in range(hull[corner], hull[corner + 1]):
            out[step] = _chord(values, theta, hull[corner], hull[corner + 1], step)


@inlined
def _chord(values: Floats, theta: float, left: int, right: int, step: int) -> float:
    far = math.exp(-theta * (right - left)) if right < len(values) else 0.0
    share = (math.exp(-theta * (step - left)) - far) / (1.0 - far)
    return share * values[left] + (1.0 - share) * values[min(right, len(values) - 1)]
