"""The utility of an arrival time, and Chernoff bounds on a route's expected utility."""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Longs, Singles
from planner.distributions import MAX_REGIMES
from planner.kernels.runtime.jit import brief_kernel, helper, inlined
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT, THETA_COUNT, THETAS


class Utility(NamedTuple):
    """An arrival at step t has the utility `maximum` until `deadline`, then `horizon − t` down to 0.

    For the chance of being on time, `maximum` is 1 and the horizon is the deadline. In each regime, both
    are lower by its `shortening`, which spares work where nearly all arrivals are early.
    """

    deadline: int
    maximum: float
    horizon: int
    shortening: Longs = np.zeros(MAX_REGIMES, np.int64)


def on_time_utility(deadline: int) -> Utility:
    return Utility(deadline, 1.0, deadline)


def linear_utility(horizon: int) -> Utility:
    return Utility(0, float(horizon), horizon)


class Scale(NamedTuple):
    """At one θ, a route whose weight is x in a base regime has at least `offsets + ratios × x` in each."""

    theta_index: int
    ratios: Singles
    offsets: Floats
    # Unless this is empty, x is a blend of all regimes instead, as `blend_weights` makes it.
    caps: Singles = np.empty(0, np.float32)


@inlined
def _chernoff_bound(utility: Utility, regime: int, k: int, weight: float) -> float:
    """The most expected utility that a route with this weight at `THETAS[k]` can have in a regime."""
    shortening = utility.shortening[regime]
    maximum, horizon = utility.maximum - shortening, utility.horizon - shortening
    theta, spare, ramp_height = THETAS[k], horizon - weight, horizon - utility.deadline
    if k == LEAST_WEIGHT:
        return maximum if weight < utility.deadline + 0.5 else max(spare, 0.0)
    ramp = spare if theta * spare >= 1.0 else math.exp(theta * spare - 1.0) / theta
    chance = math.exp(min(theta * (utility.deadline - weight), 0.0))
    return min(ramp, ramp_height) + (maximum - ramp_height) * chance


@helper
def tightest_bound(utility: Utility, regime: int, weights: Singles, start: int) -> float:
    """The least of the Chernoff bounds, for a route with these weights by θ that starts at some step."""
    least = np.inf
    for k in range(MEAN_WEIGHT + 1, THETA_COUNT):
        least = min(least, _chernoff_bound(utility, regime, k, start + weights[k]))
    return least


@brief_kernel
def bound_for_weights(utility: Utility, probabilities: Floats, regimes: Longs, weights: Singles) -> float:
    """The most expected utility of a route with at least these weights, by θ for each of `regimes`."""
    bound = 0.0
    for row, regime in enumerate(regimes):
        bound += probabilities[regime] * tightest_bound(utility, regime, weights[row], 0)
    return bound


@brief_kernel
def bound_for_length(utility: Utility, probabilities: Floats, scale: Scale, length: float) -> float:
    """The most expected utility of a route that is at least `length` long in the scale's base regime."""
    bound = -length if len(scale.caps) else 0.0
    for regime, probability in enumerate(probabilities):
        if not probability:
            continue
        if len(scale.caps):
            # A linear utility's bound falls by at most 1 a step, so it and the weight together never fall.
            weight = scale.caps[regime] * length
            bound += probability * weight
        else:
            weight = scale.offsets[regime] + scale.ratios[regime] * length
        bound += probability * _chernoff_bound(utility, regime, scale.theta_index, weight)
    return bound


@brief_kernel
def length_limit(
    utility: Utility, probabilities: Floats, scale: Scale, cutoff: float, guess: float, longest: float
) -> float:
    """A length past which no route beats `cutoff`, or infinity if none is found up to `longest`."""
    longest = min(longest, 64.0 * (utility.horizon + 1))
    short, long, stride = 0.0, min(guess, longest), guess / 16 + 1.0
    while bound_for_length(utility, probabilities, scale, long) > cutoff:
        if long == longest:
            return np.inf
        short, long, stride = long, min(long + stride, longest), 2 * stride
    while long - short > 0.001 * long + 0.1:
        middle = (short + long) / 2
        if bound_for_length(utility, probabilities, scale, middle) > cutoff:
            short = middle
        else:
            long = middle
    return long


@brief_kernel
def tightest_weight(
    utility: Utility,
    probabilities: Floats,
    ratios: Singles,
    caps: Singles,
    offsets: Floats,
    weights: Singles,
    cutoff: float,
) -> tuple[int, int]:
    """The base and θ index whose limit allows the least detour from a route with these `weights`.

    The bases are the regimes and then, if `weights` has a row for it, their blend with these `caps`.
    """
    best, least_stretch = (int(np.argmax(probabilities)), THETA_COUNT // 2), np.inf
    for base in range(len(weights) - 1, -1, -1):
        is_blend = base == len(probabilities)
        if not (is_blend or probabilities[base]):
            continue
        for k in range(MEAN_WEIGHT + 1, LEAST_WEIGHT if is_blend else THETA_COUNT):
            scale = Scale(k, ratios[0 if is_blend else base, :, k], offsets, caps[: len(caps) * is_blend])
            length = weights[base, k] + 1.0
            limit = length_limit(utility, probabilities, scale, cutoff, length, least_stretch * length)
            if limit < least_stretch * length:
                best, least_stretch = (base, k), limit / length
    return best
