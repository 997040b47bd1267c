"""The shape of a customizable contraction hierarchy (Dibbelt, Strasser and Wagner 2016).

Vertices are contracted in the order of their ranks, and each one's higher neighbours are then joined by
shortcuts. That needs no costs, so one shape serves every vehicle and hour. A rank's lowest higher
neighbour is its parent in the elimination tree, and all its other higher neighbours are ancestors too.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Ints
from planner.kernels.runtime.jit import allocating_kernel, inlined

NO_RANK = -1


class Hierarchy(NamedTuple):
    """Rank `r` has the shortcuts from `first[r]` to `first[r + 1]`, to the `higher` ranks in order."""

    rank: Ints  # by vertex; `NO_RANK` for one that no arc enters
    first: Ints
    higher: Ints


NO_HIERARCHY = Hierarchy(*np.empty((3, 0), np.int32))


@inlined
def parent_of(hierarchy: Hierarchy, rank: int) -> int:
    first = hierarchy.first[rank]
    return hierarchy.higher[first] if first < hierarchy.first[rank + 1] else NO_RANK


@allocating_kernel
def contract(first: Ints, neighbours: Ints, most: int, next_free: Ints, higher: Ints) -> bool:
    """List each rank's shortcuts in `higher` from `next_free` on, or only count them there if it is empty.

    Rank `r` has the `neighbours` from `first[r]` to `first[r + 1]`. Give up past `most` shortcuts in all.
    """
    count, total = len(next_free), 0
    parent, joined_to = np.full(count, NO_RANK, np.int32), np.empty(count, np.int32)
    for rank in range(count):
        joined_to[rank] = rank
        # A shortcut comes from each lower neighbour, and from its ancestors so far.
        for lower in neighbours[first[rank] : first[rank + 1]]:
            while lower < rank and joined_to[lower] != rank:
                if len(higher):
                    higher[next_free[lower]] = rank
                next_free[lower] += 1
                if parent[lower] == NO_RANK:
                    parent[lower] = rank
                joined_to[lower], lower, total = rank, parent[lower], total + 1
        if total > most:
            return False
    return True
