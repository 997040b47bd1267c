"""Which edges are joined to the main body of a network, and which are cut-off stubs."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Flags
from planner.kernels.graph.dijkstra import EDGE, OTHER_END
from planner.network.core import Network
from planner.routing.graph import SearchGraph

# A piece with this many vertices is a place of its own, and no point is moved off it.
_ISLAND_VERTICES = 1000


@dataclass(frozen=True)
class Mainland:
    """Flags by edge."""

    leads_in: Flags  # a trip that starts on it can reach the main body
    leads_out: Flags  # the main body can reach it
    is_island: Flags


def find_mainland(network: Network, graph: SearchGraph) -> Mainland:
    """The main body is the longest strongly connected piece or, with no cycle, connected piece."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and most queries never need it

    tails, heads = graph.tails, graph.leaving.arcs[:, OTHER_END]
    edge, size = graph.leaving.arcs[:, EDGE], graph.vertex_count
    arcs = csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
    for connection in ("strong", "weak"):
        _, piece = csgraph.connected_components(arcs, connection=connection)
        inside = (piece[tails] == piece[heads]) & (tails != heads)
        if inside.any():
            break
    lengths_m = np.nan_to_num(network.edges.length_m[edge]) + 1.0
    main = np.bincount(piece[tails], inside * lengths_m).argmax()
    in_main = piece == main

    def joined(matrix: csr_array) -> Flags:
        reached = in_main.copy()
        reached[csgraph.breadth_first_order(matrix, in_main.argmax(), True, False)] = True
        return reached

    leads_out = np.zeros(len(network.edges.ids), np.bool_)
    leads_out[edge[joined(arcs)[tails]]] = True
    is_island = ~in_main & (np.bincount(piece)[piece] >= _ISLAND_VERTICES)
    return Mainland(joined(arcs.T)[graph.edge_vertex], leads_out, is_island[graph.edge_vertex])
