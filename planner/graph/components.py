"""Connected components: which edges are joined to the main body of a network, and which are cut off."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Ints
from planner.graph.search_graph import SearchGraph
from planner.network.core import Network

# A component with this many nodes or approaches is a place of its own, as an island is.
_ISLAND_VERTICES = 1000
Connection = Literal["strong", "weak"]


@dataclass(frozen=True)
class Components:
    """Flags by edge."""

    leads_in: Flags  # a trip that starts on it can reach the largest component
    leads_out: Flags  # the largest component can reach it
    is_island: Flags


def components_of(tails: NDArray[Any], heads: NDArray[Any], size: int, connection: Connection) -> Ints:
    """The number of each vertex's component."""
    from scipy.sparse import csgraph  # slow to import, and many networks never need it

    return csgraph.connected_components(adjacency_matrix(tails, heads, size), connection=connection)[1]


def find_components(network: Network, graph: SearchGraph, is_open: Flags) -> Components:
    """The largest is that with most length of road. A graph with no cycle has weak components only."""
    tails, heads, edge, size = (
        graph.tail[is_open],
        graph.head[is_open],
        graph.edge[is_open],
        graph.vertex_count,
    )
    for connection in get_args(Connection):
        component = components_of(tails, heads, size, connection)
        inside = (component[tails] == component[heads]) & (tails != heads)
        if inside.any():
            break
    lengths_m = np.nan_to_num(network.edges.length_m[edge]) + 1.0
    in_largest = component == np.bincount(component[tails], inside * lengths_m, 1).argmax()

    leads_out = np.zeros(len(network.edges.ids), np.bool_)
    leads_out[edge[_reached(tails, heads, in_largest)[tails]]] = True
    is_island = ~in_largest & (np.bincount(component)[component] >= _ISLAND_VERTICES)
    after_edge = graph.head[graph.first_arc]
    leads_in = _reached(heads, tails, in_largest)[after_edge] & is_open[graph.first_arc]
    return Components(leads_in, leads_out, is_island[after_edge])


def through_vertices(graph: SearchGraph, is_open: Flags, is_public: Flags) -> Flags:
    """Those on public arcs from one main component to another, or within one.

    A main component is a large one, or the largest in its piece of the map. Where most roads lie on no
    cycle, as in a small sketch, weak components stand in for strong ones.
    """
    tails, heads, size = graph.tail[is_public], graph.head[is_public], graph.vertex_count
    component = components_of(tails, heads, size, "strong")
    on_cycles = np.unique(graph.edge[is_public][component[tails] == component[heads]])
    if 2 * len(on_cycles) <= is_public[graph.first_arc].sum():
        component = components_of(tails, heads, size, "weak")
    sizes = np.bincount(component)[component]
    piece = components_of(graph.tail[is_open], graph.head[is_open], size, "weak")
    largest = np.zeros(piece.max() + 1, np.int64)
    np.maximum.at(largest, piece, sizes)
    is_main = (sizes >= _ISLAND_VERTICES) | (sizes == largest[piece])
    return _reached(tails, heads, is_main) & _reached(heads, tails, is_main)


def _reached(tails: Ints, heads: Ints, is_start: Flags) -> Flags:
    from scipy.sparse import csgraph

    root, starts = len(is_start), np.flatnonzero(is_start)  # one more vertex leads to all the starts
    matrix = adjacency_matrix(np.r_[tails, np.full(len(starts), root)], np.r_[heads, starts], root + 1)
    reached = np.zeros(root + 1, np.bool_)
    reached[csgraph.breadth_first_order(matrix, root, return_predecessors=False)] = True
    return reached[:root]


def adjacency_matrix(tails: NDArray[Any], heads: NDArray[Any], size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))
