"""Shortest paths between two places, which virtual arcs join to the graph."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.kernels.graph.dijkstra import (
    ANY_POCKET,
    NO_ARC,
    Adjacency,
    Costs,
    Pockets,
    Terminals,
    Tree,
    Waiting,
    grow_tree,
    wait_at,
)
from planner.kernels.graph.potentials import Potential, aim
from planner.kernels.runtime.jit import allocating_kernel, brief_kernel, helper, inlined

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
    pockets: Pockets,
    costs: Costs,
    virtual: VirtualArcs,
    potential: Potential,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> tuple[int, float, float]:
    """Grow a tree over all paths up to `limit`.

    Return the shortest path's last virtual arc and its length, and the radius that `grow_tree` gives.
    """
    sources, targets = _terminals(virtual, True), _terminals(virtual, False)
    aim(potential, targets.vertices, targets.costs)
    if limit == TO_THE_END:
        limit = _best_ending(virtual, costs.waiting, tree, False)[1]
    else:
        targets = _none_of(targets)
    radius = grow_tree(leaving, costs, sources, targets, potential, pockets, limit, tree, heap)
    last, length = _best_ending(virtual, costs.waiting, tree, True)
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
    every_pocket = Pockets(sources.vertices[:0], ANY_POCKET, ANY_POCKET)
    return grow_tree(entering, costs, sources, _none_of(sources), potential, every_pocket, limit, tree, heap)


@brief_kernel
def trace_path(tree: Tree, virtual: Records, last: int, arcs: Ints, shares: Floats) -> tuple[int, int]:
    """Write the path that ends with a virtual arc to the end of `arcs` and `shares`.

    Return where it starts in them, and the virtual arc that it begins with.
    """
    first, source = len(arcs), last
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
            last = source = ~tree.parent[vertex]
    return first, source


@allocating_kernel
def _terminals(virtual: VirtualArcs, is_start: bool) -> Terminals:
    """The arcs that start a leg come first, so a source has the number of its virtual arc."""
    vertices, arcs = np.empty(len(virtual.arcs), np.int32), np.empty(len(virtual.arcs), np.int32)
    costs, count = np.empty_like(virtual.costs), 0
    for number, arc in enumerate(virtual.arcs):
        outer, inner = (arc.tail, arc.head) if is_start else (arc.head, arc.tail)
        if outer == PLACE and inner != PLACE:
            vertices[count], costs[count], arcs[count] = inner, virtual.costs[number], _driven(arc)
            count += 1
    return Terminals(vertices[:count], costs[:count], arcs[:count])


@allocating_kernel
def _none_of(terminals: Terminals) -> Terminals:
    return Terminals(terminals.vertices[:0], terminals.costs[:0], terminals.arcs[:0])


@inlined
def _driven(virtual_arc: np.record) -> int:
    return virtual_arc.arc if virtual_arc.share > 0 else NO_ARC


@helper
def _best_ending(virtual: VirtualArcs, waiting: Waiting, tree: Tree, uses_tree: bool) -> tuple[int, float]:
    """The shortest path's last virtual arc, or -1, and its length. One that joins both places wins a tie."""
    best, least = -1, np.inf
    for number, arc in enumerate(virtual.arcs):
        is_direct = arc.tail == PLACE
        if arc.head == PLACE and (is_direct or uses_tree):
            before = 0.0 if is_direct else tree.distance[arc.tail]
            length = virtual.costs[number] + before + wait_at(waiting, _driven(arc), before)
            if length < least or (is_direct and length == least < np.inf):
                best, least = number, length
    return best, least
