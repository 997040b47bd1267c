"""The correlation at which promises about whole journeys come true.

Real dependence is not one Gaussian factor: neighbours are closer than distant edges, and jams closer than
clear runs. So the correlation of the edges' scores is only the first guess. It is then moved as far as
the journeys show that the promised quantiles need. Rush hours are more, or less, correlated than the rest
of the day. One correlation cannot serve both, so a stretch of each one's spread is chosen together with it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from planner.arrays import Flags, Floats, Longs
from planner.fitting.calibration.journeys import Journeys
from planner.fitting.estimation.atoms import LEVELS, Atoms
from planner.fitting.estimation.drift import shared_variance
from planner.regimes import derived_probabilities
from planner.units import DAY_S

PROMISES = np.array([0.8, 0.9, 0.95])
# With none at all there would be one regime, and assumed edges would lose their shared factor.
_CORRELATIONS = np.arange(1, 96) / 100
_SIMULATED_CORRELATIONS = np.array([0.01, 0.05, 0.11, 0.2, 0.33, 0.5, 0.7, 0.95])
_GUESS_DEVIATION = 0.12
_DEFAULT_WORTH = 5  # journeys
_STRETCHES = np.arange(80, 126) / 100  # any more would falsify single edges
_SIMULATED_STRETCHES = np.array([0.8, 1.0, 1.25])
_STRETCH_DEVIATION = 0.15
_JOURNEYS_FOR_A_STRETCH = 300
_WIDE_STRETCHES, _WIDE_DEVIATION = np.arange(80, 451) / 100, 0.5  # in place of a correlation
_SIMULATED_WIDE_STRETCHES = np.array([0.8, 1.0, 1.25, 1.6, 2.0, 2.6, 3.4, 4.5])
_DRAWS = 200
_PATTERNS = 4093
_JOURNEYS_AT_ONCE = 50
_TIE_S = 0.01


class Dependence(NamedTuple):
    correlation: float
    stretches: tuple[float, float] = (1.0, 1.0)  # out of the rush hours, and in them

    def towards(self, other: "Dependence", share: float) -> "Dependence":
        own, theirs = (np.r_[one.correlation, one.stretches] for one in (self, other))
        correlation, quiet, rush = (own + share * (theirs - own)).round(2).tolist()
        return Dependence(correlation, (quiet, rush))


def calibrate(journeys: Journeys, by_level: Floats, is_rush: Flags, default: float) -> Dependence:
    """`by_level` has each leg's distribution, fitted without the leg's own day."""
    guess = _score_correlation(journeys, by_level)
    guess += (default - guess) * _DEFAULT_WORTH / (_DEFAULT_WORTH + len(journeys))
    surprise = ((_CORRELATIONS - guess) / _GUESS_DEVIATION) ** 2
    is_stretched = min(is_rush.sum(), (~is_rush).sum()) >= _JOURNEYS_FOR_A_STRETCH
    legs = Atoms.of_levels(by_level)
    tables = [legs.stretched(stretch).values for stretch in (_SIMULATED_STRETCHES if is_stretched else [1.0])]
    # By correlation, stretch and journey.
    ranks = np.array([_ranks(journeys, tables, correlation) for correlation in _SIMULATED_CORRELATIONS])
    likely = ranks[np.abs(_SIMULATED_CORRELATIONS - guess).argmin(), len(tables) // 2]
    scores, day = _rank_scores(likely), journeys.start_s // DAY_S

    def misses_of(rows: Flags | slice) -> Floats:
        misses = _misses(ranks[..., rows], scores[rows], day[rows])
        return _interpolated(misses, _CORRELATIONS, _SIMULATED_CORRELATIONS, axis=0)

    if not is_stretched:
        return Dependence(_expected(_CORRELATIONS, surprise + _surprise(misses_of(slice(None)))[:, 0]))

    def with_stretches(rows: Flags) -> Floats:
        misses = _interpolated(misses_of(rows), _STRETCHES, _SIMULATED_STRETCHES, axis=1)
        return np.asarray(_surprise(misses) + (np.log(_STRETCHES) / _STRETCH_DEVIATION) ** 2)

    quiet, rush = with_stretches(~is_rush), with_stretches(is_rush)
    correlation = _expected(_CORRELATIONS, surprise + quiet.min(axis=1) + rush.min(axis=1))
    row = np.abs(_CORRELATIONS - correlation).argmin()
    return Dependence(correlation, (_expected(_STRETCHES, quiet[row]), _expected(_STRETCHES, rush[row])))


def stretch_if_independent(journeys: Journeys, by_level: Floats) -> float:
    """Named regimes allow no correlation within one. Wider times then keep the promises of whole routes."""
    legs = Atoms.of_levels(by_level)
    ranks = _ranks(journeys, [legs.stretched(stretch).values for stretch in _SIMULATED_WIDE_STRETCHES], 0.0)
    misses = _misses(ranks, _rank_scores(ranks[len(ranks) // 2]), journeys.start_s // DAY_S)
    misses = _interpolated(misses, _WIDE_STRETCHES, _SIMULATED_WIDE_STRETCHES, axis=0)
    return _expected(_WIDE_STRETCHES, _surprise(misses) + (np.log(_WIDE_STRETCHES) / _WIDE_DEVIATION) ** 2)


def _rank_scores(ranks: Longs) -> Floats:
    return _normal_scores((ranks + 0.5) / (_DRAWS + 1))


def _misses(ranks: Longs, scores: Floats, day: Longs) -> Floats:
    """By simulation and promise: the share met less that wanted, in standard errors."""
    # Promises must hold a little more often on the fitted days, to leave room for how others will differ.
    wanted = ndtr(ndtri(PROMISES) * np.sqrt(1 + shared_variance(scores, day)))
    met = np.clip(PROMISES * (_DRAWS + 1) - ranks[..., None], 0, 1).mean(axis=-2)
    return np.asarray((met - wanted) / np.sqrt(PROMISES * (1 - PROMISES) / len(day)))


def _interpolated(values: Floats, wanted: Floats, known: Floats, axis: int) -> Floats:
    return np.apply_along_axis(lambda line: np.interp(wanted, known, line), axis, values)


def _surprise(misses: Floats) -> Floats:
    """The promises are judged on the same journeys, so together they count as one."""
    return np.asarray((misses**2).mean(axis=-1))


def _expected(values: Floats, surprise: Floats) -> float:
    """The posterior mean, in hundredths. The best value is erratic, as many fit nearly as well."""
    return round(float(values @ softmax(-surprise / 2)), 2)


def _score_correlation(journeys: Journeys, by_level: Floats) -> float:
    seconds = journeys.legs["seconds"][:, None]
    below, up_to = (LEVELS[(by_level < seconds * near).sum(axis=1)] for near in (0.999, 1.001))
    scores = _normal_scores((below + up_to) / 2)
    sums, squares = (np.add.reduceat(values, journeys.first[:-1]) for values in (scores, scores**2))
    legs = np.diff(journeys.first)
    return float(((sums**2 - squares) / (legs - 1)).sum() / legs.sum())


def _normal_scores(levels: Floats) -> Floats:
    scores = ndtri(levels.clip(0.005, 0.999))
    return np.asarray((scores - scores.mean()) / max(scores.std(), 0.5))


def _ranks(journeys: Journeys, tables: list[Floats], correlation: float) -> Longs:
    """For each table of the legs' times by level: how many simulated journeys beat each real one.

    The random numbers are the same whatever the correlation.
    """
    random, times = np.random.default_rng(0), [table.astype(np.float32) for table in tables]
    borders = np.r_[0.0, np.cumsum(derived_probabilities(correlation))]
    regime = np.searchsorted(borders, (np.arange(_DRAWS) + 0.5) / _DRAWS) - 1
    factor = ndtri(borders[regime] + np.diff(borders)[regime] * random.random((_PATTERNS, _DRAWS)))
    scores = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * random.standard_normal(factor.shape)
    patterns = np.searchsorted(LEVELS[1:-1], ndtr(scores))
    real_s, ranks = journeys.seconds[:, None] - _TIE_S, np.empty((len(tables), len(journeys)), np.int64)
    for begin in range(0, len(journeys), _JOURNEYS_AT_ONCE):
        rows = slice(begin, begin + _JOURNEYS_AT_ONCE)
        first = journeys.first[begin : rows.stop + 1]
        legs = np.arange(first[0], first[-1])
        drawn = patterns[legs % _PATTERNS] + legs[:, None] * (len(LEVELS) - 1)
        for rank, table in zip(ranks, times, strict=True):
            rank[rows] = (np.add.reduceat(table.take(drawn), first[:-1] - first[0]) < real_s[rows]).sum(
                axis=1
            )
    return ranks
