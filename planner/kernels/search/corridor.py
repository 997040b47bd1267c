"""The corridor: the small graph that holds every route that could still be the best."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Ints, Records, Singles
from planner.kernels.graph.dijkstra import ARC_NUMBER, NO_ARC, OTHER_END, Adjacency, Costs, Tree, cost_of
from planner.kernels.graph.paths import PLACE, VirtualArcs
from planner.kernels.runtime.jit import allocating_kernel, brief_kernel, helper, inlined, shared_with_python
from planner.kernels.time.tables import TRAVERSAL_FIELDS

SOURCE, SINK = 0, 1
OUTSIDE = -1
NOT_VIRTUAL = -1

# `arc` is its number in the whole graph, and `virtual` its number among its leg's virtual arcs.
ARC = np.dtype(
    [(name, np.int32) for name in ("tail", "head", "arc", "virtual")] + TRAVERSAL_FIELDS, align=True
)


class Incidence(NamedTuple):
    """Vertex `v` has the arcs `arcs[first[v]:first[v + 1]]`, which lead to or from `ends`."""

    first: Ints
    arcs: Ints
    ends: Ints


class Corridor(NamedTuple):
    arcs: Records
    leaving: Incidence
    entering: Incidence
    # By vertex, the order in which a search from either end should take them.
    from_source: Singles
    to_sink: Singles


def corridor_of(arcs: Records, from_source: Singles, to_sink: Singles) -> Corridor:
    leaving, entering = (_incidence(arcs, len(to_sink), by_tail) for by_tail in (True, False))
    return Corridor(arcs, leaving, entering, from_source, to_sink)


@brief_kernel
def count_arcs(adjacency: Adjacency, tree: Tree) -> int:
    """The arcs at the vertices that a tree touched."""
    count = 0
    for vertex in tree.touched[1 : tree.touched[0] + 1]:
        count += adjacency.first[vertex + 1] - adjacency.first[vertex]
    return count


@allocating_kernel
def extract_corridor(
    entering: Adjacency,
    costs: Costs,
    virtual_arcs: VirtualArcs,
    forward: Tree,
    backward: Tree,
    limit: float,
    keeps_loops: bool,
    local: Ints,
    arcs: Records,
    distances: Singles,
) -> tuple[int, int, float]:
    """Write out the arcs on paths no longer than `limit`, but for their travel times.

    The two rows of `distances` get each vertex's from the source and to the sink. `local` is scratch by
    vertex, `OUTSIDE` before and after. Return the numbers of arcs and vertices, and the least length of a
    path that was refused.
    """
    virtual, vertices = virtual_arcs.arcs, backward.touched[1 : backward.touched[0] + 1]
    for end in virtual:
        if end.arc == NO_ARC:
            local[max(end.tail, end.head)] = SOURCE if end.tail == PLACE else SINK
    count = 2
    for vertex in vertices:
        if local[vertex] == OUTSIDE and forward.distance[vertex] + backward.distance[vertex] <= limit:
            local[vertex] = count
            distances[0, count], distances[1, count] = forward.distance[vertex], backward.distance[vertex]
            count += 1

    size, refused = 0, np.inf
    for vertex in vertices:
        if local[vertex] == OUTSIDE or (local[vertex] == SOURCE and not keeps_loops):
            continue
        for row in range(entering.first[vertex], entering.first[vertex + 1]):
            tail, cost = entering.arcs[row, OTHER_END], cost_of(entering, row, costs, 0.0)
            length = forward.distance[tail] + cost + backward.distance[vertex]
            if length > limit or length == np.inf or local[tail] == OUTSIDE:
                refused = min(refused, length)
            elif local[tail] != SINK and (keeps_loops or local[tail] != local[vertex]):
                _set_arc(
                    arcs[size], local[tail], local[vertex], entering.arcs[row, ARC_NUMBER], NOT_VIRTUAL, 1.0
                )
                size += 1
    for number, end in enumerate(virtual):
        tail = SOURCE if end.tail == PLACE else local[end.tail]
        head = SINK if end.head == PLACE else local[end.head]
        is_usable = end.arc != NO_ARC and virtual_arcs.costs[number] < np.inf
        if is_usable and tail not in (OUTSIDE, SINK) and head not in (OUTSIDE, SOURCE):
            _set_arc(arcs[size], tail, head, end.arc, number, end.share)
            size += 1

    for vertex in vertices:
        local[vertex] = OUTSIDE
    for end in virtual:
        if end.arc == NO_ARC:
            local[max(end.tail, end.head)] = OUTSIDE
    return size if keeps_loops else _drop_dead_ends(arcs[:size], count), count, refused


@inlined
def _set_arc(arc: np.record, tail: int, head: int, number: int, virtual: int, share: float) -> None:
    arc.tail, arc.head, arc.arc, arc.virtual, arc.share = tail, head, number, virtual, share


@brief_kernel
def _index_arcs(arcs: Records, by_tail: bool, out: Incidence) -> None:
    """A counting sort. `out.first` begins zeroed, with two more places than there are vertices."""
    first = out.first
    for arc in arcs:
        first[(arc.tail if by_tail else arc.head) + 2] += 1
    for vertex in range(len(first) - 2):
        first[vertex + 2] += first[vertex + 1]
    for number, arc in enumerate(arcs):
        near, far = (arc.tail, arc.head) if by_tail else (arc.head, arc.tail)
        out.arcs[first[near + 1]], out.ends[first[near + 1]] = number, far
        first[near + 1] += 1


@shared_with_python
def _incidence(arcs: Records, vertex_count: int, by_tail: bool) -> Incidence:
    first = np.zeros(vertex_count + 2, np.int32)
    incidence = Incidence(first, np.empty(len(arcs), np.int32), np.empty(len(arcs), np.int32))
    _index_arcs(arcs, by_tail, incidence)
    return incidence


@allocating_kernel
def _drop_dead_ends(arcs: Records, vertex_count: int) -> int:
    """Drop the vertices that a route could leave only by the way it came. Return the arcs that remain."""
    leaving, entering = _incidence(arcs, vertex_count, True), _incidence(arcs, vertex_count, False)
    is_dropped = np.zeros(vertex_count, np.bool_)
    for start in range(SINK + 1, vertex_count):
        vertex = start
        while vertex > SINK and not is_dropped[vertex]:
            before, befores = _neighbours(entering, vertex, is_dropped)
            after, afters = _neighbours(leaving, vertex, is_dropped)
            if befores and afters and (befores > 1 or afters > 1 or before != after):
                break
            is_dropped[vertex] = True
            vertex = max(before, after)
    size = 0
    for number in range(len(arcs)):
        if not (is_dropped[arcs[number].tail] or is_dropped[arcs[number].head]):
            arcs[size] = arcs[number]
            size += 1
    return size


@helper
def _neighbours(incidence: Incidence, vertex: int, is_dropped: Flags) -> tuple[int, int]:
    """One remaining neighbour, and whether there are none, one or more."""
    neighbour, count = OUTSIDE, 0
    for end in incidence.ends[incidence.first[vertex] : incidence.first[vertex + 1]]:
        if not is_dropped[end] and end != neighbour:
            neighbour, count = end, count + 1
    return neighbour, count
