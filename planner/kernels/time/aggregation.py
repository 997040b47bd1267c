"""Merge consecutive arrival states into superstates (Liu 2002, equations 6, 7 and 11).

Moving each group's mass to its first state gives an upper CDF, and to its last a lower one. The
positional cost of a grouping is the sum of probability × distance moved: the mean time gained.
"""

import numpy as np

from planner.arrays import Floats, Longs, Singles
from planner.kernels.runtime.jit import allocating_kernel, helper, unsigned
from planner.kernels.time.convolution import LOWER

POSITIONAL, MOST_PROBABLE, EQUAL_WIDTH = 0, 1, 2


@helper
def count_states(masses: Floats) -> int:
    count = 0
    for state in range(len(masses)):
        count += masses[state] > 0.0
    return count


@helper
def group_within_cost(masses: Floats, values: Singles, slope: float, group_cost: float) -> None:
    """Group in one pass, in place, closing a group before its cost would pass `group_cost`.

    Distance is measured in the objective's unit: the rise in `values`, plus `slope` for each step. The
    slope keeps states apart where the value function is flat, since they may differ on other onward routes.
    """
    head, group, cost, head_value = unsigned(0), masses[0], 0.0, float(values[0])
    for state in range(unsigned(1), unsigned(len(masses))):
        mass, value = masses[state], values[state] - slope * state
        masses[state] = 0.0
        cost += mass * (head_value - value)
        if cost > group_cost:
            masses[head] = group
            head, group, cost, head_value = state, 0.0, 0.0, value
        group += mass
    masses[head] = group


@allocating_kernel
def group_into(masses: Floats, groups: int, method: int, side: int) -> bool:
    """Leave at most `groups` states, in place. Say whether any had to be merged."""
    count = count_states(masses)
    if count <= groups:
        return False
    index, position, mass = np.empty(count, np.int64), np.empty(count), np.empty(count)
    state = 0
    for distance in range(len(masses)):
        at = len(masses) - 1 - distance if side == LOWER else distance
        if masses[at] > 0.0:
            index[state], position[state], mass[state] = at, distance, masses[at]
            state += 1
    starts = np.empty(groups + 1, np.int64)
    starts[0], starts[groups] = 0, count
    if method == POSITIONAL:
        _least_cost_starts(position, mass, starts)
    elif method == MOST_PROBABLE:
        _halving_starts(mass, starts)
    else:
        _equal_width_starts(position, starts)
    for group in range(groups):
        for state in range(starts[group] + 1, starts[group + 1]):
            masses[index[starts[group]]] += mass[state]
            masses[index[state]] = 0.0
    return True


@allocating_kernel
def _least_cost_starts(position: Floats, mass: Floats, starts: Longs) -> None:
    """The optimal partition. The cost is Monge, so each added group takes m log m work."""
    count, groups = len(mass), len(starts) - 1
    weight, moment = np.empty(count + 1), np.empty(count + 1)
    weight[0] = moment[0] = 0.0
    for state in range(count):
        weight[state + 1] = weight[state] + mass[state]
        moment[state + 1] = moment[state] + mass[state] * position[state]
    # Entry `i` of a row is about that row's groups covering `i` states more than their number.
    spare = count - groups + 1
    cost, next_cost = np.empty(spare), np.empty(spare)
    choice = np.empty((groups, spare), np.int32)
    for i in range(spare):
        cost[i] = moment[i + 1] - position[0] * weight[i + 1]
    widest = 1
    while widest * 2 <= spare:
        widest *= 2
    for group in range(1, groups):
        stride = widest
        while stride:
            for i in range(stride - 1, spare, 2 * stride):
                # The best start never moves back, so the neighbours solved already bracket it.
                low = choice[group, i - stride] if i >= stride else 0
                high = min(choice[group, i + stride], i) if i + stride < spare else i
                end, next_cost[i] = group + i + 1, np.inf
                for before in range(low, high + 1):
                    start = group + before
                    moved = moment[end] - moment[start]
                    total = cost[before] + moved - position[start] * (weight[end] - weight[start])
                    if total < next_cost[i]:
                        next_cost[i], choice[group, i] = total, before
            stride //= 2
        cost, next_cost = next_cost, cost
    i = spare - 1
    for group in range(groups - 1, 0, -1):
        i = choice[group, i]
        starts[group] = group + i


@allocating_kernel
def _halving_starts(mass: Floats, starts: Longs) -> None:
    """Halve the most probable group that has two states or more, again and again."""
    weight = np.empty(len(starts))
    weight[0], starts[1] = 1.0, len(mass)
    for groups in range(1, len(starts) - 1):
        chosen = -1
        for group in range(groups):
            can_split = starts[group + 1] - starts[group] > 1
            if can_split and (chosen < 0 or weight[group] > weight[chosen]):
                chosen = group
        for group in range(groups, chosen, -1):
            starts[group + 1], weight[group + 1] = starts[group], weight[group]
        starts[chosen + 1] = (starts[chosen] + starts[chosen + 2]) // 2
        for group in (chosen, chosen + 1):
            weight[group] = mass[starts[group] : starts[group + 1]].sum()


@helper
def _equal_width_starts(position: Floats, starts: Longs) -> None:
    groups = len(starts) - 1
    width = (position[-1] - position[0] + 1) / groups
    state = 0
    for group in range(1, groups):
        while state < len(position) and position[state] - position[0] < group * width:
            state += 1
        starts[group] = state
