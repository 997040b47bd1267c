"""Additive edge weights that bound a route's chance of being quick.

For θ > 0 the weight −ln E[exp(−θX)] / θ adds along a route, and a total of h gives
P(time ≤ x) ≤ exp(θ(x − h)). No one θ suits every trip, so each regime has a lane for each of several.
The first lane is the mean (θ → 0) and the last the least time (θ → ∞).
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Singles
from planner.distributions import MAX_REGIMES, Kind
from planner.kernels.runtime.jit import brief_kernel, helper, inlined, kernel, single
from planner.kernels.runtime.simd import broadcast, load, minimum, store
from planner.kernels.time.crossing import passing_taps, period_at, taps_of, timetable_arrival_s, variant_of
from planner.kernels.time.tables import Taps, Traffic

# Per step. They lie closest where a city trip's spread of ten or twenty steps needs them.
THETAS = np.array([0.0, 1 / 640, 1 / 144, 1 / 40, 1 / 15, 1 / 7, 2 / 5, np.inf])
LANES = len(THETAS)
MEAN_LANE, LEAST_LANE = 0, LANES - 1
# Sums of single-precision weights must not round up past the truth.
ROUND_DOWN = 1 - 2e-5


class Goal(NamedTuple):
    """An arrival at step t is worth `top` until `deadline`, then `horizon − t` while that is positive.

    A chance of being on time has `top` 1 and its horizon at the deadline. In each regime, the horizon and
    `top` are lower by its `cut`, which spares work where nearly all arrivals are early.
    """

    deadline: int
    top: float
    horizon: int
    cut: Longs = np.zeros(MAX_REGIMES, np.int64)


class Scale(NamedTuple):
    """In one lane, a route x long in some base regime is at least `offsets + ratios × x` long in each."""

    lane: int
    ratios: Singles
    offsets: Floats


@kernel
def least_weights(
    traffic: Traffic, profiles: Ints, shares: Floats, spans_s: Longs, known: Singles, weights: Singles
) -> bool:
    """Fill `weights[i]` for a leg entered within each regime's span. Say whether no period ends in one."""
    periods = 0
    for i, profile in enumerate(profiles):
        for regime, span_s in enumerate(spans_s):
            periods += weigh_span(traffic, profile, regime, shares[i], (0, span_s), known, weights[i, regime])
    return periods == len(profiles) * len(spans_s)


@inlined
def weigh_span(
    traffic: Traffic,
    profile: int,
    regime: int,
    share: float,
    span_s: tuple[int, int],
    known: Singles,
    lanes: Singles,
) -> int:
    """Fill `lanes` with their least for a leg entered in `[since, until)`, and count the periods met.

    `known` remembers each variant's lanes; its last row is scratch, and a mean of 0 means not known.
    """
    elapsed_s, end_s = span_s
    scratch, least, periods = len(known) - 1, broadcast(single(np.inf), LANES), 0
    while elapsed_s < end_s:
        period = period_at(traffic, profile, regime, elapsed_s)
        distribution, elapsed_s = period.distribution, period.until_s
        row = variant_of(traffic, distribution, regime) if share == 1.0 else scratch
        if traffic.distributions.kind[distribution] == Kind.TIMETABLE:
            earliest = traffic.distributions.first_point[distribution]
            wait_s = timetable_arrival_s(traffic, period, earliest) - min(elapsed_s, end_s)
            row = scratch
            known[row] = max(0, math.floor(share * wait_s / traffic.step_s))
        elif row == scratch:
            _weigh(traffic.taps, taps_of(traffic, distribution, regime, share), known[row])
        elif known[row, MEAN_LANE] == 0.0:  # most edges are weighed but never driven
            _weigh(traffic.taps, passing_taps(traffic, distribution, regime, share), known[row])
        least, periods = minimum(least, load(known, row * LANES, LANES)), periods + 1
    store(lanes, 0, least)
    return periods


@helper
def _weigh(taps: Taps, span: tuple[int, int], lanes: Singles) -> None:
    begin, end = span
    least = taps.steps[begin]
    lanes[LEAST_LANE] = least
    for lane in range(LEAST_LANE):
        theta, total = THETAS[lane], 0.0
        for tap in range(begin, end):
            excess = taps.steps[tap] - least
            total += taps.masses[tap] * (math.exp(-theta * excess) if theta else excess)
        lanes[lane] = ROUND_DOWN * (least + (max(0.0, -math.log(total) / theta) if theta else total))


@brief_kernel
def add_weights(weights: Singles, edge_profile: Ints, edges: Ints, shares: Floats, lengths: Singles) -> None:
    """Add a path's weights to `lengths`, by regime and lane. Part of an edge gets about its own."""
    for leg, edge in enumerate(edges):
        share = broadcast(single(shares[leg]), LANES)
        for at in range(0, lengths.size, LANES):
            own = load(weights, edge_profile[edge] * lengths.size + at, LANES)
            store(lengths, at, load(lengths, at, LANES) + share * own)


@brief_kernel
def lower_ratios(weights: Singles, ratios: Singles) -> None:
    """Lower `ratios[b, r, lane]` until no weight in regime r is below that multiple of regime b's."""
    for row in range(len(weights)):
        for base in range(weights.shape[1]):
            for regime in range(weights.shape[1]):
                for lane in range(LANES):
                    ratio = weights[row, regime, lane] / weights[row, base, lane]
                    if ratio < ratios[base, regime, lane]:  # false for 0 / 0
                        ratios[base, regime, lane] = ratio


@inlined
def best_worth(goal: Goal, regime: int, lane: int, total: float) -> float:
    """The most that a route whose weights in a lane add up to `total` can be worth."""
    top, horizon = goal.top - goal.cut[regime], goal.horizon - goal.cut[regime]
    theta, spare, ramp_height = THETAS[lane], horizon - total, horizon - goal.deadline
    if lane == LEAST_LANE:
        return top if total < goal.deadline + 0.5 else max(spare, 0.0)
    ramp = spare if theta * spare >= 1.0 else math.exp(theta * spare - 1.0) / theta
    chance = math.exp(min(theta * (goal.deadline - total), 0.0))
    return min(ramp, ramp_height) + (top - ramp_height) * chance


@brief_kernel
def worth_of_lengths(goal: Goal, probabilities: Floats, lengths: Singles) -> float:
    """The most that a route with at least these lengths, by regime and lane, can be worth."""
    worth = 0.0
    for regime, probability in enumerate(probabilities):
        least = np.inf
        for lane in range(MEAN_LANE + 1, LANES):
            least = min(least, best_worth(goal, regime, lane, lengths[regime, lane]))
        worth += probability * least
    return worth


@brief_kernel
def worth_at_length(goal: Goal, probabilities: Floats, scale: Scale, length: float) -> float:
    """The most that a route at least `length` long in the scale's base regime can be worth."""
    worth = 0.0
    for regime, probability in enumerate(probabilities):
        total = scale.offsets[regime] + scale.ratios[regime] * length
        worth += probability * best_worth(goal, regime, scale.lane, total)
    return worth


@brief_kernel
def length_limit(goal: Goal, probabilities: Floats, scale: Scale, bar: float, longest: float) -> float:
    """A length past which no route is worth more than `bar`, or infinity if `longest` is not one."""
    short, long = 0.0, min(longest, 64.0 * (goal.horizon + 1))
    if worth_at_length(goal, probabilities, scale, long) > bar:
        return np.inf
    while long - short > 0.001 * long + 0.1:
        middle = (short + long) / 2
        if worth_at_length(goal, probabilities, scale, middle) > bar:
            short = middle
        else:
            long = middle
    return long


@brief_kernel
def tightest_lane(
    goal: Goal, probabilities: Floats, ratios: Singles, offsets: Floats, lengths: Singles, bar: float
) -> tuple[int, int]:
    """The regime and lane whose limit leaves least room for detours from a route of these `lengths`."""
    best, least_room = (int(np.argmax(probabilities)), LANES // 2), np.inf
    for base in range(len(probabilities)):
        for lane in range(MEAN_LANE + 1, LANES):
            length, scale = lengths[base, lane] + 1.0, Scale(lane, ratios[base, :, lane], offsets)
            room = length_limit(goal, probabilities, scale, bar, least_room * length) / length
            if room < least_room:
                best, least_room = (base, lane), room
    return best
