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
from planner.kernels.runtime.jit import brief_kernel, inlined, kernel, single
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.runtime.simd import broadcast, load, minimum, store
from planner.kernels.time.crossing import (
    atoms_of,
    period_at,
    temporary_atoms,
    timetable_arrival_s,
    variant_of,
)
from planner.kernels.time.tables import Traffic

# Per step. They lie closest where a city trip's spread of ten or twenty steps needs them.
THETAS = np.array([0.0, 1 / 640, 1 / 144, 1 / 40, 1 / 15, 1 / 7, 2 / 5, np.inf])
THETA_COUNT = len(THETAS)
MEAN_WEIGHT, LEAST_WEIGHT = 0, THETA_COUNT - 1  # positions in `THETAS`
# A delay's whole steps weigh 1 each. Its fraction is a chance of one more step, and weighs at least this
# multiple of itself: (1 − exp(−θ)) / θ.
FRACTION_WEIGHTS = np.r_[1.0, -np.expm1(-THETAS[1:]) / THETAS[1:]].astype(np.float32)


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
        period = period_at(traffic, traversal.profile, regime, elapsed_s)
        distribution, elapsed_s, weights = period.distribution, period.until_s, out
        if share == 0.0:  # rounding noise in place of zeros would spoil the ratios between regimes
            weights[:] = 0.0
        elif traffic.distributions.kind[distribution] == Kind.TIMETABLE:
            earliest = traffic.distributions.first_point[distribution]
            wait_s = timetable_arrival_s(traffic, period, earliest) - min(elapsed_s, end_s)
            weights[:] = max(0, math.floor(share * wait_s / traffic.step_s))
        elif share != 1.0:
            weigh_atoms(pmfs.steps, pmfs.masses, atoms_of(traffic, distribution, regime, share), weights)
        else:
            weights = known[variant_of(traffic, distribution, regime)]
            if weights[MEAN_WEIGHT] == 0.0:  # most edges are weighed but never driven, so no PMF is kept
                weigh_atoms(
                    pmfs.steps, pmfs.masses, temporary_atoms(traffic, distribution, regime, share), weights
                )
        least, periods = minimum(least, load(weights, 0, THETA_COUNT)), periods + 1
    store(out, 0, least + delay_weights(traversal.delay))
    return periods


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
