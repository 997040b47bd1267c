"""Build the shape of a search graph's contraction hierarchy, in an order by nested dissection."""

import numpy as np
import pymetis
from scipy.sparse import coo_array, csr_array

from planner.arrays import Ints, Longs, offsets
from planner.graph.search_graph import NO_EDGE, SearchGraph
from planner.graph.turns import pair_keys
from planner.kernels.graph.hierarchy import NO_HIERARCHY, NO_RANK, Hierarchy, contract
from planner.network.core import Network

# A real map has about 10 shortcuts and a few hundred triangles for each vertex. A graph with no small
# separators has too many to be worth a hierarchy.
_MOST_SHORTCUTS, _MOST_SHORTCUTS_PER_VERTEX = 40_000_000, 25
_MOST_TRIANGLES, _MOST_TRIANGLES_PER_VERTEX = 1e9, 10_000


def build_hierarchy(network: Network, graph: SearchGraph) -> Hierarchy:
    """`NO_HIERARCHY` if it would be too large."""
    is_entered = np.bincount(graph.head, minlength=graph.vertex_count) > 0
    vertices, is_onward = np.flatnonzero(is_entered), is_entered[graph.tail]
    if not is_onward.any():
        return NO_HIERARCHY
    tails, heads, count = graph.tail[is_onward], graph.head[is_onward], len(vertices)
    group = np.zeros(graph.vertex_count, np.int64)
    group[vertices] = _roads_of(network, graph, vertices)
    between = _undirected(group[tails], group[heads], int(group.max()) + 1)
    _, position = pymetis.nested_dissection(pymetis.CSRAdjacency(between.indptr, between.indices))
    rank = np.full(graph.vertex_count, NO_RANK, np.int32)
    rank[vertices[np.argsort(np.asarray(position)[group[vertices]], kind="stable")]] = np.arange(count)

    joined, sizes = _undirected(rank[tails], rank[heads], count), np.zeros(count, np.int32)
    neighbours = joined.indptr.astype(np.int32), joined.indices.astype(np.int32)
    most = max(_MOST_SHORTCUTS, _MOST_SHORTCUTS_PER_VERTEX * count)
    if not contract(*neighbours, most, sizes, NO_HIERARCHY.higher):
        return NO_HIERARCHY
    if np.square(sizes, dtype=float).sum() / 2 > max(_MOST_TRIANGLES, _MOST_TRIANGLES_PER_VERTEX * count):
        return NO_HIERARCHY
    first = offsets(sizes).astype(np.int32)
    higher = np.empty(first[-1], np.int32)
    contract(*neighbours, most, first[:-1].copy(), higher)
    return Hierarchy(rank, first, higher)


def _roads_of(network: Network, graph: SearchGraph, vertices: Longs) -> Longs:
    """Number the vertices so that the approaches along one road, in either direction, share a number.

    Ordering these takes a third of the time, for an order that is nearly as good.
    """
    edge, edges = graph.last_edge[vertices], network.edges
    ends = np.sort([edges.tail[edge], edges.head[edge]], axis=0)
    return np.unique(np.where(edge == NO_EDGE, -1 - vertices, pair_keys(*ends)), return_inverse=True)[1]


def _undirected(tails: Ints | Longs, heads: Ints | Longs, count: int) -> csr_array:
    """Without loops or repeats, as METIS demands."""
    tails, heads = tails[tails != heads], heads[tails != heads]
    one_way = coo_array((np.ones(len(tails), np.bool_), (tails, heads)), (count, count)).tocsr()
    return (one_way + one_way.T).tocsr()
