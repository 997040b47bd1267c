"""Give a hierarchy's shortcuts their lengths, for one set of costs."""

import numpy as np

from planner.arrays import Ints, Singles
from planner.kernels.graph.dijkstra import OTHER_END, Adjacency, Costs, cost_of
from planner.kernels.graph.hierarchy import NO_RANK, Hierarchy
from planner.kernels.graph.potentials import DOWN, UP
from planner.kernels.runtime.jit import allocating_kernel, inlined, single, unsigned


@allocating_kernel
def customize(
    hierarchy: Hierarchy, leaving: Adjacency, entering: Adjacency, costs: Costs, lengths: Singles
) -> None:
    """Fill `lengths`, by direction and shortcut, with those of the shortest paths through lower ranks.

    Each rank takes its shortcuts' lengths from the triangles below them, as a left-looking Cholesky
    factorisation does. A finished rank waits in the list of the next higher neighbour that needs it.
    """
    first, higher, count = hierarchy.first, hierarchy.higher, len(hierarchy.first) - 1
    vertex_of, next_shortcut = np.empty(count, np.int32), first[:-1].copy()
    for vertex in range(len(hierarchy.rank)):
        if hierarchy.rank[vertex] != NO_RANK:
            vertex_of[hierarchy.rank[vertex]] = vertex
    first_waiting, next_waiting = np.full(count, NO_RANK, np.int32), np.empty(count, np.int32)
    by_rank = np.full((2, count), np.inf, np.float32)  # the lengths between the current rank and each
    for rank in range(count):
        vertex = vertex_of[rank]
        for direction, adjacency in ((UP, leaving), (DOWN, entering)):
            for row in range(adjacency.first[vertex], adjacency.first[vertex + 1]):
                other = hierarchy.rank[adjacency.arcs[row, OTHER_END]]
                if other > rank:
                    cost = cost_of(adjacency, row, costs, 0.0)
                    by_rank[direction, other] = min(by_rank[direction, other], cost)
        lower = first_waiting[rank]
        while lower != NO_RANK:
            link, end, following = next_shortcut[lower], first[lower + 1], next_waiting[lower]
            _lower_through(higher, lengths[UP], link + 1, end, lengths[DOWN, link], by_rank[UP])
            _lower_through(higher, lengths[DOWN], link + 1, end, lengths[UP, link], by_rank[DOWN])
            next_shortcut[lower] += 1
            _wait(hierarchy, lower, link + 1, first_waiting, next_waiting)
            lower = following
        for shortcut in range(first[rank], first[rank + 1]):
            for direction in (UP, DOWN):
                lengths[direction, shortcut] = by_rank[direction, higher[shortcut]]
                by_rank[direction, higher[shortcut]] = np.inf
        _wait(hierarchy, rank, first[rank], first_waiting, next_waiting)


@inlined
def _lower_through(higher: Ints, lengths: Singles, begin: int, end: int, link: float, out: Singles) -> None:
    if link < single(np.inf):
        for shortcut in range(unsigned(begin), unsigned(end)):
            other = unsigned(higher[shortcut])
            out[other] = min(out[other], link + lengths[shortcut])


@inlined
def _wait(hierarchy: Hierarchy, rank: int, shortcut: int, first_waiting: Ints, next_waiting: Ints) -> None:
    if shortcut + 1 < hierarchy.first[rank + 1]:  # the last is the base of no triangle
        other = hierarchy.higher[shortcut]
        next_waiting[rank], first_waiting[other] = first_waiting[other], rank
