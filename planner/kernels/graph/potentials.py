"""A* potentials: lower bounds on the cost that remains from each vertex. Every search reads this one form.

Those of a hierarchy are exact for the costs that it was customized with, and are worked out only for the
vertices that a search meets (CH-Potentials: Strasser and Zeitz 2021).
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Ints, Singles
from planner.kernels.graph.hierarchy import NO_HIERARCHY, NO_RANK, Hierarchy, parent_of
from planner.kernels.runtime.jit import inlined, kernel, single, unsigned
from planner.kernels.runtime.rounding import ROUND_DOWN

UP, DOWN = 0, 1  # the directions of a shortcut
UNKNOWN = -1.0
UNREACHED = 1e30  # in place of infinity, where that could be multiplied by 0


class Potential(NamedTuple):
    """With a hierarchy, `values` are by rank, and `UNKNOWN` but for the ranks in `known`.

    Without one they are by vertex or, for Dijkstra's search, empty.
    """

    values: Singles
    known: Ints = np.empty(0, np.int32)  # its count, and then the ranks
    hierarchy: Hierarchy = NO_HIERARCHY
    lengths: Singles = np.empty((2, 0), np.float32)  # by direction and shortcut
    scale: float = 1.0  # what those are multiplied by; above 0


NO_POTENTIAL = Potential(np.empty(0, np.float32))


@kernel
def aim(potential: Potential, targets: Ints, costs: Singles) -> None:
    """Make a hierarchy's potential that of ending at one of `targets`, for its cost."""
    hierarchy, values, known = potential.hierarchy, potential.values, potential.known
    if not len(hierarchy.rank):
        return
    for rank in known[1 : known[0] + 1]:
        values[rank] = UNKNOWN
    known[0] = 0
    for number, target in enumerate(targets):
        rank = hierarchy.rank[target]
        if rank != NO_RANK:
            _list_ancestors(potential, rank)
            values[rank] = min(values[rank], ROUND_DOWN * costs[number])
    # Each target's ancestors were listed as far as an earlier one's, so the later lists lie lower.
    ancestors, scale = known[1 : known[0] + 1], single(potential.scale)
    for rank in ancestors[::-1]:
        for shortcut in _shortcuts(hierarchy, rank):
            other = unsigned(hierarchy.higher[shortcut])
            values[other] = min(values[other], values[rank] + scale * potential.lengths[DOWN, shortcut])
    _go_up_first(potential, ancestors)


@inlined
def potential_at(potential: Potential, vertex: int) -> float:
    if not len(potential.hierarchy.rank):
        return potential.values[vertex] if len(potential.values) else single(0.0)
    rank = potential.hierarchy.rank[vertex]
    if rank == NO_RANK:
        return single(0.0)
    if potential.values[unsigned(rank)] == UNKNOWN:
        begin = potential.known[0] + 1
        _list_ancestors(potential, rank)
        _go_up_first(potential, potential.known[begin : potential.known[0] + 1])
    return potential.values[unsigned(rank)]


@inlined
def _list_ancestors(potential: Potential, rank: int) -> None:
    """Add to `known`, with no way to a target yet, a rank and its unknown ancestors. The highest is first."""
    known, begin = potential.known, potential.known[0] + 1
    while rank != NO_RANK and potential.values[rank] == UNKNOWN:
        known[0] += 1
        known[known[0]], potential.values[rank] = rank, np.inf
        rank = parent_of(potential.hierarchy, rank)
    added = known[begin : known[0] + 1]
    for i in range(len(added) // 2):
        added[i], added[-1 - i] = added[-1 - i], added[i]


@inlined
def _go_up_first(potential: Potential, ranks: Ints) -> None:
    """Lower each rank's value to that of the best way which begins with one of its shortcuts."""
    values, scale = potential.values, single(potential.scale)
    for rank in ranks:
        least = values[rank]
        for shortcut in _shortcuts(potential.hierarchy, rank):
            ahead = values[unsigned(potential.hierarchy.higher[shortcut])]
            least = min(least, ahead + scale * potential.lengths[UP, shortcut])
        values[rank] = least


@inlined
def _shortcuts(hierarchy: Hierarchy, rank: int) -> range:
    return range(unsigned(hierarchy.first[rank]), unsigned(hierarchy.first[rank + 1]))


@kernel
def closest_costs(references: Singles, totals: Singles, costs: Singles, most: float) -> tuple[int, float]:
    """The row of `references` whose total is greatest once it is scaled to fit under `costs`, and that scale.

    No scale is above `most`.
    """
    best, best_scale, best_total = 0, 0.0, -1.0
    for number, reference in enumerate(references):
        scale = most
        for profile, own in enumerate(reference):
            if costs[profile] < scale * own:
                scale = costs[profile] / own
                if scale * totals[number] <= best_total:
                    break
        if scale * totals[number] > best_total:
            best, best_scale, best_total = number, scale, scale * totals[number]
    return best, best_scale
