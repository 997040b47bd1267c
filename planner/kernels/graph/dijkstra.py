"""Shortest-path trees on fixed costs: Dijkstra's search, and A* (Hart, Nilsson and Raphael 1968)."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Ints, Longs, Singles
from planner.kernels.graph.potentials import UNREACHED, Potential, potential_at
from planner.kernels.runtime.heap import first_priority, pop, push
from planner.kernels.runtime.jit import inlined, kernel, single, unsigned
from planner.kernels.runtime.simd import prefetch

OTHER_END, PROFILE, ARC_NUMBER, DEAD_END = 0, 1, 2, 3  # the columns of an adjacency
NO_ARC = -1
NO_DEAD_END, ANY_DEAD_END = -1, -2
_POPS_BETWEEN_GOAL_TESTS = 16
_NEARLY_FIRST = 1.002


class Adjacency(NamedTuple):
    """The rows of `arcs` from `first[v]` to `first[v + 1]` all leave, or all enter, vertex `v`."""

    first: Ints
    arcs: Ints  # DEAD_END names the tree of dead ends that the other end is in


class Costs(NamedTuple):
    by_profile: Singles
    surcharges: Singles  # by arc, or empty; infinite for an arc that may not be used


class Tree(NamedTuple):
    """Reused between searches: only the vertices that the last one touched are cleared."""

    distance: Singles
    parent: Ints  # the vertex before or, at a root, the complement of its number among the sources
    arc: Ints
    touched: Ints  # its count, and then the vertices


class Terminals(NamedTuple):
    """The vertices at which a search begins or ends, and what it costs to begin or end at each."""

    vertices: Ints
    costs: Singles


NO_SURCHARGES = np.empty(0, np.float32)
NO_TERMINALS = Terminals(np.empty(0, np.int32), np.empty(0, np.float32))
ALL_DEAD_ENDS = (ANY_DEAD_END, ANY_DEAD_END)


@kernel
def grow_tree(
    adjacency: Adjacency,
    costs: Costs,
    sources: Terminals,
    targets: Terminals,
    potential: Potential,
    dead_ends: tuple[int, int],
    limit: float,
    tree: Tree,
    heap: Longs,
) -> float:
    """Settle every vertex on a path no longer than `limit`, or than the shortest path to a target.

    Of the trees of dead ends, only the two in `dead_ends` are entered. The potential must be admissible,
    but need not be consistent. Return a length that no path through an unsettled vertex is shorter than.
    """
    for i in range(1, tree.touched[0] + 1):
        tree.distance[tree.touched[i]] = np.inf
    tree.touched[0] = heap[0] = 0
    for source, start in enumerate(sources.vertices):
        if sources.costs[source] < tree.distance[start]:
            _reach(tree, start, sources.costs[source], ~source, NO_ARC)
            push(heap, _key(potential, start, sources.costs[source]), start)
    pops, limit, key = 0, min(limit, UNREACHED / 1e10), 0.0
    # A new vertex whose key is nearly the least skips the heap, for a stack at the far end of its array.
    top = len(heap)
    while heap[0] or top < len(heap):
        if top < len(heap):
            vertex, top = unsigned(heap[top]), top + 1
        else:
            pops += 1
            if pops % _POPS_BETWEEN_GOAL_TESTS == 0:
                for target, last in enumerate(targets.vertices):
                    limit = min(limit, tree.distance[last] + targets.costs[target])
            key = first_priority(heap)
            if key > limit:
                return key
            vertex = unsigned(pop(heap))
            if key > _key(potential, vertex, tree.distance[vertex]):
                continue
        distance = tree.distance[vertex]
        rows = range(unsigned(adjacency.first[vertex]), unsigned(adjacency.first[vertex + 1]))
        for row in rows:  # so that all neighbours come from memory at once
            neighbour = adjacency.arcs[row, OTHER_END]
            prefetch(potential.rows, neighbour * potential.rows.shape[1])
            prefetch(tree.distance, neighbour)
            prefetch(adjacency.first, neighbour)
        for row in rows:
            dead_end = adjacency.arcs[row, DEAD_END]
            if (
                dead_end != NO_DEAD_END
                and dead_ends[1] != dead_end
                and ANY_DEAD_END != dead_ends[0] != dead_end
            ):
                continue
            farther, end = distance + cost_of(adjacency, row, costs), unsigned(adjacency.arcs[row, OTHER_END])
            if farther < tree.distance[end]:
                is_new = _reach(tree, end, farther, vertex, adjacency.arcs[row, ARC_NUMBER])
                end_key = _key(potential, end, farther)
                if is_new and end_key <= key * _NEARLY_FIRST:
                    top -= 1
                    heap[top] = end
                else:
                    prefetch(adjacency.arcs, adjacency.first[end] * adjacency.arcs.shape[1])
                    push(heap, end_key, adjacency.arcs[row, OTHER_END])
    return np.inf


@inlined
def cost_of(adjacency: Adjacency, row: int, costs: Costs) -> float:
    cost = costs.by_profile[unsigned(adjacency.arcs[row, PROFILE])]
    return cost + costs.surcharges[adjacency.arcs[row, ARC_NUMBER]] if len(costs.surcharges) else cost


@inlined
def _key(potential: Potential, vertex: int, distance: float) -> float:
    return single(distance) + potential_at(potential, vertex)


@inlined
def _reach(tree: Tree, vertex: int, distance: float, parent: int, arc: int) -> bool:
    """Record a shorter path to a vertex, and say whether it is the first."""
    is_new = tree.distance[vertex] == np.inf
    if is_new:
        tree.touched[0] += 1
        tree.touched[unsigned(tree.touched[0])] = vertex
    tree.distance[vertex], tree.parent[vertex], tree.arc[vertex] = distance, parent, arc
    return bool(is_new)
