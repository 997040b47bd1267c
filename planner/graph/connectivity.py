"""How well a network's roads join its nodes, before any rules of the road."""

from dataclasses import dataclass

import numpy as np

from planner.graph.components import adjacency_matrix, components_of
from planner.network.core import Network

_SAMPLED_NODES = 100


@dataclass(frozen=True)
class Connectivity:
    """`pair_share` of the ordered pairs of nodes have a way between them. No road joins any two `parts`."""

    pair_share: float
    parts: int
    largest_part_share: float  # of the nodes


def measure_connectivity(network: Network) -> Connectivity:
    """Past 100 nodes outside the largest strong component, the share is estimated from so many of them."""
    from scipy.sparse.csgraph import breadth_first_order  # slow to import

    tails, heads, size = network.edges.tail, network.edges.head, len(network.nodes.ids)
    matrix, strong = adjacency_matrix(tails, heads, size), components_of(tails, heads, size, "strong")
    in_largest = strong == np.bincount(strong).argmax()

    def others_reached(node: int, is_backward: bool = False) -> np.ndarray:
        return breadth_first_order(matrix.T if is_backward else matrix, node, return_predecessors=False)[1:]

    # Those that lead to the largest component reach what it does, and as a rule little more.
    from_largest, rest = len(others_reached(int(in_largest.argmax()))), np.flatnonzero(~in_largest)
    pairs = float(in_largest.sum() * from_largest)
    if len(rest) > _SAMPLED_NODES:
        leading_in = np.intersect1d(rest, others_reached(int(in_largest.argmax()), is_backward=True))
        if in_largest.sum() > len(rest):
            pairs, rest = pairs + len(leading_in) * (from_largest + 1.0), np.setdiff1d(rest, leading_in)
    if len(rest):
        sample = np.random.default_rng(0).permutation(rest)[:_SAMPLED_NODES]
        pairs += len(rest) * float(np.mean([len(others_reached(node)) for node in sample]))
    part_sizes = np.bincount(components_of(tails, heads, size, "weak"))
    share = pairs / (size * (size - 1)) if size > 1 else 1.0
    return Connectivity(round(share, 4), len(part_sizes), round(float(part_sizes.max() / size), 4))
