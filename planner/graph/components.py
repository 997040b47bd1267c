"""Which edges are joined to a network's largest strong component, and which are cut off from it."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Flags
from planner.graph.search_graph import SearchGraph
from planner.network.core import Network

# A component with this many vertices is a place of its own, and no point is moved off it.
_ISLAND_VERTICES = 1000


@dataclass(frozen=True)
class Components:
    """Flags by edge."""

    leads_in: Flags  # a trip that starts on it can reach the largest component
    leads_out: Flags  # the largest component can reach it
    is_island: Flags


def find_components(network: Network, graph: SearchGraph) -> Components:
    """The largest is that with most length of road. A graph with no cycle has weak components only."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and most queries never need it

    tails, heads, edge, size = graph.tail, graph.head, graph.edge, graph.vertex_count
    arcs = csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
    for connection in ("strong", "weak"):
        _, component = csgraph.connected_components(arcs, connection=connection)
        inside = (component[tails] == component[heads]) & (tails != heads)
        if inside.any():
            break
    lengths_m = np.nan_to_num(network.edges.length_m[edge]) + 1.0
    largest = np.bincount(component[tails], inside * lengths_m).argmax()
    in_largest = component == largest

    def joined(matrix: csr_array) -> Flags:
        reached = in_largest.copy()
        reached[csgraph.breadth_first_order(matrix, in_largest.argmax(), True, False)] = True
        return reached

    leads_out = np.zeros(len(network.edges.ids), np.bool_)
    leads_out[edge[joined(arcs)[tails]]] = True
    is_island = ~in_largest & (np.bincount(component)[component] >= _ISLAND_VERTICES)
    after_edge = heads[graph.first_arc]
    return Components(joined(arcs.T)[after_edge], leads_out, is_island[after_edge])
