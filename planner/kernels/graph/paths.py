"""Shortest ways between the two ends of a stage, which its links join to the graph."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.kernels.graph.dijkstra import (
    EVERY_SPUR,
    LANDMARK_COLUMNS,
    NO_SPUR,
    UNREACHED,
    Adjacency,
    Guide,
    Seeds,
    Tree,
    grow_tree,
)
from planner.kernels.runtime.jit import allocating_kernel, brief_kernel, helper
from planner.kernels.search.corridor import OPEN_END

TO_THE_END = -1.0  # in place of a limit


class Bearings(NamedTuple):
    """Distances from and to landmarks, as in a `Guide`, that no cost is below once they are scaled."""

    rows: Singles
    scale: float
    rounding: float  # the most that single precision can have added to a difference of rows


@brief_kernel
def closest_metric(metrics: Singles, costs: Singles) -> tuple[int, float]:
    """The row of `metrics` that is longest once scaled down to fit under `costs`, and that scale."""
    best, best_scale, best_total = 0, 0.0, -1.0
    for number, metric in enumerate(metrics):
        scale, total = 1e6, 0.0
        for profile, own in enumerate(metric):
            total += own
            if costs[profile] < scale * own:
                scale = costs[profile] / own
        if scale * total > best_total:
            best, best_scale, best_total = number, scale, scale * total
    return best, best_scale


@allocating_kernel
def find_way(
    leaving: Adjacency,
    spurs: Ints,
    costs: Singles,
    surcharges: Singles,
    links: Records,
    bearings: Bearings,
    limit: float,
    tree: Tree,
    heap: Longs,
) -> tuple[Ints, Floats, float, float]:
    """Grow a tree over all ways up to `limit`, but into no other of the `spurs` (if any) than the ends'.

    Return the shortest way's edges, shares and length, and the radius that `grow_tree` gives.
    """
    seeds, goals = _seeds(links, costs, True), _seeds(links, costs, False)
    target = np.full(LANDMARK_COLUMNS, -UNREACHED, np.float32)
    for vertex in goals.vertices:
        for column in range(LANDMARK_COLUMNS):
            target[column] = max(target[column], bearings.rows[vertex, column] + bearings.rounding)
    guide = Guide(bearings.rows, target, bearings.scale, _spur_of(spurs, seeds), _spur_of(spurs, goals))
    if limit == TO_THE_END:
        limit = _best_ending(links, costs, tree, False)[1]
    else:
        goals = Seeds(goals.vertices[:0], goals.costs[:0])
    radius = grow_tree(leaving, costs, surcharges, seeds, goals, guide, limit, tree, heap)
    last, length = _best_ending(links, costs, tree, True)
    edges, shares = _trace_back(tree, links, last if length < np.inf else -1)
    return edges, shares, length, radius


@allocating_kernel
def grow_inward(
    entering: Adjacency,
    costs: Singles,
    surcharges: Singles,
    links: Records,
    outward: Tree,
    limit: float,
    inward: Tree,
    heap: Longs,
) -> float:
    """Grow a tree back from the end, over just the vertices of `outward` on ways up to `limit`."""
    seeds = _seeds(links, costs, False)
    no_goals = Seeds(seeds.vertices[:0], seeds.costs[:0])
    guide = Guide(outward.distance.reshape(-1, 1), no_goals.costs, 0.0, EVERY_SPUR, EVERY_SPUR)
    return grow_tree(entering, costs, surcharges, seeds, no_goals, guide, limit, inward, heap)


@allocating_kernel
def _seeds(links: Records, costs: Singles, is_start: bool) -> Seeds:
    """The links that start a way come first, so that such a seed has its link's number."""
    vertices, own_costs, count = np.empty(len(links), np.int32), np.empty(len(links), np.float32), 0
    for link in links:
        outer, inner = (link.tail, link.head) if is_start else (link.head, link.tail)
        if outer == OPEN_END and inner != OPEN_END:
            vertices[count], own_costs[count] = inner, costs[link.row]
            count += 1
    return Seeds(vertices[:count], own_costs[:count])


@helper
def _spur_of(spurs: Ints, seeds: Seeds) -> int:
    spur = NO_SPUR
    for vertex in seeds.vertices:
        spur = max(spur, spurs[vertex]) if len(spurs) else EVERY_SPUR
    return spur


@helper
def _best_ending(links: Records, costs: Singles, tree: Tree, uses_tree: bool) -> tuple[int, float]:
    """The last link of the shortest way, and its length. A direct link wins a tie."""
    best, least = -1, np.inf
    for number, link in enumerate(links):
        is_direct = link.tail == OPEN_END
        if link.head == OPEN_END and (is_direct or uses_tree):
            length = costs[link.row] + (0.0 if is_direct else tree.distance[link.tail])
            if length < least or (is_direct and length == least):
                best, least = number, length
    return best, least


@allocating_kernel
def _trace_back(tree: Tree, links: Records, last: int) -> tuple[Ints, Floats]:
    """The legs of the way that ends with a link, but for those of no length."""
    room = tree.touched[0] + 2
    edges, shares, first = np.empty(room, np.int32), np.empty(room), room
    while last >= 0:
        link, last = links[last], -1
        if link.share > 0:
            first -= 1
            edges[first], shares[first] = link.edge, link.share
        if link.tail != OPEN_END:
            vertex = link.tail
            while tree.parent[vertex] >= 0:
                first -= 1
                edges[first], shares[first], vertex = tree.edge[vertex], 1.0, tree.parent[vertex]
            last = ~tree.parent[vertex]
    return edges[first:].copy(), shares[first:].copy()
