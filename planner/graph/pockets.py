"""Pockets: parts of the graph that serve only the trips which begin or end in them."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Ints
from planner.graph.components import components_of, through_vertices
from planner.graph.places import Place
from planner.graph.search_graph import NO_EDGE, SearchGraph
from planner.kernels.graph.dijkstra import NO_POCKET
from planner.network.core import Network

_MAX_DEPTH = 20


class PocketMap(NamedTuple):
    """A pocket's number, or `NO_POCKET`, for each of these."""

    of_vertex: Ints
    of_edge: Ints
    of_node: Ints

    def at(self, place: Place) -> int:
        if place.node is not None and self.of_node[place.node] != NO_POCKET:
            return int(self.of_node[place.node])
        pockets = [int(self.of_edge[point.edge]) for point in place.on_edges]
        # A junction that is reached by an ordinary road opens none of the pockets beside it.
        return (max if place.node is None else min)(pockets, default=NO_POCKET)


def dead_end_trees(network: Network, graph: SearchGraph) -> PocketMap:
    """A route through one would pass its root twice.

    That is allowed at a junction with approaches, so no tree is cut off at one.
    """
    edges, node_count = network.edges, len(network.nodes.ids)
    low, high = np.minimum(edges.tail, edges.head), np.maximum(edges.tail, edges.head)
    pairs = np.array(
        np.divmod(np.unique((low.astype(np.int64) * node_count + high)[low != high]), node_count)
    )
    is_plain, layers = ~graph.has_approaches, []
    for _ in range(_MAX_DEPTH):
        is_leaf = (np.bincount(pairs.ravel(), minlength=node_count) == 1)[pairs]
        is_cut = is_leaf & ~is_leaf[::-1] & is_plain[pairs[::-1]]
        if not is_cut.any():
            break
        layers.append((pairs[is_cut], pairs[::-1][is_cut]))
        pairs = pairs[:, ~is_cut.any(axis=0)]
    trees = np.full(node_count, NO_POCKET, np.int32)
    for leaves, stems in reversed(layers):
        trees[leaves] = np.where(trees[stems] == NO_POCKET, leaves, trees[stems])
    of_vertex = np.empty(graph.vertex_count, np.int32)
    of_vertex[graph.node_vertex], of_vertex[graph.head] = trees, trees[edges.head[graph.edge]]
    return PocketMap(of_vertex, np.maximum(trees[edges.tail], trees[edges.head]), trees)


def destination_zones(
    network: Network, graph: SearchGraph, is_open: Flags, is_destination: Flags
) -> PocketMap:
    """A zone is a connected set of destination-only edges, with all that is reached or left only by them."""
    edges, edge_count = network.edges, len(network.edges.ids)
    is_public = is_open & ~is_destination[graph.edge]
    is_through = through_vertices(graph, is_open, is_public)
    through_edges = np.zeros(edge_count, np.bool_)
    through_edges[graph.edge[is_public & is_through[graph.tail] & is_through[graph.head]]] = True
    through_nodes = np.zeros(len(network.nodes.ids), np.bool_)
    through_nodes[edges.tail[through_edges]] = through_nodes[edges.head[through_edges]] = True

    # Other edges are joined at the nodes off the through roads. On those, two driveways are two zones, but
    # a public road that leads only into a zone belongs to it.
    is_other = ~through_edges & is_open[graph.first_arc]
    joins = [
        np.stack([np.flatnonzero(is_joined), edge_count + ends[is_joined]])
        for ends in (edges.tail, edges.head)
        for is_joined in [is_other & ~through_nodes[ends]]
    ]
    turns = np.stack([graph.last_edge[graph.tail], graph.edge])[
        :, is_open & (graph.last_edge[graph.tail] != NO_EDGE)
    ]
    joins.append(turns[:, is_other[turns].all(axis=0) & ~is_destination[turns].all(axis=0)])
    tails, heads = np.hstack(joins)
    part = components_of(tails, heads, edge_count + len(through_nodes), "weak")

    zones = np.where(np.isin(part, part[:edge_count][is_destination]), part, NO_POCKET).astype(np.int32)
    of_edge, of_node = zones[:edge_count], zones[edge_count:]
    of_vertex = np.where(graph.last_edge == NO_EDGE, NO_POCKET, of_edge[graph.last_edge]).astype(np.int32)
    of_vertex[graph.node_vertex] = of_node
    return PocketMap(of_vertex, of_edge, of_node)
