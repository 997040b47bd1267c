"""Additive weights that give Chernoff bounds (Chernoff 1952) on a route's chance of being quick.

For θ > 0 the weight −ln E[exp(−θX)] / θ adds along a route, and a total of h gives
P(time ≤ x) ≤ exp(θ(x − h)). No one θ suits every trip, so weights are kept for each of `THETAS`, in each
regime. At θ → 0 the weight is the mean, and at θ → ∞ the least possible time.
"""

import math
from typing import Any

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.distributions import Kind
from planner.kernels.runtime.jit import brief_kernel, helper, inlined, kernel, single
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.runtime.simd import broadcast, load, minimum, store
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
_NEXT_THETA = THETAS[2:LEAST_WEIGHT] / THETAS[1 : LEAST_WEIGHT - 1]  # as a multiple, for each that has one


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
    least, periods = broadcast(single(np.inf), THETA_COUNT), 0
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
        if share and is_live(traffic, traversal.profile):
            stretch = stretch_at(traffic, traversal.profile, elapsed_s)
            store(out, 0, load(weights, 0, THETA_COUNT))
            shift = shift_of(traffic, stretch, distribution, share)
            _stretch_weights(out, stretch.scale, shift)
            until_s, weights = min(until_s, stretch.until_s), out
        least, periods, elapsed_s = minimum(least, load(weights, 0, THETA_COUNT)), periods + 1, until_s
    store(out, 0, least + delay_weights(traversal.delay))
    return periods


@helper
def _stretch_weights(weights: Singles, scale: float, shift: float) -> None:
    """Turn the weights of X into lower bounds on those of `scale × X + shift`, split between two steps.

    At θ, the weight of `scale × X` is `scale` times that of X at `scale × θ`. Weights fall as θ rises, and θ
    times the weight is concave, so a chord to the next θ lies below it. The split costs at most θ / 8, by
    Hoeffding's lemma, and at most what it would if the whole time were a fraction of a step.
    """
    if scale == 1.0 and not shift:
        return
    least = weights[LEAST_WEIGHT]
    floor = max(math.floor(scale * least + shift), 0)
    for k in range(LEAST_WEIGHT):
        scaled = scale * weights[k]
        if scale > 1.0 and k != MEAN_WEIGHT:
            scaled, reached = weights[k], 1.0
            if k < LEAST_WEIGHT - 1:
                reached = min(scale, _NEXT_THETA[k - 1])
                along = (reached - 1) / (_NEXT_THETA[k - 1] - 1)
                scaled += along * (_NEXT_THETA[k - 1] * weights[k + 1] - weights[k])
            scaled += (scale - reached) * least
        scaled += shift
        weights[k] = ROUND_DOWN * max(scaled - THETAS[k] / 8, scaled * FRACTION_WEIGHTS[k], floor)
    weights[LEAST_WEIGHT] = floor


@inlined
def delay_weights(delay: float) -> Any:
    """A vector by θ."""
    whole = math.floor(delay)
    fraction = broadcast(single(ROUND_DOWN * (delay - whole)), THETA_COUNT)
    return broadcast(single(ROUND_DOWN * whole), THETA_COUNT) + fraction * load(
        FRACTION_WEIGHTS, 0, THETA_COUNT
    )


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
    """Add a path's weights to `totals`, by regime and θ. For part of an edge they are only estimated."""
    for traversal in traversals:
        share, delay = broadcast(single(traversal.share), THETA_COUNT), delay_weights(traversal.delay)
        for at in range(0, totals.size, THETA_COUNT):
            own = load(weights, traversal.profile * totals.size + at, THETA_COUNT)
            store(totals, at, load(totals, at, THETA_COUNT) + share * own + delay)


@brief_kernel
def lower_ratios(weights: Singles, ratios: Singles) -> None:
    """Lower `ratios[b, r, k]` until no weight in regime r is below that multiple of regime b's."""
    for row in range(len(weights)):
        for base in range(weights.shape[1]):
            for regime in range(weights.shape[1]):
                for k in range(THETA_COUNT):
                    ratio = weights[row, regime, k] / weights[row, base, k]
                    if ratio < ratios[base, regime, k]:  # false for 0 / 0
                        ratios[base, regime, k] = ratio
