"""Regimes that stand for one shared traffic factor Z, which is standard normal."""

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Floats

# Slices of Z, fastest first. A long route's CDF climbs within each slice and is flat between them,
# so the usual confidences (80, 90, 95 and 99%) lie inside slices and not at their borders.
_SLICES = (0.3, 0.4, 0.16, 0.07, 0.045, 0.025)
_FINE_SLICES = (0.15, 0.25, 0.2, 0.15, 0.11, 0.07, 0.045, 0.025)
_FINE_ABOVE = 0.3


def derived_probabilities(correlation: float) -> Floats:
    if correlation == 0:
        return np.ones(1)
    return np.array(_FINE_SLICES if correlation > _FINE_ABOVE else _SLICES)


def slice_borders(probabilities: Floats) -> Floats:
    """The values of Z between the regimes, from −∞ to ∞."""
    return np.r_[-np.inf, ndtri(np.cumsum(probabilities[:-1])), np.inf]


def lognormal_factors(probabilities: Floats, variation: float) -> Floats:
    """Each slice's mean of a lognormal function of Z with mean 1 and this coefficient of variation."""
    sigma = np.sqrt(np.log1p(variation**2))
    return np.asarray(np.diff(ndtr(slice_borders(probabilities) - sigma)) / probabilities)
