"""Shortest-path trees on fixed costs: Dijkstra's search, or A* guided by an opposite tree."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Ints, Longs, Singles
from planner.kernels.runtime.heap import first_priority, pop, push
from planner.kernels.runtime.jit import inlined, kernel, single, unsigned
from planner.kernels.runtime.simd import largest, load, prefetch

OTHER_END, PROFILE, EDGE, SPUR = 0, 1, 2, 3
NO_SPUR, EVERY_SPUR = -1, -2
NO_EDGE = -1
LANDMARK_COLUMNS = 16
UNREACHED = 1e30  # in place of infinity, so that two of them cancel
_POPS_BETWEEN_GOAL_TESTS = 16
_SOON = 1.002


class Adjacency(NamedTuple):
    """The rows of `arcs` from `first[v]` to `first[v + 1]` all leave, or all enter, vertex `v`."""

    first: Ints
    arcs: Ints  # columns OTHER_END, PROFILE, EDGE, and the SPUR that the other end is in


class Tree(NamedTuple):
    """Reused between searches: only the vertices that the last one touched are cleared."""

    distance: Singles
    parent: Ints  # the vertex before, or the complement of a seed's number
    edge: Ints
    touched: Ints  # its count, and then the vertices


class Seeds(NamedTuple):
    vertices: Ints
    costs: Singles


class Guide(NamedTuple):
    """`scale` times the greatest of `rows[v] − target` is at most the cost that remains from `v`.

    A row holds a vertex's distances from landmarks, negated, and to them. With a single column it is
    its exact remaining cost, and there is no target.
    """

    rows: Singles
    target: Singles
    scale: float
    # A spur is a tree of dead ends, which only a route that starts or ends in it can use.
    start_spur: int = EVERY_SPUR
    end_spur: int = EVERY_SPUR


NO_SURCHARGES = np.empty(0, np.float32)
NO_SEEDS = Seeds(np.empty(0, np.int32), np.empty(0, np.float32))
UNGUIDED = Guide(np.empty((0, 0), np.float32), np.empty(0, np.float32), 0.0)


@kernel
def grow_tree(
    adjacency: Adjacency,
    costs: Singles,
    surcharges: Singles,
    seeds: Seeds,
    goals: Seeds,
    guide: Guide,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> float:
    """Settle every vertex on a way no longer than `limit`, or than the best way to a goal.

    `costs` is by profile and `surcharges` by edge, or empty. Return a length that every way through an
    unsettled vertex reaches: infinity if there is none.
    """
    for i in range(1, tree.touched[0] + 1):
        tree.distance[tree.touched[i]] = np.inf
    tree.touched[0] = heap[0] = 0
    for seed, start in enumerate(seeds.vertices):
        if seeds.costs[seed] < tree.distance[start]:
            _reach(tree, start, seeds.costs[seed], ~seed, NO_EDGE)
            push(heap, _key(guide, start, seeds.costs[seed]), start)
    pops, limit, key = 0, min(limit, UNREACHED / 1e10), 0.0
    # A new vertex that would soon be first skips the heap, and waits at the far end of its array.
    top = len(heap)
    while heap[0] or top < len(heap):
        if top < len(heap):
            vertex, top = unsigned(heap[top]), top + 1
        else:
            pops += 1
            if pops % _POPS_BETWEEN_GOAL_TESTS == 0:
                for goal, last in enumerate(goals.vertices):
                    limit = min(limit, tree.distance[last] + goals.costs[goal])
            key = first_priority(heap)
            if key > limit:
                return key
            vertex = unsigned(pop(heap))
            if key > _key(guide, vertex, tree.distance[vertex]):
                continue
        distance = tree.distance[vertex]
        arcs = range(unsigned(adjacency.first[vertex]), unsigned(adjacency.first[vertex + 1]))
        for arc in arcs:  # so that all neighbours come from memory at once
            neighbour = adjacency.arcs[arc, OTHER_END]
            prefetch(guide.rows, neighbour * guide.rows.shape[1])
            prefetch(tree.distance, neighbour)
            prefetch(adjacency.first, neighbour)
        for arc in arcs:
            edge, spur = adjacency.arcs[arc, EDGE], adjacency.arcs[arc, SPUR]
            if spur != NO_SPUR and guide.end_spur != spur and EVERY_SPUR != guide.start_spur != spur:
                continue
            farther = distance + costs[unsigned(adjacency.arcs[arc, PROFILE])]
            if len(surcharges):
                farther += surcharges[edge]
            end = unsigned(adjacency.arcs[arc, OTHER_END])
            if farther < tree.distance[end]:
                is_new, end_key = _reach(tree, end, farther, vertex, edge), _key(guide, end, farther)
                if is_new and end_key <= key * _SOON:
                    top -= 1
                    heap[top] = end
                else:
                    prefetch(adjacency.arcs, adjacency.first[end] * adjacency.arcs.shape[1])
                    push(heap, end_key, adjacency.arcs[arc, OTHER_END])
    return np.inf


@inlined
def _key(guide: Guide, vertex: int, distance: float) -> float:
    if guide.rows.shape[1] == LANDMARK_COLUMNS:
        row = load(guide.rows, vertex * LANDMARK_COLUMNS, LANDMARK_COLUMNS)
        ahead = max(largest(row - load(guide.target, 0, LANDMARK_COLUMNS)), single(0.0))
        return single(distance) + single(guide.scale) * ahead
    return single(distance + guide.rows[vertex, 0]) if len(guide.rows) else single(distance)


@inlined
def _reach(tree: Tree, vertex: int, distance: float, parent: int, edge: int) -> bool:
    """Record a shorter way, and say whether it is the first."""
    is_new = tree.distance[vertex] == np.inf
    if is_new:
        tree.touched[0] += 1
        tree.touched[unsigned(tree.touched[0])] = vertex
    tree.distance[vertex], tree.parent[vertex], tree.edge[vertex] = distance, parent, edge
    return bool(is_new)
