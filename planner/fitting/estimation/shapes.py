"""A period's distribution: its own readings, mixed with how readings stray on similar roads.

That borrowed shape is made of the errors in foretelling each day from the other days, at a like speed
and from a like amount of evidence. So it is wider wherever less is known.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import ndtri

from planner.arrays import Flags, Floats, Longs
from planner.fitting.estimation.atoms import LEVELS, Atoms
from planner.fitting.estimation.periods import Estimate, Periods, Shrinkage, Tally, pooled

_SHRINKAGES: list[Shrinkage] = list(
    product((1.0, 0.3, 3.0, 10.0, 30.0), (3.0, 1.0, 0.3, 10.0, 30.0), (3.0, 1.0, 0.3, 10.0, 30.0))
)
# A wait at a signal is many times a short road's time and a fraction of a long one's.
_DURATION_BORDERS_S = np.array([3, 6, 12, 25, 50, 100, 200])
_EVIDENCE_BORDERS = np.array([1e-3, 0.8, 2.5, 8.0, 20.0])
_SPEED_BORDERS_KPH = np.array([22, 35, 50, 75])
_CLASSES = tuple(len(borders) + 1 for borders in (_DURATION_BORDERS_S, _EVIDENCE_BORDERS, _SPEED_BORDERS_KPH))
_SHAPES = int(np.prod(_CLASSES))
_UNSEEN_DEVIATION = 0.3  # of a level that rests on no evidence
_FALLBACK_WEIGHT = 5.0
_BORROWED_WEIGHT = 3.0
_FURTHEST_STRAY = 4.0
_STANDARD_ERRORS = 1.5
_RUNG = 0.03  # periods without readings of their own share distributions, on a ladder of this step
_LEAST_OWN_ROWS = 6
_MAX_OWN_DISTRIBUTIONS = 200_000


@dataclass(frozen=True)
class Shapes:
    shrinkage: Shrinkage
    ratios: Atoms  # of a reading to its period's typical time
    length_m: Floats
    least_own_rows: int

    @classmethod
    def learn(cls, sample: Periods, length_m: Floats, row_count: int) -> Self:
        expected, found, tallies = sample.other_days()

        def error(shrinkage: Shrinkage) -> float:
            some = slice(None, None, len(found) // 50_000 + 1)
            level = pooled(
                expected[some], [Tally(t.weight[some], t.total[some]) for t in tallies], shrinkage
            ).level
            return round(float(np.mean((found[some] - level) ** 2)), 7)

        shrinkage = min(_SHRINKAGES, key=error)
        foretold, visit = pooled(expected, tallies, shrinkage), sample.visit_of_reading
        shape = _shape_numbers(foretold, length_m[sample.edge[sample.of_visit]])[visit]
        strays = _ratios(sample.seconds, foretold.level[visit])
        fallback = _fallback_shapes(sample, shrinkage)
        ratios = Atoms.grouped(
            np.r_[shape, fallback.owner],
            np.r_[strays, fallback.values],
            np.r_[sample.reading_weight, _FALLBACK_WEIGHT * fallback.masses],
        )
        return cls(shrinkage, ratios, length_m, max(_LEAST_OWN_ROWS, row_count // _MAX_OWN_DISTRIBUTIONS))

    def distributions(self, periods: Periods, wanted: Longs, is_used: Flags) -> tuple[Atoms, Longs]:
        """Distributions from the visits that are used, and which each of the `wanted` periods has."""
        level, evidence = (values[wanted] for values in periods.estimate(self.shrinkage, is_used))
        shape = _shape_numbers(Estimate(level, evidence), self.length_m[periods.edge[wanted]])
        is_read = is_used[periods.visit_of_reading]
        rows = np.bincount(periods.of_reading[is_read], minlength=len(periods.edge))
        has_own = rows[wanted] >= self.least_own_rows
        rung = np.rint(level / _RUNG).astype(np.int64)
        key = np.where(has_own, (1 << 40) + wanted, rung * _SHAPES + shape)
        _, example, number = np.unique(key, return_index=True, return_inverse=True)
        borrowed = self.ratios.take(shape[example]).scaled(
            np.exp(np.where(has_own, level, rung * _RUNG)[example])
        )

        owner_of_period = np.full(len(periods.edge), -1)
        owner_of_period[wanted[has_own]] = number[has_own]
        owner = owner_of_period[periods.of_reading]
        own = np.flatnonzero(is_read & (owner >= 0))
        seconds = _drawn_towards(
            level[example], owner[own], periods.seconds[own], periods.reading_weight[own]
        )
        atoms = Atoms.grouped(
            np.r_[owner[own], borrowed.owner],
            np.r_[seconds, borrowed.values],
            np.r_[periods.reading_weight[own], _BORROWED_WEIGHT * borrowed.masses],
        )
        return atoms, number


def _drawn_towards(level: Floats, owner: Longs, seconds: Floats, weights: Floats) -> Floats:
    """Move each period's readings to its pooled level, or a search would seek out the lucky periods.

    They move no further than chance can explain, so a real jam stays (Efron and Morris, 1972).
    """
    apart, total = np.log(seconds) - level[owner], np.bincount(owner, weights)[owner]
    mean, square = (np.bincount(owner, weights * values)[owner] / total for values in (apart, apart**2))
    by_chance = _STANDARD_ERRORS * np.sqrt(np.maximum(square - mean**2, 0) / total)
    return np.asarray(seconds * np.exp(-np.clip(mean, -by_chance, by_chance)))


def _ratios(seconds: Floats, level: Floats) -> Floats:
    return np.exp(np.clip(np.log(seconds) - level, -_FURTHEST_STRAY, _FURTHEST_STRAY))


def _shape_numbers(estimate: Estimate, length_m: Floats) -> Longs:
    seconds = np.exp(estimate.level)
    classes = (
        np.searchsorted(_DURATION_BORDERS_S, seconds),
        np.searchsorted(_EVIDENCE_BORDERS, estimate.evidence),
        np.searchsorted(_SPEED_BORDERS_KPH, 3.6 * length_m / seconds),
    )
    return np.asarray(np.ravel_multi_index(classes, _CLASSES))


def _fallback_shapes(sample: Periods, shrinkage: Shrinkage) -> Atoms:
    """For want of other days: the scatter on roads that take as long, blurred by how unsure a level is."""
    level = sample.estimate(shrinkage, np.ones(len(sample.of_visit), np.bool_)).level[sample.of_reading]
    seen, number = np.unique(np.searchsorted(_DURATION_BORDERS_S, np.exp(level)), return_inverse=True)
    duration, evidence, _ = np.unravel_index(np.arange(_SHAPES), _CLASSES)
    nearest = np.abs(duration[:, None] - seen).argmin(axis=1)
    scatter = Atoms.grouped(number, _ratios(sample.seconds, level), sample.reading_weight).take(nearest)
    deviation = _UNSEEN_DEVIATION / np.sqrt(1 + np.r_[0, _EVIDENCE_BORDERS])[evidence[scatter.owner]]
    blur = np.exp(np.outer(deviation, ndtri((LEVELS[1:] + LEVELS[:-1]) / 2)))
    values, masses = scatter.values[:, None] * blur, np.outer(scatter.masses, np.diff(LEVELS))
    return Atoms.grouped(np.repeat(scatter.owner, blur.shape[1]), values.ravel(), masses.ravel())
