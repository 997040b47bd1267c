"""Shortest-path trees on fixed costs: Dijkstra's search, and A* (Hart, Nilsson and Raphael 1968)."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Singles
from planner.kernels.closures import NO_CLOSURE, NO_CLOSURES, Closures, release_at
from planner.kernels.graph.potentials import UNREACHED, Potential, potential_at
from planner.kernels.runtime.heap import first_priority, pop, push
from planner.kernels.runtime.jit import brief_kernel, helper, inlined, kernel, single, unsigned
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.kernels.runtime.simd import prefetch

OTHER_END, PROFILE, ARC_NUMBER, POCKET, DELAY = 0, 1, 2, 3, 4  # the columns of an adjacency
DELAY_UNITS = 256  # to a step
NO_ARC = -1
NO_POCKET, ANY_POCKET = -1, -2
_POPS_BETWEEN_GOAL_TESTS = 16
_NEARLY_FIRST = 1.002


class Adjacency(NamedTuple):
    """The rows of `arcs` from `first[v]` to `first[v + 1]` all leave, or all enter, vertex `v`."""

    first: Ints
    arcs: Ints  # POCKET is that of the other end


class Timetables(NamedTuple):
    """Timetable `t` has the periods from `first[t]` to `first[t + 1]`, in order."""

    of_arc: Ints  # its timetable or -1; empty if no arc has one
    first: Longs
    # Rows of the step at which a period ends, and the step that its entrants count as waiting until.
    periods: Longs


NO_TIMETABLES = Timetables(np.empty(0, np.int32), np.zeros(1, np.int64), np.empty((0, 2), np.int64))


class Waiting(NamedTuple):
    """How a search meets closures and timetables. It passes no closure with a wait of over `longest`."""

    closure: Ints  # by arc, or empty
    closures: Closures
    start: int = 0  # the step at distance 0
    longest: float = np.inf
    # Whether distances are times. If not, every arc is met at the start, and a shorter wait costs nothing.
    follows_clock: bool = True
    timetables: Timetables = NO_TIMETABLES


NO_WAITING = Waiting(np.empty(0, np.int32), NO_CLOSURES)


class Timing(NamedTuple):
    """Costs that follow the clock, which is cut into slots. An arc costs the least of those in its window.

    If its tail is at distance d and has the potential p, that window runs from the slot `earliest + pace × d`
    to the slot `latest − pace × p`. A search writes what this adds, and `fixed`, to the costs' `surcharges`.
    """

    extras: Singles  # over the costs by profile; by profile and slot, or empty
    fixed: Singles  # the surcharges that hold at all times
    earliest: float = 0.0
    latest: float = 0.0
    pace: float = 0.0


NO_TIMING = Timing(np.empty((0, 0), np.float32), np.empty(0, np.float32))


class Costs(NamedTuple):
    by_profile: Singles
    surcharges: Singles  # by arc, or empty; infinite for an arc that may not be used
    fraction_weight: float = 1.0  # what the fraction of a step in a delay is multiplied by
    waiting: Waiting = NO_WAITING
    timing: Timing = NO_TIMING


class Pockets(NamedTuple):
    """A pocket is a part of the graph that serves only trips which begin or end in it.

    Only the origin's and the destination's are entered. With `ANY_POCKET` for the destination, all are
    entered, but only the origin's is left. With it for the origin too, pockets are ignored.
    """

    of_vertex: Ints
    origin: int
    destination: int


IGNORING_POCKETS = Pockets(np.empty(0, np.int32), ANY_POCKET, ANY_POCKET)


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
    arcs: Ints  # whose closures apply there, or `NO_ARC`


NO_SURCHARGES = np.empty(0, np.float32)
NO_TERMINALS = Terminals(np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.int32))


@kernel
def grow_tree(
    adjacency: Adjacency,
    costs: Costs,
    sources: Terminals,
    targets: Terminals,
    potential: Potential,
    pockets: Pockets,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> float:
    """Settle every vertex on a path no longer than `limit`, or than the shortest path to a target.

    The potential must be admissible, but need not be consistent. Return a length that no path through an
    unsettled vertex is shorter than.
    """
    for i in range(1, tree.touched[0] + 1):
        tree.distance[tree.touched[i]] = np.inf
    tree.touched[0] = heap[0] = 0
    for source, start in enumerate(sources.vertices):
        cost = single(sources.costs[source] + wait_at(costs.waiting, sources.arcs[source], 0.0))
        if cost < tree.distance[start]:
            _reach(tree, start, cost, ~source, NO_ARC)
            push(heap, _key(potential, start, cost), start)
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
                    wait = wait_at(costs.waiting, targets.arcs[target], tree.distance[last])
                    limit = min(limit, tree.distance[last] + targets.costs[target] + wait)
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
            prefetch(potential.hierarchy.rank, neighbour)
            prefetch(tree.distance, neighbour)
            prefetch(adjacency.first, neighbour)
        if len(costs.timing.extras):
            _charge_by_clock(adjacency, rows, costs, distance, potential_at(potential, vertex))
        for row in rows:
            if not _may_pass(pockets, vertex, adjacency.arcs[row, POCKET]):
                continue
            farther, end = (
                distance + cost_of(adjacency, row, costs, distance),
                unsigned(adjacency.arcs[row, OTHER_END]),
            )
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
def _charge_by_clock(adjacency: Adjacency, rows: range, costs: Costs, distance: float, rest: float) -> None:
    timing, last_slot = costs.timing, costs.timing.extras.shape[1] - 1.0
    first = int(min(max(timing.earliest + timing.pace * distance, 0.0), last_slot))
    last = int(min(max(timing.latest - timing.pace * rest, first), last_slot))
    for row in rows:
        arc, extra = adjacency.arcs[row, ARC_NUMBER], single(np.inf)
        for slot in range(unsigned(first), unsigned(last + 1)):
            extra = min(extra, timing.extras[unsigned(adjacency.arcs[row, PROFILE]), slot])
        costs.surcharges[arc] = extra + (timing.fixed[arc] if len(timing.fixed) else single(0.0))


@brief_kernel
def clear_surcharges(adjacency: Adjacency, tree: Tree, surcharges: Singles) -> None:
    """Zero those that a search with a `Timing` wrote, if there are any."""
    for vertex in tree.touched[1 : tree.touched[0] + 1 if len(surcharges) else 0]:
        for row in range(adjacency.first[vertex], adjacency.first[vertex + 1]):
            surcharges[adjacency.arcs[row, ARC_NUMBER]] = 0.0


@brief_kernel
def add_waits(waiting: Waiting, arcs: Ints, distances: Floats) -> None:
    for i, arc in enumerate(arcs):
        distances[i] += wait_at(waiting, arc, distances[i])


@inlined
def cost_of(adjacency: Adjacency, row: int, costs: Costs, distance: float) -> float:
    """Of an arc that is entered at some distance."""
    arc, delay = adjacency.arcs[row, ARC_NUMBER], unsigned(adjacency.arcs[row, DELAY])
    whole, fraction = single(delay // unsigned(DELAY_UNITS)), single(delay % unsigned(DELAY_UNITS))
    cost = costs.by_profile[unsigned(adjacency.arcs[row, PROFILE])]
    cost += single(ROUND_DOWN) * whole + single(ROUND_DOWN * costs.fraction_weight / DELAY_UNITS) * fraction
    cost += costs.surcharges[arc] if len(costs.surcharges) else single(0.0)
    return cost + wait_at(costs.waiting, arc, distance)


@inlined
def wait_at(waiting: Waiting, arc: int, distance: float) -> float:
    is_closed = len(waiting.closure) and arc != NO_ARC and waiting.closure[arc] != NO_CLOSURE
    is_timetabled = len(waiting.timetables.of_arc) and arc != NO_ARC and waiting.timetables.of_arc[arc] >= 0
    if not (is_closed or is_timetabled) or distance == np.inf:
        return single(0.0)
    step = release = waiting.start + (int(distance) if waiting.follows_clock else 0)
    if is_closed:
        release = release_at(waiting.closures, waiting.closure[arc], step)[0]
        if release - step > waiting.longest:
            return single(np.inf)
    if is_timetabled:
        release = _next_departure(waiting.timetables, waiting.timetables.of_arc[arc], release)
    return single((release - step) * waiting.follows_clock)


@helper
def _next_departure(timetables: Timetables, timetable: int, step: int) -> int:
    for period in timetables.periods[timetables.first[timetable] : timetables.first[timetable + 1]]:
        if step < period[0]:
            return max(period[1] + 0, step)
    return step


@inlined
def _may_pass(pockets: Pockets, tail: int, head_pocket: int) -> bool:
    if pockets.destination != ANY_POCKET:
        return head_pocket in (NO_POCKET, pockets.origin, pockets.destination)
    if pockets.origin == ANY_POCKET:
        return True
    tail_pocket = pockets.of_vertex[tail]
    return bool(tail_pocket in (NO_POCKET, pockets.origin, head_pocket))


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
