"""Exact figures for many routes from one origin at once, each shared edge being crossed only once."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints
from planner.kernels.graph.dijkstra import Tree
from planner.kernels.runtime.jit import allocating_kernel, helper, inlined, kernel
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import OUTSIDE
from planner.kernels.time.convolution import EXACT, Arrivals, Leg, Scratch, add_scaled, clear, copy, extend
from planner.kernels.time.evaluation import LEG_TRIM, MAX_MULTIPLY_ADDS, trim_tails, work_to_extend
from planner.kernels.time.tables import Traffic

ROOT = -1
KEPT, MEAN, QUANTILE = 0, 1, 2


class Forest(NamedTuple):
    """Legs, each after its parent."""

    parent: Ints
    profile: Ints
    share: Floats
    least: Ints  # no crossing takes fewer steps
    horizon: Ints  # later arrivals are dropped
    is_wanted: Flags


@allocating_kernel
def prune_tree(tree: Tree, wanted: Ints, local: Ints) -> tuple[Ints, Ints, Ints]:
    """The vertices on the way to those `wanted`, parents first; each one's parent's position among
    them, or `ROOT`; and the positions of the wanted. `local` is `OUTSIDE` before and after."""
    vertices, count = np.empty(tree.touched[0], np.int32), 0
    for vertex in wanted:
        depth, at = 0, vertex
        while at >= 0 and local[at] == OUTSIDE:
            depth, at = depth + 1, tree.parent[at]
        for position in range(count + depth - 1, count - 1, -1):
            vertices[position], local[vertex] = vertex, position
            vertex = tree.parent[vertex]
        count += depth
    parents, positions = np.empty(count, np.int32), np.empty(len(wanted), np.int32)
    for i in range(count):
        parents[i] = ROOT if tree.parent[vertices[i]] < 0 else local[tree.parent[vertices[i]]]
    for i, vertex in enumerate(wanted):
        positions[i] = local[vertex]
    for vertex in vertices[:count]:
        local[vertex] = OUTSIDE
    return vertices[:count], parents, positions


@kernel
def sum_down(parents: Ints, values: Floats) -> Floats:
    """Add to each leg's value, in place, those of the legs before it."""
    for leg, parent in enumerate(parents):
        values[leg] += values[parent] if parent != ROOT else 0.0
    return values


@allocating_kernel
def follow_forest(
    traffic: Traffic,
    forest: Forest,
    probabilities: Floats,
    level: float,
    scratch: Scratch,
    line: Floats,
    figures: Floats,
    timer: Floats,
) -> bool:
    """Fill the wanted legs' rows of `figures`: the mass KEPT, its MEAN, and the QUANTILE at `level`.

    Rows are left alone below a leg that keeps less than `level`. Say whether the limits allowed.
    """
    order, slots = _depth_first(forest)
    width, regimes = forest.horizon.max() + 1, len(probabilities)
    masses = np.empty((slots.max() + 2) * regimes * width)
    spans = np.zeros((slots.max() + 2, regimes, 2), np.int64)
    start_slot, is_dead, work = slots.max() + 1, np.zeros(len(order), np.bool_), 0.0
    for regime, probability in enumerate(probabilities):
        masses[(start_slot * regimes + regime) * width] = probability
    for leg in order:
        parent, slot = forest.parent[leg], slots[leg]
        if parent != ROOT and is_dead[parent]:
            is_dead[leg] = True
            continue
        source, work_before = start_slot if parent == ROOT else slots[parent], work
        for regime in range(regimes):
            entries = Arrivals(
                (source * regimes + regime) * width, spans[source, regime, 0], spans[source, regime, 1]
            )
            first, last = 0, -1
            if entries.first <= entries.last:
                crossed = Leg(forest.profile[leg], forest.share[leg], regime)
                work += work_to_extend(traffic, crossed, entries)
                first, last = extend(
                    traffic, crossed, masses, entries, EXACT, 0, scratch, line, forest.horizon[leg]
                )
                first, last = _fold_tails(line, first, last)
                copy(masses, (slot * regimes + regime) * width + first, line, first, last - first + 1)
                clear(line, first, last)
            spans[slot, regime, 0], spans[slot, regime, 1] = first, last
        if work > 20 * MAX_MULTIPLY_ADDS or runs_out(timer, work - work_before):
            return False
        if forest.is_wanted[leg]:
            _summarise(masses[slot * regimes * width :], width, spans[slot], level, line, figures[leg])
            is_dead[leg] = figures[leg, KEPT] < level
    return True


@inlined
def _fold_tails(line: Floats, first: int, last: int) -> tuple[int, int]:
    if first > last:
        return 0, -1
    first, last, taken = trim_tails(line, first, last, LEG_TRIM)
    line[last] += taken
    return first, last


@allocating_kernel
def _depth_first(forest: Forest) -> tuple[Ints, Ints]:
    """An order with each leg's largest branch last, and a slot for each leg's masses.

    The last branch takes over its parent's slot, so only a logarithmic number of slots is needed.
    Horizons are raised on the way to cover those of all later legs.
    """
    count = len(forest.parent)
    size, heir = np.ones(count, np.int32), np.full(count, ROOT, np.int32)
    for leg in range(count - 1, -1, -1):
        parent = forest.parent[leg]
        if parent != ROOT:
            size[parent] += size[leg]
            forest.horizon[parent] = max(forest.horizon[parent], forest.horizon[leg] - forest.least[leg])
            if heir[parent] == ROOT or size[leg] > size[heir[parent]]:
                heir[parent] = leg
    order, slots = np.empty(count, np.int32), np.zeros(count, np.int32)
    next_free, end = np.empty(count, np.int32), np.empty(count, np.int32)
    placed = 0
    for leg, parent in enumerate(forest.parent):
        if parent == ROOT:
            position, placed = placed, placed + size[leg]
        elif heir[parent] == leg:
            position, slots[leg] = end[parent] - size[leg], slots[parent]
        else:
            position, slots[leg] = next_free[parent], slots[parent] + 1
            next_free[parent] += size[leg]
        order[position], next_free[leg], end[leg] = leg, position + 1, position + size[leg]
    return order, slots


@helper
def _summarise(masses: Floats, width: int, spans: Ints, level: float, line: Floats, figures: Floats) -> None:
    first, last = width, -1
    for regime, span in enumerate(spans):
        if span[0] <= span[1]:
            add_scaled(line, span[0], masses, regime * width + span[0], span[1] - span[0] + 1, 1.0)
            first, last = min(first, span[0]), max(last, span[1])
    kept, mean, quantile = 0.0, 0.0, np.inf
    for step in range(first, last + 1):
        kept, mean = kept + line[step], mean + line[step] * step
        quantile = min(quantile, step) if kept >= level else quantile
        line[step] = 0.0
    figures[KEPT], figures[MEAN], figures[QUANTILE] = kept, mean, quantile
