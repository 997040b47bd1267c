"""Shortest paths between two places, which virtual arcs join to the graph."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.kernels.graph.dijkstra import (
    ALL_DEAD_ENDS,
    ANY_DEAD_END,
    NO_DEAD_END,
    Adjacency,
    Costs,
    Terminals,
    Tree,
    grow_tree,
)
from planner.kernels.graph.potentials import Potential
from planner.kernels.runtime.jit import allocating_kernel, brief_kernel, helper

PLACE = -1  # in a virtual arc, the place that the leg begins or ends at, in place of a vertex
# It drives `share` of the graph's `arc`. One that only ties a place to its node has `NO_ARC`.
VIRTUAL_ARC = np.dtype(
    [("tail", np.int32), ("head", np.int32), ("arc", np.int32), ("share", np.float64)], align=True
)
TO_THE_END = -1.0  # in place of a limit


class VirtualArcs(NamedTuple):
    """In order: those that leave a leg's first place, those that enter its last, and any that do both."""

    arcs: Records
    costs: Singles


@allocating_kernel
def find_path(
    leaving: Adjacency,
    dead_ends: Ints,
    costs: Costs,
    virtual: VirtualArcs,
    potential: Potential,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> tuple[int, float, float]:
    """Grow a tree over all paths up to `limit`. Given `dead_ends` by vertex, enter only the places' own.

    Return the shortest path's last virtual arc and its length, and the radius that `grow_tree` gives.
    """
    sources, targets = _terminals(virtual, True), _terminals(virtual, False)
    entered = (_dead_end_of(dead_ends, sources), _dead_end_of(dead_ends, targets))
    if limit == TO_THE_END:
        limit = _best_ending(virtual, tree, False)[1]
    else:
        targets = Terminals(targets.vertices[:0], targets.costs[:0])
    radius = grow_tree(leaving, costs, sources, targets, potential, entered, limit, tree, heap)
    last, length = _best_ending(virtual, tree, True)
    return last, length, radius


@allocating_kernel
def grow_backward(
    entering: Adjacency,
    costs: Costs,
    virtual: VirtualArcs,
    potential: Potential,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> float:
    """Grow a tree back from a leg's last place, over all paths up to `limit`."""
    sources = _terminals(virtual, False)
    no_targets = Terminals(sources.vertices[:0], sources.costs[:0])
    return grow_tree(entering, costs, sources, no_targets, potential, ALL_DEAD_ENDS, limit, tree, heap)


@brief_kernel
def trace_path(tree: Tree, virtual: Records, last: int, arcs: Ints, shares: Floats) -> int:
    """Write the path that ends with a virtual arc to the end of `arcs` and `shares`. Return its start."""
    first = len(arcs)
    while last >= 0:
        end, last = virtual[last], -1
        if end.share > 0:
            first -= 1
            arcs[first], shares[first] = end.arc, end.share
        if end.tail != PLACE:
            vertex = end.tail
            while tree.parent[vertex] >= 0:
                first -= 1
                arcs[first], shares[first], vertex = tree.arc[vertex], 1.0, tree.parent[vertex]
            last = ~tree.parent[vertex]
    return first


@allocating_kernel
def _terminals(virtual: VirtualArcs, is_start: bool) -> Terminals:
    """The arcs that start a leg come first, so a source has the number of its virtual arc."""
    vertices, costs, count = np.empty(len(virtual.arcs), np.int32), np.empty_like(virtual.costs), 0
    for number, arc in enumerate(virtual.arcs):
        outer, inner = (arc.tail, arc.head) if is_start else (arc.head, arc.tail)
        if outer == PLACE and inner != PLACE:
            vertices[count], costs[count] = inner, virtual.costs[number]
            count += 1
    return Terminals(vertices[:count], costs[:count])


@helper
def _dead_end_of(dead_ends: Ints, terminals: Terminals) -> int:
    dead_end = NO_DEAD_END
    for vertex in terminals.vertices:
        dead_end = max(dead_end, dead_ends[vertex]) if len(dead_ends) else ANY_DEAD_END
    return dead_end


@helper
def _best_ending(virtual: VirtualArcs, tree: Tree, uses_tree: bool) -> tuple[int, float]:
    """The shortest path's last virtual arc, or -1, and its length. One that joins both places wins a tie."""
    best, least = -1, np.inf
    for number, arc in enumerate(virtual.arcs):
        is_direct = arc.tail == PLACE
        if arc.head == PLACE and (is_direct or uses_tree):
            length = virtual.costs[number] + (0.0 if is_direct else tree.distance[arc.tail])
            if length < least or (is_direct and length == least < np.inf):
                best, least = number, length
    return best, least
