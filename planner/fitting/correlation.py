"""The correlation at which promises about whole journeys come true.

Real dependence is not one Gaussian factor: neighbours are closer than distant edges, and jams closer than
clear runs. So the correlation of the edges' scores is only the first guess. It is then moved as far as
the journeys show that the promised quantiles need.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Floats
from planner.fitting.atoms import LEVELS
from planner.fitting.journeys import Journeys
from planner.regimes import derived_probabilities

PROMISES = np.array([0.8, 0.9, 0.95])
# With none at all there would be one regime, and assumed edges would lose their shared factor.
_CANDIDATES = np.r_[0.01, np.arange(0.02, 0.2, 0.02), np.arange(0.2, 0.95, 0.05), 0.95]
_GUESS_DEVIATION = 0.08
_DEFAULT_WORTH = 5  # journeys
_DRAWS = 200
_PATTERNS = 4093
_JOURNEYS_AT_ONCE = 200


def calibrated_correlation(journeys: Journeys, by_level: Floats, default: float) -> float:
    """`by_level` has each leg's distribution, fitted without the leg's own day."""
    guess = _score_correlation(journeys, by_level)
    guess += (default - guess) * _DEFAULT_WORTH / (_DEFAULT_WORTH + len(journeys))
    by_level = by_level.astype(np.float32)
    met = np.array([_shares_met(journeys, by_level, correlation) for correlation in _CANDIDATES])
    finer = np.arange(1, 96) / 100
    misses = np.array([np.interp(finer, _CANDIDATES, shares) for shares in met.T]).T - PROMISES
    surprise = (misses**2 / (PROMISES * (1 - PROMISES))).mean(axis=1) * len(journeys)
    return float(finer[np.argmin(surprise + ((finer - guess) / _GUESS_DEVIATION) ** 2)])


def _score_correlation(journeys: Journeys, by_level: Floats) -> float:
    seconds = journeys.legs["seconds"][:, None]
    level = (
        LEVELS[(by_level < seconds * 0.999).sum(axis=1)] + LEVELS[(by_level < seconds * 1.001).sum(axis=1)]
    ) / 2
    scores = ndtri(level.clip(0.005, 0.999))
    scores = (scores - scores.mean()) / max(scores.std(), 0.5)
    sums, squares = (np.add.reduceat(values, journeys.first[:-1]) for values in (scores, scores**2))
    legs = np.diff(journeys.first)
    return float(((sums**2 - squares) / (legs - 1)).sum() / legs.sum())


def _shares_met(journeys: Journeys, by_level: Floats, correlation: float) -> Floats:
    """Simulate each journey, with the same random numbers whatever the correlation."""
    random = np.random.default_rng(0)
    borders = np.r_[0.0, np.cumsum(derived_probabilities(correlation))]
    regime = np.searchsorted(borders, (np.arange(_DRAWS) + 0.5) / _DRAWS) - 1
    factor = ndtri(borders[regime] + np.diff(borders)[regime] * random.random((_PATTERNS, _DRAWS)))
    scores = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * random.standard_normal(factor.shape)
    patterns = np.searchsorted(LEVELS[1:-1], ndtr(scores)).astype(np.int32)
    real_s, shorter = journeys.seconds, []
    for begin in range(0, len(journeys), _JOURNEYS_AT_ONCE):
        first = journeys.first[begin : begin + _JOURNEYS_AT_ONCE + 1]
        legs = np.arange(first[0], first[-1], dtype=np.int32)
        drawn = by_level.take(patterns[legs % _PATTERNS] + legs[:, None] * by_level.shape[1])
        totals = np.add.reduceat(drawn, first[:-1] - first[0])
        shorter.append((totals < real_s[begin : begin + _JOURNEYS_AT_ONCE, None] - 0.01).sum(axis=1))
    return np.asarray((np.concatenate(shorter)[:, None] < PROMISES * _DRAWS).mean(axis=0))
