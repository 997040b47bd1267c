"""The small graph that holds every route that could still win."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Ints, Records, Singles
from planner.kernels.graph.dijkstra import EDGE, NO_EDGE, OTHER_END, PROFILE, Adjacency, Tree
from planner.kernels.runtime.jit import allocating_kernel, helper

SOURCE, SINK = 0, 1
OUTSIDE = -1
OPEN_END = -1  # in a link, the trip's own origin or destination

# `row` indexes the weights, and `origin` is the vertex of the whole graph that the arc leaves.
ARC = np.dtype(
    [(name, np.int32) for name in ("tail", "head", "edge", "profile", "row", "origin")]
    + [("share", np.float64)]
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


@allocating_kernel
def cut_corridor(
    entering: Adjacency,
    costs: Singles,
    surcharges: Singles,
    links: Records,
    outward: Tree,
    inward: Tree,
    limit: float,
    keeps_loops: bool,
    local: Ints,
) -> tuple[Corridor, float]:
    """The arcs on ways no longer than `limit`, and the least length of a way that was refused.

    `links` join the trip's ends to the graph. `local` is scratch by vertex, `OUTSIDE` before and after.
    """
    vertices = inward.touched[1 : inward.touched[0] + 1]
    from_source = np.zeros(len(vertices) + 2, np.float32)
    to_sink = np.zeros(len(vertices) + 2, np.float32)
    for link in links:
        if link.edge == NO_EDGE:
            local[max(link.tail, link.head)] = SOURCE if link.tail == OPEN_END else SINK
    count, room = 2, len(links)
    for vertex in vertices:
        room += entering.first[vertex + 1] - entering.first[vertex]
        if local[vertex] == OUTSIDE and outward.distance[vertex] + inward.distance[vertex] <= limit:
            local[vertex] = count
            from_source[count], to_sink[count] = outward.distance[vertex], inward.distance[vertex]
            count += 1

    arcs = np.empty(room, ARC)
    size, refused = 0, np.inf
    for vertex in vertices:
        if local[vertex] == OUTSIDE or (local[vertex] == SOURCE and not keeps_loops):
            continue
        for i in range(entering.first[vertex], entering.first[vertex + 1]):
            tail, profile = entering.arcs[i, OTHER_END], entering.arcs[i, PROFILE]
            edge = entering.arcs[i, EDGE]
            if len(surcharges) and surcharges[edge] == np.inf:
                continue
            length = outward.distance[tail] + costs[profile] + inward.distance[vertex]
            if length > limit or local[tail] == OUTSIDE:
                refused = min(refused, length)
            elif local[tail] != SINK and (keeps_loops or local[tail] != local[vertex]):
                arc = arcs[size]
                arc.tail, arc.head, arc.edge, arc.origin = local[tail], local[vertex], edge, tail
                arc.profile, arc.row, arc.share = profile, profile, 1.0
                size += 1
    for link in links:
        tail = SOURCE if link.tail == OPEN_END else local[link.tail]
        head = SINK if link.head == OPEN_END else local[link.head]
        if link.edge != NO_EDGE and tail not in (OUTSIDE, SINK) and head not in (OUTSIDE, SOURCE):
            arcs[size] = link
            arcs[size].tail, arcs[size].head = tail, head
            size += 1

    for vertex in vertices:
        local[vertex] = OUTSIDE
    for link in links:
        if link.edge == NO_EDGE:
            local[max(link.tail, link.head)] = OUTSIDE
    arcs = arcs[:size] if keeps_loops else _without_dead_ends(arcs[:size], count)
    leaving, arriving = index_arcs(arcs, count, True), index_arcs(arcs, count, False)
    return Corridor(arcs, leaving, arriving, from_source[:count], to_sink[:count]), refused


@allocating_kernel
def index_arcs(arcs: Records, vertex_count: int, by_tail: bool) -> Incidence:
    first = np.zeros(vertex_count + 2, np.int32)
    for arc in arcs:
        first[(arc.tail if by_tail else arc.head) + 2] += 1
    for vertex in range(vertex_count):
        first[vertex + 2] += first[vertex + 1]
    order, ends = np.empty(len(arcs), np.int32), np.empty(len(arcs), np.int32)
    for number, arc in enumerate(arcs):
        near, far = (arc.tail, arc.head) if by_tail else (arc.head, arc.tail)
        order[first[near + 1]], ends[first[near + 1]] = number, far
        first[near + 1] += 1
    return Incidence(first[:-1], order, ends)


@allocating_kernel
def _without_dead_ends(arcs: Records, vertex_count: int) -> Records:
    """Drop the vertices that a route could leave only by the way it came."""
    leaving, entering = index_arcs(arcs, vertex_count, True), index_arcs(arcs, vertex_count, False)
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
    return arcs[:size]


@helper
def _neighbours(incidence: Incidence, vertex: int, is_dropped: Flags) -> tuple[int, int]:
    """One remaining neighbour, and whether there are none, one or more."""
    neighbour, count = OUTSIDE, 0
    for end in incidence.ends[incidence.first[vertex] : incidence.first[vertex + 1]]:
        if not is_dropped[end] and end != neighbour:
            neighbour, count = end, count + 1
    return neighbour, count
