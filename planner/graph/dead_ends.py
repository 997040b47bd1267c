"""Trees of dead ends, which only a route that starts or ends in one can use."""

import numpy as np

from planner.arrays import Ints
from planner.kernels.graph.dijkstra import NO_DEAD_END
from planner.network.core import Edges

_MAX_DEPTH = 20


def dead_end_trees(edges: Edges, node_count: int, junctions: Ints) -> Ints:
    """For each node in a tree of dead ends, that tree's first node, and `NO_DEAD_END` for the others.

    A route may come back to one of the restricted `junctions`, and so may turn round just off it.
    """
    low, high = np.minimum(edges.tail, edges.head), np.maximum(edges.tail, edges.head)
    pairs = np.array(
        np.divmod(np.unique((low.astype(np.int64) * node_count + high)[low != high]), node_count)
    )
    is_plain = np.ones(node_count, np.bool_)
    is_plain[junctions] = False
    layers = []
    for _ in range(_MAX_DEPTH):
        is_leaf = (np.bincount(pairs.ravel(), minlength=node_count) == 1)[pairs]
        is_cut = is_leaf & ~is_leaf[::-1] & is_plain[pairs[::-1]]
        if not is_cut.any():
            break
        layers.append((pairs[is_cut], pairs[::-1][is_cut]))
        pairs = pairs[:, ~is_cut.any(axis=0)]
    trees = np.full(node_count, NO_DEAD_END, np.int32)
    for leaves, stems in reversed(layers):
        trees[leaves] = np.where(trees[stems] == NO_DEAD_END, leaves, trees[stems])
    return trees
