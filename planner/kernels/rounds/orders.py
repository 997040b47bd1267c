"""Estimate what an order of stops costs, and improve it by local search.

In each regime an arrival is known by its mean and variance, and taken to be logistic: as with real travel
times, the tail is heavier than a normal one. All times are in steps.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Singles
from planner.kernels.rounds.legs import MEAN, VARIANCE
from planner.kernels.runtime.jit import helper, inlined, kernel
from planner.kernels.runtime.timer import runs_out

# In seconds of driving: the cost of missing any window, of each that is missed, and of each second late.
# The first outweighs all driving. The others show the way when some window is sure to be missed.
_ANY_MISS_S, _EACH_MISS_S, _LATENESS = 1e6, 2e4, 5.0
_SCALE_PER_DEVIATION = math.sqrt(3) / math.pi
_FAR = 14.0  # scales from the mean, past which a chance is under a millionth
_SPARE_SCALES = 3.0  # what a departure that is advised leaves to spare
_WORK_PER_LEG = 100


class Day(NamedTuple):
    """A round's places, from the origin to the destination, and the legs between them.

    A place has a state for each direction in which it can be passed.
    """

    legs: Singles  # by time of day, state left, state reached, regime and moment
    slice_steps: float  # between the times of day
    typical: Floats  # a mean for each pair of states, by which directions are chosen
    first_state: Longs  # by place
    opens: Floats
    closes: Floats  # infinite for none
    dwells: Floats  # by place and moment
    probabilities: Floats
    step_s: float
    may_leave_later: bool
    caution: float = 1.0  # what deviations are multiplied by


class Scratch(NamedTuple):
    trial: Ints  # these two are by position in the order
    states: Ints
    lengths: Floats  # and these by state
    before: Ints


@kernel
def estimate_all(day: Day, orders: Ints, scratch: Scratch, out: Floats) -> None:
    for number, order in enumerate(orders):
        out[number] = _estimate(day, order, scratch, np.inf)


@kernel
def descend(day: Day, order: Ints, moves: Ints, scratch: Scratch, timer: Floats) -> None:
    """Make each move that lowers the estimate, until none does. A move is a permutation of positions."""
    best, move, failures, trial = _estimate(day, order, scratch, np.inf), 0, 0, scratch.trial
    while failures < len(moves) and not runs_out(timer, _WORK_PER_LEG * len(order)):
        for position in range(len(order)):
            trial[position] = order[moves[move, position]]
        cost, move, failures = _estimate(day, trial, scratch, best), (move + 1) % len(moves), failures + 1
        if cost < best * (1 - 1e-9):
            best, failures = cost, 0
            for position in range(len(order)):
                order[position] = trial[position]


@helper
def _estimate(day: Day, order: Ints, scratch: Scratch, cutoff: float) -> float:
    """The cost or, once that is known to pass the cutoff, a part of it that does."""
    _choose_directions(day, order, scratch)
    cost = 0.0
    for regime, probability in enumerate(day.probabilities):
        if probability and cost < cutoff:
            cost += probability * _in_regime(
                day, order, scratch.states, regime, (cutoff - cost) / probability
            )
    return cost


@inlined
def _choose_directions(day: Day, order: Ints, scratch: Scratch) -> None:
    """The shortest path through one state of each place. The origin and the destination have one each."""
    first_state, lengths = day.first_state, scratch.lengths
    lengths[0] = 0.0
    for position in range(1, len(order)):
        last, place = order[position - 1], order[position]
        for state in range(first_state[place], first_state[place + 1]):
            lengths[state] = np.inf
            for left in range(first_state[last], first_state[last + 1]):
                if lengths[left] + day.typical[left, state] < lengths[state]:
                    lengths[state], scratch.before[state] = lengths[left] + day.typical[left, state], left
    scratch.states[len(order) - 1] = len(lengths) - 1
    for position in range(len(order) - 1, 0, -1):
        scratch.states[position - 1] = scratch.before[scratch.states[position]]


@inlined
def _in_regime(day: Day, order: Ints, states: Ints, regime: int, cutoff: float) -> float:
    """Who is late at one stop is late at the next, so risks do not add up until a wait parts them."""
    mean = variance = waited = penalty = risk = 0.0
    survival, spare = 1.0, np.inf
    for position in range(1, len(order)):
        place, time = order[position], min(int(mean / day.slice_steps + 0.5), len(day.legs) - 1)
        mean += day.legs[time, states[position - 1], states[position], regime, MEAN]
        variance += day.legs[time, states[position - 1], states[position], regime, VARIANCE]
        scale = day.caution * _SCALE_PER_DEVIATION * math.sqrt(variance) + 1e-3
        if day.closes[place] < np.inf:
            late, lateness = _beyond(mean - day.closes[place] - 0.5, scale)
            risk, penalty = max(risk, late), penalty + _EACH_MISS_S * late + _LATENESS * day.step_s * lateness
            spare = min(spare, day.closes[place] - mean - _SPARE_SCALES * scale + waited)
            if penalty + _ANY_MISS_S * risk > cutoff:
                return np.inf
        if day.opens[place]:
            early, wait = _beyond(day.opens[place] - mean, scale)
            mean, waited, variance = mean + wait, waited + wait, variance * (1 - early) * math.sqrt(1 - early)
            survival, risk = survival * (1 - risk * early), risk * (1 - early) / (1 - risk * early + 1e-12)
        mean, variance = mean + day.dwells[place, MEAN], variance + day.dwells[place, VARIANCE]
    duration = mean - max(min(waited, spare), 0.0) if day.may_leave_later else mean
    return day.step_s * duration + penalty + _ANY_MISS_S * (1 - survival * (1 - risk))


@inlined
def _beyond(mean: float, scale: float) -> tuple[float, float]:
    """P(X > 0) and E max(X, 0) for a logistic X."""
    if abs(mean) > _FAR * scale:
        return (1.0, mean) if mean > 0 else (0.0, 0.0)
    odds = math.exp(mean / scale)
    return odds / (1 + odds), scale * math.log1p(odds)
