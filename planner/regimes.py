"""Regimes that stand for one shared traffic factor Z, which is standard normal."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Floats
from planner.kernels.tables import Copula

# Slices of Z, fastest first. A long route's CDF climbs within each slice and is flat between them,
# so the usual confidences (80, 90, 95 and 99%) lie inside slices and not at their borders.
_SLICES = (0.3, 0.4, 0.16, 0.07, 0.045, 0.025)
_FINE_SLICES = (0.15, 0.25, 0.2, 0.15, 0.11, 0.07, 0.045, 0.025)
_FINE_ABOVE = 0.3
_KNOT_SCORES = np.linspace(-6.0, 6.0, 481)


def derived_probabilities(correlation: float) -> Floats:
    if correlation == 0:
        return np.ones(1)
    return np.array(_FINE_SLICES if correlation > _FINE_ABOVE else _SLICES)


def _borders(probabilities: Floats) -> Floats:
    return np.r_[-np.inf, ndtri(np.cumsum(probabilities[:-1])), np.inf]


def lognormal_factors(probabilities: Floats, variation: float) -> Floats:
    """Each slice's mean of a lognormal function of Z with mean 1 and this coefficient of variation."""
    sigma = np.sqrt(np.log1p(variation**2))
    return np.asarray(np.diff(ndtr(_borders(probabilities) - sigma)) / probabilities)


@lru_cache(maxsize=64)
def gaussian_copula(correlation: float) -> Copula:
    """How each derived regime bends an edge's CDF. Their mixture gives that CDF back exactly."""
    probabilities = derived_probabilities(correlation)
    levels = np.r_[0.0, ndtr(_KNOT_SCORES), 1.0]
    widths = np.diff(levels)
    scores = ndtri(levels[:-1] + widths / 2)
    spread = np.sqrt(1 - correlation)
    below = ndtr((_borders(probabilities)[:, None] - np.sqrt(correlation) * scores) / spread)
    joint = np.diff(below, axis=0) * widths
    # The midpoint rule leaves the margins slightly off; alternate scaling restores both.
    for _ in range(500):
        joint *= widths / joint.sum(axis=0)
        joint *= (probabilities / joint.sum(axis=1))[:, None]
    conditional = np.pad(np.cumsum(joint, axis=1), ((0, 0), (1, 0)))
    return Copula(levels, conditional / conditional[:, -1:])
