"""The correlation at which promises about whole journeys come true.

Real dependence is not one Gaussian factor: neighbours are closer than distant edges, and jams closer than
clear runs. So the correlation of the edges' scores is only the first guess. It is then moved as far as
the journeys show that the promised quantiles need. Rush hours are more, or less, correlated than the rest
of the day. One correlation cannot serve both, so their spreads are stretched a little to make up for it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from planner.arrays import Flags, Floats, Ragged
from planner.fitting.atoms import LEVELS, Atoms
from planner.fitting.journeys import Journeys
from planner.regimes import derived_probabilities

PROMISES = np.array([0.8, 0.9, 0.95])
# With none at all there would be one regime, and assumed edges would lose their shared factor.
_CANDIDATES = np.array([0.01, 0.04, 0.08, 0.13, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95])
_GUESS_DEVIATION = 0.08
_DEFAULT_WORTH = 5  # journeys
_STRETCHES = np.array([0.95, 1.0, 1.05, 1.1])  # any more would falsify single edges
_STRETCH_DEVIATION = 0.1
_JOURNEYS_FOR_A_STRETCH = 300
_DRAWS = 200
_PATTERNS = 4093
_JOURNEYS_AT_ONCE = 200


class Dependence(NamedTuple):
    correlation: float
    stretches: tuple[float, float] = (1.0, 1.0)  # out of the rush hours, and in them


def calibrate(journeys: Journeys, by_level: Floats, is_rush: Flags, default: float) -> Dependence:
    """`by_level` has each leg's distribution, fitted without the leg's own day."""
    guess = _score_correlation(journeys, by_level)
    guess += (default - guess) * _DEFAULT_WORTH / (_DEFAULT_WORTH + len(journeys))
    met = [_shares_met(journeys, by_level, correlation) for correlation in _CANDIDATES]
    correlation = _most_likely(_CANDIDATES, met, len(journeys), guess, _GUESS_DEVIATION)
    groups = [np.flatnonzero(~is_rush), np.flatnonzero(is_rush)]
    if min(map(len, groups)) < _JOURNEYS_FOR_A_STRETCH:
        return Dependence(correlation)
    legs = Ragged(journeys.first, by_level)
    quiet, rush = (_stretch(journeys.take(rows), legs.take(rows).values, correlation) for rows in groups)
    return Dependence(correlation, (quiet, rush))


def _stretch(journeys: Journeys, by_level: Floats, correlation: float) -> float:
    legs, levels = by_level.shape
    atoms = Atoms(
        np.arange(legs + 1) * levels, np.maximum(by_level.ravel(), 1e-3), np.tile(np.diff(LEVELS), legs)
    )
    tables = (atoms.stretched(np.full(legs, power)).values.reshape(legs, levels) for power in _STRETCHES)
    met = [_shares_met(journeys, table, correlation) for table in tables]
    return _most_likely(_STRETCHES, met, len(journeys), 1.0, _STRETCH_DEVIATION)


def _most_likely(tried: Floats, met: list[Floats], journeys: int, guess: float, deviation: float) -> float:
    """The value, in hundredths, that best agrees with both the promises and a first guess."""
    values = np.arange(round(100 * tried[0]), round(100 * tried[-1]) + 1) / 100
    misses = np.array([np.interp(values, tried, shares) for shares in np.transpose(met)]).T - PROMISES
    surprise = (misses**2 / (PROMISES * (1 - PROMISES))).mean(axis=1) * journeys
    return float(values[np.argmin(surprise + ((values - guess) / deviation) ** 2)])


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
    random, times = np.random.default_rng(0), by_level.astype(np.float32)
    borders = np.r_[0.0, np.cumsum(derived_probabilities(correlation))]
    regime = np.searchsorted(borders, (np.arange(_DRAWS) + 0.5) / _DRAWS) - 1
    factor = ndtri(borders[regime] + np.diff(borders)[regime] * random.random((_PATTERNS, _DRAWS)))
    scores = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * random.standard_normal(factor.shape)
    patterns = np.searchsorted(LEVELS[1:-1], ndtr(scores)).astype(np.int32)
    real_s, shorter = journeys.seconds, []
    for begin in range(0, len(journeys), _JOURNEYS_AT_ONCE):
        first = journeys.first[begin : begin + _JOURNEYS_AT_ONCE + 1]
        legs = np.arange(first[0], first[-1], dtype=np.int32)
        drawn = times.take(patterns[legs % _PATTERNS] + legs[:, None] * by_level.shape[1])
        totals = np.add.reduceat(drawn, first[:-1] - first[0])
        shorter.append((totals < real_s[begin : begin + _JOURNEYS_AT_ONCE, None] - 0.01).sum(axis=1))
    return np.asarray((np.concatenate(shorter)[:, None] < PROMISES * _DRAWS).mean(axis=0))
