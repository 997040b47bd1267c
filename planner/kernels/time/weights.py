"""Additive weights that give Chernoff bounds (Chernoff 1952) on a route's chance of being quick.

For θ > 0 the weight −ln E[exp(−θX)] / θ adds along a route, and a total of h gives
P(time ≤ x) ≤ exp(θ(x − h)). No one θ suits every trip, so weights are kept for each of `THETAS`, in each
regime. At θ → 0 the weight is the mean, and at θ → ∞ the least possible time.
"""

import math
from typing import Any

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Records, Singles
from planner.distributions import Kind
from planner.kernels.runtime.jit import brief_kernel, inlined, kernel, single
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.runtime.simd import broadcast, load, maximum, minimum, rotated, store
from planner.kernels.time.crossing import (
    atoms_of,
    period_at,
    temporary_atoms,
    timetable_arrival_s,
    variant_of,
)
from planner.kernels.time.live import is_live, shift_of, stretch_at, weekly_profile
from planner.kernels.time.tables import Traffic

# Per step. They lie closest where a city trip's spread of ten or twenty steps needs them.
THETAS = np.array([0.0, 1 / 640, 1 / 144, 1 / 40, 1 / 15, 1 / 7, 2 / 5, np.inf])
THETA_COUNT = len(THETAS)
MEAN_WEIGHT, LEAST_WEIGHT = 0, THETA_COUNT - 1  # positions in `THETAS`
# A delay's whole steps weigh 1 each. Its fraction is a chance of one more step, and weighs at least this
# multiple of itself: (1 − exp(−θ)) / θ.
FRACTION_WEIGHTS = np.r_[1.0, -np.expm1(-THETAS[1:]) / THETAS[1:]].astype(np.float32)
_SPLIT_COSTS = (THETAS / 8).astype(np.float32)
# The chord from each θ to the next finite one: its length as a multiple of θ, and how much the weights at its
# two ends add to its slope. The mean scales exactly, so its chord has no end.
_GAPS = THETAS[2:LEAST_WEIGHT] / THETAS[1 : LEAST_WEIGHT - 1] - 1
_CHORD_LENGTHS, _OWN_SLOPES, _NEXT_SLOPES = (
    np.r_[of_mean, own, 0, 0].astype(np.float32)
    for of_mean, own in ((np.inf, _GAPS), (1, -1 / _GAPS), (0, 1 + 1 / _GAPS))
)
# Added to a ratio's two terms, so that 0 / 0 is large. Neither changes a weight that is not 0.
_TINY, _TINIER = 1e-24, 1e-30


@kernel
def least_weights(
    traffic: Traffic, traversals: Records, spans_s: Longs, known: Singles, out: Singles
) -> bool:
    """Fill `out[i]` for an arc entered within each regime's span. Say whether no period ends in one."""
    periods = 0
    for i, traversal in enumerate(traversals):
        for regime, span_s in enumerate(spans_s):
            periods += weigh_span(traffic, traversal, regime, (0, span_s), known, out[i, regime])
    return periods == len(traversals) * len(spans_s)


@inlined
def weigh_span(
    traffic: Traffic, traversal: np.record, regime: int, span_s: tuple[int, int], known: Singles, out: Singles
) -> int:
    """Fill `out`, by θ, with the least weights for entries in `[since, until)`. Count the periods met.

    `known` remembers the weights of whole edges, by variant. A mean of 0 there means not known yet.
    """
    share, pmfs, (elapsed_s, end_s) = traversal.share, traffic.pmfs, span_s
    least, periods = _each(np.inf), 0
    while elapsed_s < end_s:
        period = period_at(traffic, weekly_profile(traffic, traversal.profile), regime, elapsed_s)
        distribution, until_s, weights = period.distribution, period.until_s, out
        if share == 0.0:  # rounding noise in place of zeros would spoil the ratios between regimes
            weights[:] = 0.0
        elif traffic.distributions.kind[distribution] == Kind.TIMETABLE:
            earliest = traffic.distributions.first_point[distribution]
            wait_s = timetable_arrival_s(traffic, period, earliest) - min(until_s, end_s)
            weights[:] = max(0, math.floor(share * wait_s / traffic.step_s))
        elif share != 1.0:
            weigh_atoms(pmfs.steps, pmfs.masses, atoms_of(traffic, distribution, regime, share), weights)
        else:
            weights = known[variant_of(traffic, distribution, regime)]
            if weights[MEAN_WEIGHT] == 0.0:  # most edges are weighed but never driven, so no PMF is kept
                weigh_atoms(
                    pmfs.steps, pmfs.masses, temporary_atoms(traffic, distribution, regime, share), weights
                )
        own = _by_theta(weights)
        if share and is_live(traffic, traversal.profile):
            stretch = stretch_at(traffic, traversal.profile, elapsed_s)
            shift, until_s = shift_of(traffic, stretch, distribution, share), min(until_s, stretch.until_s)
            if shift or stretch.scale != 1.0:
                own = _stretched(own, weights[LEAST_WEIGHT], stretch.scale, shift)
        least, periods, elapsed_s = minimum(least, own), periods + 1, until_s
    store(out, 0, least + delay_weights(traversal.delay))
    return periods


@inlined
def _stretched(weights: Any, least: float, scale: float, shift: float) -> Any:
    """From a vector of X's weights, lower bounds on those of `scale × X + shift` split between two steps.

    At θ, the weight of `scale × X` is `scale` times that of X at `scale × θ`. Weights fall as θ rises, and θ
    times the weight is concave, so a chord to the next θ lies below it. The split costs at most θ / 8, by
    Hoeffding's lemma, and at most what it would if the whole time were a fraction of a step.
    """
    growth = _each(max(scale - 1.0, 0.0))
    along_chord = minimum(growth, _by_theta(_CHORD_LENGTHS))
    slope = weights * _by_theta(_OWN_SLOPES) + rotated(weights) * _by_theta(_NEXT_SLOPES)
    scaled = _each(min(scale, 1.0)) * weights + along_chord * slope + (growth - along_chord) * _each(least)
    moved = _each(ROUND_DOWN) * scaled + _each(min(ROUND_DOWN * shift, shift))
    split = maximum(moved - _by_theta(_SPLIT_COSTS), moved * _by_theta(FRACTION_WEIGHTS))
    return maximum(split, _each(max(math.floor(scale * least + shift), 0)))


@inlined
def _each(number: float) -> Any:
    return broadcast(single(number), THETA_COUNT)


@inlined
def _by_theta(table: Singles) -> Any:
    return load(table, 0, THETA_COUNT)


@inlined
def delay_weights(delay: float) -> Any:
    """A vector by θ."""
    whole = math.floor(delay)
    return _each(ROUND_DOWN * whole) + _each(ROUND_DOWN * (delay - whole)) * _by_theta(FRACTION_WEIGHTS)


@brief_kernel
def weigh_atoms(steps: Ints, masses: Floats, atoms: tuple[int, int], out: Singles) -> None:
    """The mean is written last, since other threads take it as the sign that all are known."""
    begin, end = atoms
    least = steps[begin]
    out[LEAST_WEIGHT] = least
    for k in range(LEAST_WEIGHT - 1, -1, -1):
        theta, total = THETAS[k], 0.0
        for atom in range(begin, end):
            excess = steps[atom] - least
            total += masses[atom] * (math.exp(-theta * excess) if theta else excess)
        out[k] = ROUND_DOWN * (least + (max(0.0, -math.log(total) / theta) if theta else total))


@brief_kernel
def add_weights(weights: Singles, traversals: Records, totals: Singles) -> None:
    """Add to `totals` a path's weights, from those of its whole edges. Parts are only estimated."""
    for i, traversal in enumerate(traversals):
        share, delay = _each(traversal.share), delay_weights(traversal.delay)
        for at in range(0, totals.size, THETA_COUNT):
            own = load(weights, i * totals.size + at, THETA_COUNT)
            store(totals, at, load(totals, at, THETA_COUNT) + share * own + delay)


@kernel
def lower_weights(table: Singles, profiles: Ints, regimes: Longs, counts: Flags, weights: Singles) -> None:
    """Lower `weights[i, row]` to `table[profiles[i], regimes[row]]`, in the regimes for which it `counts`."""
    for i, profile in enumerate(profiles):
        for row, regime in enumerate(regimes):
            if counts[regime]:
                at = (i * len(regimes) + row) * THETA_COUNT
                own = load(table, (max(profile, 0) * table.shape[1] + regime) * THETA_COUNT, THETA_COUNT)
                store(weights, at, minimum(load(weights, at, THETA_COUNT), own))


@brief_kernel
def lower_ratios(weights: Singles, ratios: Singles) -> None:
    """Lower `ratios[b, r, k]` until no weight in regime r is below that multiple of regime b's."""
    regimes = weights.shape[1]
    for first in range(0, weights.size, regimes * THETA_COUNT):
        for base in range(regimes):
            divisor = load(weights, first + base * THETA_COUNT, THETA_COUNT) + _each(_TINIER)
            for regime in range(regimes):
                own = load(weights, first + regime * THETA_COUNT, THETA_COUNT) + _each(_TINY)
                at = (base * regimes + regime) * THETA_COUNT
                store(ratios, at, minimum(load(ratios, at, THETA_COUNT), own / divisor))
