"""The backward pass: u(t), the most that a vehicle at a vertex at step t can still expect.

The vehicle is told the regime, may change its plan and may wait, so u bounds every route and never
rises with t. It is kept on a window of t. To the left it is held level and to the right it is 0: a
route so seldom gets there, or gains so little there, that one small allowance covers both.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Singles
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import helper, inlined, kernel, single, unsigned
from planner.kernels.runtime.simd import broadcast, largest, load, maximum, store
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import SINK, Corridor
from planner.kernels.search.distances import Potentials, plausible_steps
from planner.kernels.time.crossing import crossing_at
from planner.kernels.time.tables import Traffic
from planner.kernels.time.weights import LEAST_LANE, MEAN_LANE, THETAS, Goal

DONE, TIMED_OUT, OUT_OF_ROOM = -1, -2, -3
OFFSET, FIRST, SIZE = 0, 1, 2
BLOCK = 32
# Single-precision sums are raised by this factor to stay upper bounds.
ROUND_UP = 1 + 2e-5
_NOISE = single(1 + 1.5e-6)  # a smaller rise is rounding, and would circle a zero-time loop for ever
_DECAY_STEPS = 2048
_DECAY = np.exp(-np.outer(THETAS[:LEAST_LANE], np.arange(_DECAY_STEPS))).astype(np.float32)
_DECAY[_DECAY < 1e-30] = 0.0


class Utilities(NamedTuple):
    """Windows are whole blocks long, with a block of padding on either side."""

    values: Singles
    windows: Ints  # by vertex and regime: OFFSET in `values`, FIRST step and SIZE
    is_reached: Flags  # by vertex
    is_useful: Flags  # by arc
    unsent: Floats  # by vertex, how far u rose after its predecessors last saw it
    is_queued: Flags


class Precision(NamedTuple):
    log_odds: float  # a window's side cuts off a chance of at most exp(−log_odds) for each lane
    unsent: float  # the most that the rises of u which are not passed on may add up to


@inlined
def utility_at(utilities: Utilities, vertex: int, regime: int, step: int) -> float:
    window = utilities.windows[vertex, regime]
    if window[SIZE] == 0:
        return single(0.0)
    return utilities.values[window[OFFSET] + min(max(step - window[FIRST], 0), window[SIZE])]


@kernel
def pass_backward(
    traffic: Traffic,
    corridor: Corridor,
    potentials: Potentials,
    probabilities: Floats,
    goal: Goal,
    bar: float,
    precision: Precision,
    utilities: Utilities,
    used: int,
    line: Singles,
    heap: Longs,
    timer: Floats,
) -> tuple[int, float, int]:
    """Compute u along the arcs that could be on a route worth more than `bar`.

    Return a status, the most that a route over any other arc is worth, and the room used. A pass that
    ran out of room goes on from there if it is given that figure and more room.
    """
    is_queued = utilities.is_queued
    if not used:
        utilities.is_reached[:] = utilities.is_useful[:] = is_queued[:] = False
        utilities.unsent[:] = 0.0
        used = _open_windows(utilities, potentials, probabilities, goal, precision, SINK, 0)
        if not utilities.is_reached[SINK]:
            return OUT_OF_ROOM, 0.0, 0
        _fill_sink(utilities, goal)
        heap[0] = 0
        push(heap, 0.0, SINK)
    entering, skipped, least_rise = corridor.entering, 0.0, precision.unsent / 64
    steepness = 2.0 if goal.horizon == goal.deadline else 1.0
    while heap[0] or utilities.unsent.sum() > precision.unsent:
        if not heap[0]:
            least_rise /= 4
            for vertex, rise in enumerate(utilities.unsent):
                if rise > least_rise:
                    is_queued[vertex] = True
                    push(heap, corridor.to_sink[vertex], vertex)
            continue
        head = pop(heap)
        is_queued[head], utilities.unsent[head] = False, 0.0
        for number in entering.arcs[entering.first[head] : entering.first[head + 1]]:
            arc = corridor.arcs[number]
            tail = arc.tail
            if not utilities.is_useful[number]:
                worth = 0.0
                for regime, probability in enumerate(probabilities):
                    before = potentials.from_source[tail, regime]
                    over = potentials.weights[arc.row, regime]
                    worth += probability * _best_case(utilities, head, regime, before, over, steepness)
                if worth * ROUND_UP <= bar:
                    skipped = max(skipped, worth * ROUND_UP)
                    continue
                utilities.is_useful[number] = True
            is_new = not utilities.is_reached[tail]
            if is_new:
                used = _open_windows(utilities, potentials, probabilities, goal, precision, tail, used)
                if not utilities.is_reached[tail]:
                    is_queued[head] = True
                    push(heap, corridor.to_sink[head], head)
                    return OUT_OF_ROOM, skipped, used
            for regime, probability in enumerate(probabilities):
                to, source = utilities.windows[tail, regime], utilities.windows[head, regime]
                if to[SIZE] and source[SIZE]:
                    work = _expect(traffic, arc, regime, utilities.values, source, to, line)
                    utilities.unsent[tail] += probability * _raise_to(utilities.values, to, line)
                    if runs_out(timer, work):
                        return TIMED_OUT, 0.0, used
            if (is_new or utilities.unsent[tail] > least_rise) and not is_queued[tail]:
                is_queued[tail] = True
                push(heap, corridor.to_sink[tail], tail)
    return DONE, skipped, used


@inlined
def _open_windows(
    utilities: Utilities,
    potentials: Potentials,
    probabilities: Floats,
    goal: Goal,
    precision: Precision,
    vertex: int,
    used: int,
) -> int:
    """Give a vertex zeroed windows and mark it as reached, if there is room. Return the room now used."""
    used_before = used
    for regime, probability in enumerate(probabilities):
        first, last = plausible_steps(
            potentials, vertex, regime, goal.horizon - goal.cut[regime], precision.log_odds
        )
        window = utilities.windows[vertex, regime]
        window[OFFSET] = window[FIRST] = window[SIZE] = 0
        if probability == 0.0 or first > last:
            continue
        size = (last - first + BLOCK) // BLOCK * BLOCK
        if used + size + 2 * BLOCK > len(utilities.values):
            return used_before
        window[OFFSET], window[FIRST], window[SIZE] = used + BLOCK, first, size
        for at in range(used, used + size + 2 * BLOCK, BLOCK):
            store(utilities.values, at, broadcast(single(0.0), BLOCK))
        used += size + 2 * BLOCK
    utilities.is_reached[vertex] = True
    return used


@helper
def _fill_sink(utilities: Utilities, goal: Goal) -> None:
    for regime, window in enumerate(utilities.windows[SINK]):
        top, horizon = goal.top - goal.cut[regime], goal.horizon - goal.cut[regime]
        for i in range(-BLOCK if window[SIZE] else 0, window[SIZE]):
            step = window[FIRST] + max(i, 0)
            utilities.values[window[OFFSET] + i] = top if step <= goal.deadline else max(horizon - step, 0)


@inlined
def _expect(
    traffic: Traffic, arc: np.record, regime: int, values: Singles, source: Ints, to: Ints, line: Singles
) -> float:
    """Write to `line` the expected u after an arc, for each entry in the window `to`."""
    taps = traffic.taps
    offset, first, size = source[OFFSET], source[FIRST], source[SIZE]
    done, work = 0, 0
    while done < to[SIZE]:
        crossing = crossing_at(traffic, arc.profile, regime, arc.share, to[FIRST] + done)
        stop = min(crossing.until - to[FIRST], to[SIZE])
        if crossing.is_fixed:
            worth = 0.0
            for tap in range(crossing.begin, crossing.end):
                worth += taps.masses[tap] * values[offset + min(max(taps.steps[tap] - first, 0), size)]
            line[done:stop] = worth
        else:
            # Two blocks at a time keep the multipliers busy.
            for block in range(done, stop, 2 * BLOCK):
                near = far = broadcast(single(0.0), BLOCK)
                start, has_far = to[FIRST] + block - first, block + BLOCK < stop
                for tap in range(unsigned(crossing.begin), unsigned(crossing.end)):
                    at = start + taps.steps[tap]
                    if at >= size:
                        break
                    mass = broadcast(single(taps.masses[tap]), BLOCK)
                    near = near + mass * load(values, offset + max(at, -BLOCK), BLOCK)
                    if has_far:
                        far = far + mass * load(values, offset + min(max(at + BLOCK, -BLOCK), size), BLOCK)
                store(line, block, near)
                store(line, block + BLOCK, far)
        # Earlier entries may wait for this period.
        earlier = done - 1
        while earlier >= 0 and line[earlier] < line[done]:
            line[earlier] = line[done]
            earlier -= 1
        work += (stop - done + BLOCK) * (crossing.end - crossing.begin)
        done = stop
    return work


@inlined
def _raise_to(values: Singles, window: Ints, line: Singles) -> float:
    """Raise a window to `line` wherever that is higher, and return the greatest rise."""
    offset = window[OFFSET]
    rise = broadcast(single(0.0), BLOCK)
    for block in range(0, window[SIZE], BLOCK):
        old, new = load(values, offset + block, BLOCK), load(line, block, BLOCK)
        rise = maximum(rise, new - old * broadcast(_NOISE, BLOCK))
        store(values, offset + block, maximum(old, new))
    store(values, offset - BLOCK, broadcast(values[offset], BLOCK))
    return largest(rise)


@inlined
def _best_case(
    utilities: Utilities, vertex: int, regime: int, before: Singles, over: Singles, steepness: float
) -> float:
    """The most that E[u(T)] can be, if T's weights are at least `before + over`.

    A total of h means E[exp(θ(h − T))] ≤ 1, so for any price b ≥ 0 the expectation is at most the
    greatest u(t) − b(exp(θ(h − t)) − 1). Where u falls by less than θu a step, the price that
    matches its slope at h gives about u(h). The first lane with such a θ, give or take `steepness`, is
    used: for a chance a smaller θ pays, as it gives away less of the spread.
    """
    window = utilities.windows[vertex, regime]
    least = before[LEAST_LANE] + over[LEAST_LANE]
    if window[SIZE] == 0 or least >= window[FIRST] + window[SIZE]:
        return 0.0
    best = float(utility_at(utilities, vertex, regime, int(least)))
    for lane in range(MEAN_LANE + 1, LEAST_LANE):
        theta, total = THETAS[lane], before[lane] + over[lane]
        level = utility_at(utilities, vertex, regime, int(total))
        slope = level - utility_at(utilities, vertex, regime, int(total) + 1)
        if level == 0.0 or slope > steepness * theta * level:
            continue
        price = max(min(slope / theta, level), 1e-5 * level)
        start = max(window[FIRST], int(total - 40.0 / theta))  # earlier still, the price forbids
        factor = broadcast(single(price * math.exp(theta * (total - start))), BLOCK)
        at = window[OFFSET] + start - window[FIRST]
        size = min(window[OFFSET] + window[SIZE] - at, _DECAY_STEPS - BLOCK)
        net = broadcast(utilities.values[at + size], BLOCK)
        for block in range(0, size, BLOCK):
            penalty = factor * load(_DECAY, lane * _DECAY_STEPS + block, BLOCK)
            net = maximum(net, load(utilities.values, at + block, BLOCK) - penalty)
        return min(best, largest(net) + price)
    return best
