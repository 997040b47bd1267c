"""Exact figures for many routes from one origin at once, each shared arc being crossed only once."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Records
from planner.kernels.graph.dijkstra import Tree
from planner.kernels.runtime.jit import allocating_kernel, helper, inlined, kernel
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import OUTSIDE
from planner.kernels.time.convolution import EXACT, Arrivals, Scratch, add_scaled, clear, copy, extend
from planner.kernels.time.evaluation import ARC_TRIM, MAX_MULTIPLY_ADDS, trim_tails, work_to_extend
from planner.kernels.time.tables import Traffic

ROOT = -1
KEPT, MEAN, QUANTILE = 0, 1, 2


class Forest(NamedTuple):
    """Arcs, each after its parent."""

    parent: Ints
    traversals: Records
    least: Ints  # no crossing takes fewer steps
    horizon: Ints  # later arrivals are dropped
    is_wanted: Flags


@kernel
def prune_tree(tree: Tree, wanted: Ints, local: Ints, vertices: Ints, parents: Ints, positions: Ints) -> int:
    """List the `vertices` on the paths to those `wanted`, parents first, and return their number.

    `parents` gets each one's parent's position in that list, or `ROOT`, and `positions` those of the
    wanted. `local` is `OUTSIDE` before and after.
    """
    count = 0
    for vertex in wanted:
        depth, at = 0, vertex
        while at >= 0 and local[at] == OUTSIDE:
            depth, at = depth + 1, tree.parent[at]
        for position in range(count + depth - 1, count - 1, -1):
            vertices[position], local[vertex] = vertex, position
            vertex = tree.parent[vertex]
        count += depth
    for i in range(count):
        parents[i] = ROOT if tree.parent[vertices[i]] < 0 else local[tree.parent[vertices[i]]]
    for i, vertex in enumerate(wanted):
        positions[i] = local[vertex]
    for vertex in vertices[:count]:
        local[vertex] = OUTSIDE
    return count


@kernel
def sum_down(parents: Ints, values: Floats) -> None:
    """Add to each arc's value, in place, those of the arcs before it."""
    for arc, parent in enumerate(parents):
        values[arc] += values[parent] if parent != ROOT else 0.0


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
    """Fill the wanted arcs' rows of `figures`: the mass KEPT, its MEAN, and the QUANTILE at `level`.

    Rows are left alone below an arc that keeps less than `level`. Say whether the limits allowed.
    """
    order, slots = _depth_first(forest)
    width, regimes = forest.horizon.max() + 1, len(probabilities)
    masses = np.empty((slots.max() + 2) * regimes * width)
    spans = np.zeros((slots.max() + 2, regimes, 2), np.int64)
    start_slot, is_dead, work = slots.max() + 1, np.zeros(len(order), np.bool_), 0.0
    for regime, probability in enumerate(probabilities):
        masses[(start_slot * regimes + regime) * width] = probability
    for arc in order:
        parent, slot = forest.parent[arc], slots[arc]
        if parent != ROOT and is_dead[parent]:
            is_dead[arc] = True
            continue
        source, work_before = start_slot if parent == ROOT else slots[parent], work
        for regime in range(regimes):
            entries = Arrivals(
                (source * regimes + regime) * width, spans[source, regime, 0], spans[source, regime, 1]
            )
            first, last = 0, -1
            if entries.first <= entries.last:
                traversal = forest.traversals[arc]
                work += work_to_extend(traffic, traversal, regime, entries)
                first, last = extend(
                    traffic, traversal, regime, masses, entries, EXACT, 0, scratch, line, forest.horizon[arc]
                )
                first, last = _fold_tails(line, first, last)
                copy(masses, (slot * regimes + regime) * width + first, line, first, last - first + 1)
                clear(line, first, last)
            spans[slot, regime, 0], spans[slot, regime, 1] = first, last
        if work > 20 * MAX_MULTIPLY_ADDS or runs_out(timer, work - work_before):
            return False
        if forest.is_wanted[arc]:
            _summarise(masses[slot * regimes * width :], width, spans[slot], level, line, figures[arc])
            is_dead[arc] = figures[arc, KEPT] < level
    return True


@inlined
def _fold_tails(line: Floats, first: int, last: int) -> tuple[int, int]:
    if first > last:
        return 0, -1
    first, last, taken = trim_tails(line, first, last, ARC_TRIM)
    line[last] += taken
    return first, last


@allocating_kernel
def _depth_first(forest: Forest) -> tuple[Ints, Ints]:
    """An order with each arc's largest branch last, and a slot for each arc's masses.

    The last branch takes over its parent's slot, so only a logarithmic number of slots is needed.
    Horizons are raised on the way to cover those of all later arcs.
    """
    count = len(forest.parent)
    size, largest_child = np.ones(count, np.int32), np.full(count, ROOT, np.int32)
    for arc in range(count - 1, -1, -1):
        parent = forest.parent[arc]
        if parent != ROOT:
            size[parent] += size[arc]
            forest.horizon[parent] = max(forest.horizon[parent], forest.horizon[arc] - forest.least[arc])
            if largest_child[parent] == ROOT or size[arc] > size[largest_child[parent]]:
                largest_child[parent] = arc
    order, slots = np.empty(count, np.int32), np.zeros(count, np.int32)
    next_free, end = np.empty(count, np.int32), np.empty(count, np.int32)
    placed = 0
    for arc, parent in enumerate(forest.parent):
        if parent == ROOT:
            position, placed = placed, placed + size[arc]
        elif largest_child[parent] == arc:
            position, slots[arc] = end[parent] - size[arc], slots[parent]
        else:
            position, slots[arc] = next_free[parent], slots[parent] + 1
            next_free[parent] += size[arc]
        order[position], next_free[arc], end[arc] = arc, position + 1, position + size[arc]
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
