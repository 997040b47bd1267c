"""The Gaussian copula that ties stated edges to the shared traffic factor."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from planner.kernels.time.tables import Copula
from planner.regimes import derived_probabilities, slice_borders

_KNOT_SCORES = np.linspace(-6.0, 6.0, 481)


@lru_cache(maxsize=64)
def gaussian_copula(correlation: float) -> Copula:
    """How each derived regime bends an edge's CDF. Their mixture gives that CDF back exactly."""
    probabilities = derived_probabilities(correlation)
    levels = np.r_[0.0, ndtr(_KNOT_SCORES), 1.0]
    widths = np.diff(levels)
    scores = ndtri(levels[:-1] + widths / 2)
    spread = np.sqrt(1 - correlation)
    below = ndtr((slice_borders(probabilities)[:, None] - np.sqrt(correlation) * scores) / spread)
    joint = np.diff(below, axis=0) * widths
    # The midpoint rule leaves the margins slightly off; alternate scaling restores both.
    for _ in range(500):
        joint *= widths / joint.sum(axis=0)
        joint *= (probabilities / joint.sum(axis=1))[:, None]
    conditional = np.pad(np.cumsum(joint, axis=1), ((0, 0), (1, 0)))
    return Copula(levels, conditional / conditional[:, -1:])
