"""How much slower than a network expects its roads are: a regression on stretches that were driven.

A stretch's mean is the sum of its edges', its turns' and what it loses at rest. Each of those is its earlier
value times the exponential of some effects, which have normal priors. The likelihood is Poisson's, whose
gradient shares each stretch's time among its parts in proportion to their means. It keeps totals right,
even where pings fix the time and it is the distance that varies. Fisher scoring finds the posterior mode,
with conjugate gradients for each step.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import LinearOperator, cg

from planner.arrays import Flags, Floats, Longs, Singles
from planner.cancel import stop_if_cancelled
from planner.fitting.learning.curves import GROUP_CURVES, HOUR_OF_SLOT, HOURS, NETWORK_CURVES
from planner.fitting.learning.likeness import Grouping, Likeness
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.stretches import Stretches
from planner.network.learned import SLOT_S

_SPELL_S, _SPELL_DEVIATION = 4 * 3600, 0.04  # weather and events, which must not pass for a weekly pattern
_DELAY_DEVIATION, _REGIME_DEVIATION = 0.7, 0.3
_LEAST_S = 0.01
_STEPS, _ITERATIONS = (3, 1, 3), 15
_HALVINGS = 8
_CURVES = GROUP_CURVES.astype(np.float32)


class Prior(NamedTuple):
    """What is expected before the stretches are seen."""

    means: WeeklyMeans
    is_free: Flags  # by edge; the others' times stay as they are
    turn_kind: Longs
    turn_s: Floats
    leg_s: float


@dataclass(frozen=True)
class Slowdown:
    """Logarithms of factors on the prior's times."""

    by_edge: Singles  # columns: the level, then the weight of each of `GROUP_CURVES`
    by_slot: Floats
    by_regime: Floats  # of those that are named
    by_turn_kind: Floats
    of_leg: float

    def at(self, edge: Longs, slot: Longs) -> Floats:
        effects = self.by_edge[edge]
        hourly = (effects[:, 1:] * _CURVES.T[HOUR_OF_SLOT[slot]]).sum(axis=1)
        return np.asarray(effects[:, 0] + hourly + self.by_slot[slot])

    def by_week(self, edges: Longs) -> Singles:
        """By edge and half-hour."""
        return np.asarray(_by_hour(self.by_edge[edges])[:, HOUR_OF_SLOT] + self.by_slot, np.float32)


def regress(stretches: Stretches, prior: Prior, alike: Likeness) -> Slowdown:
    """A stretch whose time is NaN stands for earlier evidence, and took just what the prior expects."""
    problem = _Problem(stretches, prior, [*alike.kinds, *alike.areas, *alike.details])
    effects = np.zeros(problem.size, np.float32)
    # Coarse groups go first. What they explain is then theirs, and so reaches the roads without data.
    stages = np.cumsum([len(alike.kinds), len(alike.areas), len(alike.details)])
    for groupings, steps in zip(stages, _STEPS, strict=True):
        for _ in range(steps):
            effects = problem.improved(effects, problem.grouping < groupings)
    return problem.slowdown(effects)


def _by_hour(by_edge: Singles) -> Singles:
    return by_edge[:, :1] + by_edge[:, 1:] @ _CURVES


class _State(NamedTuple):
    factors: Singles  # by edge and hour
    shared: Singles  # by stretch: the whole network's factor
    moving_s: Singles
    delay_factors: Singles
    mean_s: Singles
    cost: float


class _Problem:
    """Effects are in units of their prior deviations: levels, hourly ones, the network's, then delays."""

    def __init__(self, stretches: Stretches, prior: Prior, groupings: list[Grouping]) -> None:
        driven, slot = stretches.edges, prior.means.slot(stretches.clock_s)
        is_seen = prior.is_free & (np.bincount(driven.indices, minlength=len(prior.is_free)) > 0)
        seen = np.flatnonzero(is_seen)
        slot_of_part = np.repeat(slot.astype(np.int32), np.diff(driven.indptr))
        expected_s = driven.data * prior.means.at(driven.indices, slot_of_part)
        regime_factors = prior.means.regime_factors.astype(np.float32)
        expected_s *= np.repeat(regime_factors[stretches.regime], np.diff(driven.indptr))
        is_free = is_seen[driven.indices]
        self._fixed_s = np.add.reduceat(expected_s * ~is_free, driven.indptr[:-1]) + np.float32(_LEAST_S)
        cell = (np.cumsum(is_seen, dtype=np.int32) - 1).clip(0)[driven.indices] * HOURS
        cell += HOUR_OF_SLOT.astype(np.int8)[slot_of_part]
        self._cells = csr_array((expected_s * is_free, cell, driven.indptr), (len(slot), len(seen) * HOURS))

        self._all_levels, of_level = _members(groupings, [g.deviation for g in groupings], seen)
        self._all_hourly, of_hourly = _members(groupings, [g.hourly_deviation for g in groupings], seen)
        self._levels, self._hourly = self._all_levels[seen], self._all_hourly[seen]

        self._regimes = len(regime_factors) - 1
        cases = stretches.clock_s // SLOT_S * len(regime_factors) + stretches.regime
        cases, self._time = np.unique(cases, return_inverse=True)
        times, regime = np.divmod(cases, len(regime_factors))
        regimes = _one_each(regime, np.full(len(times), _REGIME_DEVIATION), len(regime_factors))[:, 1:]
        self._spell = np.unique(times * SLOT_S // _SPELL_S, return_inverse=True)[1]
        spells = _one_each(self._spell, np.full(len(times), _SPELL_DEVIATION), self._spell.max() + 1)
        self._slot = prior.means.slot(times * SLOT_S)
        weekly = csr_array(NETWORK_CURVES.T)[self._slot]
        self._by_time = hstack([weekly, regimes, spells], format="csr", dtype=np.float32)

        kinds = _one_each(prior.turn_kind, prior.turn_s, prior.turn_kind.max(initial=-1) + 1)
        legs = csr_array(prior.leg_s * stretches.rests[:, None])
        self._delays = hstack([stretches.turns @ kinds, legs], format="csr", dtype=np.float32)

        sizes = [len(of_level), len(of_hourly) * len(_CURVES), self._by_time.shape[1], self._delays.shape[1]]
        self.size, self._borders = sum(sizes), np.cumsum(sizes[:-1])
        self.grouping = np.r_[of_level, np.repeat(of_hourly, len(_CURVES)), np.zeros(sum(sizes[2:]), int)]
        self._weight = stretches.weight.astype(np.float32)
        expected_s = self._cells.sum(axis=1) + self._delays.sum(axis=1) + self._fixed_s
        self._seconds = np.where(np.isnan(stretches.seconds), expected_s, stretches.seconds).astype(
            np.float32
        )

    def slowdown(self, effects: Singles) -> Slowdown:
        levels, hourly, shared, delays = self._split(effects)
        by_edge = np.column_stack([self._all_levels @ levels, self._all_hourly @ hourly])
        weekly, regimes, spells = np.split(shared, len(NETWORK_CURVES) + np.array([0, self._regimes]))
        by_slot = weekly @ NETWORK_CURVES + self._usual_spells(spells)[HOUR_OF_SLOT]
        return Slowdown(
            by_edge,
            by_slot,
            _REGIME_DEVIATION * regimes.astype(np.float64),
            _DELAY_DEVIATION * delays[:-1].astype(np.float64),
            _DELAY_DEVIATION * float(delays[-1]),
        )

    def _usual_spells(self, spells: Singles) -> Floats:
        """By hour. What the spells of all days have in common is part of the weekly pattern after all."""
        hour, evidence = HOUR_OF_SLOT[self._slot], np.bincount(self._time, self._weight * self._seconds)
        total = np.bincount(hour, evidence * _SPELL_DEVIATION * spells[self._spell], HOURS)
        return np.asarray(total / np.maximum(np.bincount(hour, evidence, HOURS), 1e-9))

    def improved(self, effects: Singles, is_open: Flags) -> Singles:
        """One step of Fisher scoring in the effects that are open."""
        stop_if_cancelled()
        state = self._state(effects)
        information = self._weight / state.mean_s
        gradient = is_open * (self._back(state, information * (self._seconds - state.mean_s)) - effects)
        scale = 1 / (1 + self._diagonal(state, information))

        def curvature(change: Singles) -> Singles:
            return is_open * self._back(state, information * self._forward(state, change)) + change

        shape = (self.size, self.size)
        step, _ = cg(
            LinearOperator(shape, curvature, dtype=np.float32),
            gradient,
            maxiter=_ITERATIONS,
            M=LinearOperator(shape, lambda residual: scale * residual, dtype=np.float32),
        )
        for _ in range(_HALVINGS):
            if self._state(effects + step).cost < state.cost:
                return np.asarray(effects + step)
            step /= 2
        return effects

    def _split(self, effects: Singles) -> tuple[Singles, Singles, Singles, Singles]:
        levels, hourly, shared, delays = np.split(effects, self._borders)
        return levels, hourly.reshape(-1, len(_CURVES)), shared, delays

    def _logarithms(self, effects: Singles) -> tuple[Singles, Singles, Singles]:
        levels, hourly, shared, delays = self._split(effects)
        by_hour = _by_hour(np.column_stack([self._levels @ levels, self._hourly @ hourly]))
        return by_hour.ravel(), (self._by_time @ shared)[self._time], _DELAY_DEVIATION * delays

    def _state(self, effects: Singles) -> _State:
        factors, shared, delays = (
            np.exp(logarithms.clip(-20, 20)) for logarithms in self._logarithms(effects)
        )
        moving_s = shared * (self._cells @ factors)
        mean_s = moving_s + self._delays @ delays + self._fixed_s
        misfit = self._weight * (
            mean_s - self._seconds - self._seconds * np.log(mean_s / (self._seconds + 1))
        )
        cost = misfit.sum(dtype=np.float64) + (effects**2).sum(dtype=np.float64) / 2
        return _State(factors, shared, moving_s, delays, mean_s, float(cost))

    def _forward(self, state: _State, change: Singles) -> Singles:
        """The Jacobian of the stretches' means, times a change in the effects."""
        by_cell, shared, delays = self._logarithms(change)
        moving_s = state.shared * (self._cells @ (state.factors * by_cell)) + state.moving_s * shared
        return np.asarray(moving_s + self._delays @ (state.delay_factors * delays))

    def _back(self, state: _State, by_stretch: Singles) -> Singles:
        """The Jacobian's transpose, times a value for each stretch."""
        by_hour = (state.factors * (self._cells.T @ (state.shared * by_stretch))).reshape(-1, HOURS)
        parts = (
            self._levels.T @ by_hour.sum(axis=1),
            (self._hourly.T @ (by_hour @ _CURVES.T)).ravel(),
            self._by_time.T @ np.bincount(self._time, state.moving_s * by_stretch),
            _DELAY_DEVIATION * state.delay_factors * (self._delays.T @ by_stretch),
        )
        return np.concatenate(parts, dtype=np.float32)

    def _diagonal(self, state: _State, information: Singles) -> Singles:
        """Of the Fisher information, as if each stretch lay within one group. That is near enough."""
        by_stretch = information * state.moving_s
        by_hour = (state.factors * (self._cells.T @ (state.shared * by_stretch))).reshape(-1, HOURS)
        parts = (
            self._levels.power(2).T @ by_hour.sum(axis=1),
            (self._hourly.power(2).T @ (by_hour @ _CURVES.T**2)).ravel(),
            self._by_time.power(2).T @ np.bincount(self._time, state.moving_s * by_stretch),
            (_DELAY_DEVIATION * state.delay_factors) ** 2 * (self._delays.power(2).T @ information),
        )
        return np.concatenate(parts, dtype=np.float32)


def _one_each(column: Longs, values: Floats, width: int) -> csr_array:
    first = np.arange(len(column) + 1, dtype=np.int32)
    return csr_array((values.astype(np.float32), column.astype(np.int32), first), (len(column), width))


def _members(groupings: list[Grouping], deviations: list[float], seen: Longs) -> tuple[csr_array, Longs]:
    """A column for each group with a seen edge, with the deviation in its members' rows; and its grouping."""
    blocks = []
    for (group, _, _), deviation in zip(groupings, deviations, strict=True):
        known = np.unique(group[seen][(group[seen] >= 0) & (deviation > 0)])
        rows = np.flatnonzero(np.isin(group, known))
        places = (rows, np.searchsorted(known, group[rows]))
        blocks.append(
            csr_array((np.full(len(rows), deviation, np.float32), places), (len(group), len(known)))
        )
    return hstack(blocks, format="csr"), np.repeat(np.arange(len(blocks)), [b.shape[1] for b in blocks])
