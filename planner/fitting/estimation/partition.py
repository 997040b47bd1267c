"""Cut a day into periods within which travel times hold steady."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats


def period_starts(weights: NDArray[Any], sums: NDArray[Any], penalty: Floats) -> Flags:
    """For each row of slots, the cuts that minimise squared error plus its `penalty` for each period.

    A slot has the total weight of its values and their weighted sum. This is optimal partitioning
    (Jackson and others, 2005), run on all rows at once.
    """
    rows, slots = weights.shape
    weight_to, sum_to = (np.pad(np.cumsum(values, axis=1), ((0, 0), (1, 0))) for values in (weights, sums))
    best, last_start = np.zeros((rows, slots + 1)), np.zeros((rows, slots + 1), np.int64)
    every = np.arange(rows)
    for end in range(1, slots + 1):
        explained = (sum_to[:, end, None] - sum_to[:, :end]) ** 2
        explained /= weight_to[:, end, None] - weight_to[:, :end] + 1e-9
        explained += best[:, :end]
        last_start[:, end] = explained.argmax(axis=1)
        best[:, end] = explained[every, last_start[:, end]] - penalty
    is_start = np.zeros((rows, slots), np.bool_)
    start = np.full(rows, slots)
    while start.any():
        start = last_start[every, start]
        is_start[every, start] = True
    return is_start
