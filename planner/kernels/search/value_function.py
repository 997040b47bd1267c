"""The backward pass: the value function u(t), the most that a vehicle at a vertex at step t can expect.

It is the value iteration of the on-time arrival policy (Fan, Kalaba and Moore 2005), for any utility. The
vehicle is told the regime, may change its plan and may wait, so u bounds every route and never rises with
t. It is kept on a domain of steps: to the left it is held level, and to the right it is 0. A route so
seldom gets there, or gains so little there, that one small allowance covers both.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Singles
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import helper, inlined, kernel, single, unsigned
from planner.kernels.runtime.rounding import ROUND_UP
from planner.kernels.runtime.simd import broadcast, largest, load, maximum, store
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import SINK, Corridor
from planner.kernels.search.distances import Distances, plausible_steps
from planner.kernels.search.utility import Utility, tightest_bound
from planner.kernels.time.crossing import crossing_at
from planner.kernels.time.tables import Traffic
from planner.kernels.time.weights import LEAST_WEIGHT, MEAN_WEIGHT, THETAS

DONE, TIMED_OUT, FULL = -1, -2, -3
OFFSET, FIRST, SIZE = 0, 1, 2
BLOCK = 32
_NOISE = single(1 + 1.5e-6)  # a smaller rise is rounding, and would circle a zero-time loop for ever
_DECAY_STEPS = 2048
_DECAY = np.exp(-np.outer(THETAS[:LEAST_WEIGHT], np.arange(_DECAY_STEPS))).astype(np.float32)
_DECAY[_DECAY < 1e-30] = 0.0


class ValueFunction(NamedTuple):
    """Domains are whole blocks long, with a block of padding on either side."""

    values: Singles
    domains: Ints  # by vertex and regime: OFFSET in `values`, FIRST step and SIZE
    is_reached: Flags  # by vertex
    is_useful: Flags  # by arc
    residual: Floats  # by vertex, the Bellman residual: how far u rose since its predecessors saw it
    is_queued: Flags


class Precision(NamedTuple):
    log_odds: float  # each end of a domain cuts off a chance of at most exp(−log_odds) for each θ
    residual: float  # the most that the Bellman residuals may add up to


@inlined
def _value_at(u: ValueFunction, vertex: int, regime: int, step: int) -> float:
    domain = u.domains[vertex, regime]
    if domain[SIZE] == 0:
        return single(0.0)
    return u.values[domain[OFFSET] + min(max(step - domain[FIRST], 0), domain[SIZE])]


@kernel
def iterate_values(
    traffic: Traffic,
    corridor: Corridor,
    distances: Distances,
    probabilities: Floats,
    utility: Utility,
    at_sink: Singles,
    cutoff: float,
    precision: Precision,
    u: ValueFunction,
    used: int,
    line: Singles,
    heap: Longs,
    timer: Floats,
) -> tuple[int, float, int]:
    """Compute u along the arcs that could be on a route whose expected utility is above `cutoff`.

    Unless it is empty, `at_sink` replaces the utility's own values, for the last steps up to its horizon.
    Return a status, a bound for the routes over any other arc, and how many of `u.values` are used. A pass
    that ended `FULL` goes on from there if it is given that number and a longer array.
    """
    is_queued = u.is_queued
    if not used:
        u.is_reached[:] = u.is_useful[:] = is_queued[:] = False
        u.residual[:] = 0.0
        used = _open_domains(u, distances, utility, precision, SINK, 0)
        if not u.is_reached[SINK]:
            return FULL, 0.0, 0
        _fill_sink(u, utility, at_sink)
        heap[0] = 0
        push(heap, 0.0, SINK)
    entering, skipped, least_rise = corridor.entering, 0.0, precision.residual / 64
    steepness = 2.0 if utility.horizon == utility.deadline else 1.0
    while heap[0] or u.residual.sum() > precision.residual:
        if not heap[0]:
            least_rise /= 4
            for vertex, rise in enumerate(u.residual):
                if rise > least_rise:
                    is_queued[vertex] = True
                    push(heap, corridor.to_sink[vertex], vertex)
            continue
        head = pop(heap)
        is_queued[head], u.residual[head] = False, 0.0
        for number in entering.arcs[entering.first[head] : entering.first[head + 1]]:
            arc = corridor.arcs[number]
            tail = arc.tail
            if not u.is_useful[number]:
                expected = 0.0
                for row, regime in enumerate(distances.regimes):
                    before, over = distances.from_source[tail, row], distances.weights[number, row]
                    expected += probabilities[regime] * _best_case(u, head, regime, before, over, steepness)
                if expected * ROUND_UP <= cutoff:
                    skipped = max(skipped, expected * ROUND_UP)
                    continue
                u.is_useful[number] = True
            is_new = not u.is_reached[tail]
            if is_new:
                used = _open_domains(u, distances, utility, precision, tail, used)
                if not u.is_reached[tail]:
                    is_queued[head] = True
                    push(heap, corridor.to_sink[head], head)
                    return FULL, skipped, used
            for regime in distances.regimes:
                to, source = u.domains[tail, regime], u.domains[head, regime]
                if to[SIZE] and source[SIZE]:
                    work = _expect(traffic, arc, regime, u.values, source, to, line)
                    u.residual[tail] += probabilities[regime] * _raise_to(u.values, to, line)
                    if runs_out(timer, work):
                        return TIMED_OUT, 0.0, used
            if (is_new or u.residual[tail] > least_rise) and not is_queued[tail]:
                is_queued[tail] = True
                push(heap, corridor.to_sink[tail], tail)
    return DONE, skipped, used


@kernel
def fill_with_chernoff_bounds(distances: Distances, utility: Utility, u: ValueFunction) -> None:
    """Replace the values by the weaker bounds that the distances give, to measure what the pass is worth."""
    for vertex, is_reached in enumerate(u.is_reached):
        if not is_reached or vertex == SINK:
            continue
        for row, regime in enumerate(distances.regimes):
            domain, to_sink = u.domains[vertex, regime], distances.to_sink[vertex, row]
            for i in range(domain[SIZE]):
                u.values[domain[OFFSET] + i] = tightest_bound(utility, regime, to_sink, domain[FIRST] + i)


@inlined
def _open_domains(
    u: ValueFunction, distances: Distances, utility: Utility, precision: Precision, vertex: int, used: int
) -> int:
    """Give a vertex zeroed domains and mark it as reached, if they fit. Return the values now used."""
    used_before = used
    u.domains[vertex] = 0
    for row, regime in enumerate(distances.regimes):
        domain, horizon = u.domains[vertex, regime], utility.horizon - utility.shortening[regime]
        first, last = plausible_steps(distances, vertex, row, horizon, precision.log_odds)
        if first > last:
            continue
        size = (last - first + BLOCK) // BLOCK * BLOCK
        if used + size + 2 * BLOCK > len(u.values):
            return used_before
        domain[OFFSET], domain[FIRST], domain[SIZE] = used + BLOCK, first, size
        for at in range(used, used + size + 2 * BLOCK, BLOCK):
            store(u.values, at, broadcast(single(0.0), BLOCK))
        used += size + 2 * BLOCK
    u.is_reached[vertex] = True
    return used


@helper
def _fill_sink(u: ValueFunction, utility: Utility, at_sink: Singles) -> None:
    for regime, domain in enumerate(u.domains[SINK]):
        maximum, horizon = (
            utility.maximum - utility.shortening[regime],
            utility.horizon - utility.shortening[regime],
        )
        for i in range(-BLOCK if domain[SIZE] else 0, domain[SIZE]):
            step = domain[FIRST] + max(i, 0)
            value = maximum if step <= utility.deadline else max(horizon - step, 0)
            if len(at_sink):
                value = at_sink[max(len(at_sink) - 1 - max(horizon - step, 0), 0)]
            u.values[domain[OFFSET] + i] = value


@inlined
def _expect(
    traffic: Traffic, arc: np.record, regime: int, values: Singles, source: Ints, to: Ints, line: Singles
) -> float:
    """Write to `line` the expected u after an arc, for each entry in the domain `to`. Return the work."""
    pmfs = traffic.pmfs
    offset, first, size = source[OFFSET], source[FIRST], source[SIZE]
    done, work = 0, 0
    while done < to[SIZE]:
        crossing = crossing_at(traffic, arc, regime, to[FIRST] + done)
        stop = min(crossing.until - to[FIRST], to[SIZE])
        if crossing.is_fixed:
            expected = 0.0
            for atom in range(crossing.begin, crossing.end):
                expected += pmfs.masses[atom] * values[offset + min(max(pmfs.steps[atom] - first, 0), size)]
            line[done:stop] = expected
        else:
            # Two blocks at a time keep the multipliers busy.
            for block in range(done, stop, 2 * BLOCK):
                near = far = broadcast(single(0.0), BLOCK)
                start, has_far = to[FIRST] + block - first, block + BLOCK < stop
                for atom in range(unsigned(crossing.begin), unsigned(crossing.end)):
                    at = start + pmfs.steps[atom]
                    if at >= size:
                        break
                    mass = broadcast(single(pmfs.masses[atom]), BLOCK)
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
def _raise_to(values: Singles, domain: Ints, line: Singles) -> float:
    """Raise u on a domain to `line` wherever that is higher, and return the greatest rise."""
    offset = domain[OFFSET]
    rise = broadcast(single(0.0), BLOCK)
    for block in range(0, domain[SIZE], BLOCK):
        old, new = load(values, offset + block, BLOCK), load(line, block, BLOCK)
        rise = maximum(rise, new - old * broadcast(_NOISE, BLOCK))
        store(values, offset + block, maximum(old, new))
    store(values, offset - BLOCK, broadcast(values[offset], BLOCK))
    return largest(rise)


@inlined
def _best_case(
    u: ValueFunction, vertex: int, regime: int, before: Singles, over: Singles, steepness: float
) -> float:
    """The most that E[u(T)] can be, if T's weights are at least `before + over`.

    A weight of h means E[exp(θ(h − T))] ≤ 1. So by Lagrangian duality, for any multiplier b ≥ 0, the
    expectation is at most the greatest u(t) − b(exp(θ(h − t)) − 1). Where u falls by less than θu a step,
    the b that matches its slope at h gives about u(h). The least such θ is used. `steepness` admits smaller
    ones, which give tighter bounds on a probability.
    """
    domain = u.domains[vertex, regime]
    least = before[LEAST_WEIGHT] + over[LEAST_WEIGHT]
    if domain[SIZE] == 0 or least >= domain[FIRST] + domain[SIZE]:
        return 0.0
    best = float(_value_at(u, vertex, regime, int(least)))
    for k in range(MEAN_WEIGHT + 1, LEAST_WEIGHT):
        theta, total = THETAS[k], before[k] + over[k]
        level = _value_at(u, vertex, regime, int(total))
        slope = level - _value_at(u, vertex, regime, int(total) + 1)
        if level == 0.0 or slope > steepness * theta * level:
            continue
        multiplier = max(min(slope / theta, level), 1e-5 * level)
        start = max(
            domain[FIRST], int(total - 40.0 / theta)
        )  # earlier steps are penalised too much to matter
        factor = broadcast(single(multiplier * math.exp(theta * (total - start))), BLOCK)
        at = domain[OFFSET] + start - domain[FIRST]
        size = min(domain[OFFSET] + domain[SIZE] - at, _DECAY_STEPS - BLOCK)
        net = broadcast(u.values[at + size], BLOCK)
        for block in range(0, size, BLOCK):
            penalty = factor * load(_DECAY, k * _DECAY_STEPS + block, BLOCK)
            net = maximum(net, load(u.values, at + block, BLOCK) - penalty)
        return min(best, largest(net) + multiplier)
    return best
