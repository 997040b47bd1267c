"""The graph that searches run on: the network with its turns built in.

Each node is a vertex. A junction with turn restrictions or delays also has one vertex for each approach,
and its own vertex then serves only to start from. An arc is an edge as it is driven from one vertex.
"""

import numpy as np
from numpy.typing import ArrayLike

from planner.arrays import Singles, group_by
from planner.geometry import locality_order
from planner.graph.turns import Approaches, turning_junctions
from planner.kernels.graph.dijkstra import NO_ARC
from planner.network.core import Network

NO_EDGE = -1


class SearchGraph:
    """Arcs are numbered in the order of their tails, and `tail`, `head` and `edge` are by arc."""

    def __init__(self, network: Network) -> None:
        edges, node_count = network.edges, len(network.nodes.ids)
        self.edges_from, self.edges_to = group_by(edges.tail, node_count), group_by(edges.head, node_count)
        # Vertices follow the map and not the file, which spares the search many cache misses.
        nodes_in_order = locality_order(network.nodes.points)
        self.node_vertex = np.argsort(nodes_in_order).astype(np.int32)
        self.has_approaches = turning_junctions(network)  # by node
        entering = self.edges_to.take(nodes_in_order[self.has_approaches[nodes_in_order]]).values
        self._approaches = approaches = Approaches(network, entering)
        self._approaches_to = group_by(edges.head[approaches.last_edge], node_count)
        self.last_edge = np.r_[np.full(node_count, NO_EDGE), approaches.last_edge].astype(
            np.int32
        )  # by vertex
        self.vertex_count = len(self.last_edge)

        turns, all_edges = approaches.turns(self.edges_from), np.arange(len(edges.ids))
        tail, edge = (
            np.r_[self.node_vertex[edges.tail], node_count + turns.tail],
            np.r_[all_edges, turns.edge],
        )
        approach = np.r_[approaches.of_edge, turns.head]
        head = np.where(approach < 0, self.node_vertex[edges.head[edge]], node_count + approach)
        leaving = group_by(tail, self.vertex_count)
        self._first_out = leaving.first
        self.tail, self.head, self.edge = (
            column[leaving.values].astype(np.int32) for column in (tail, head, edge)
        )
        number = np.empty(len(edge), np.int32)
        number[leaving.values] = np.arange(len(edge))
        self.first_arc = number[: len(all_edges)].copy()  # by edge, its arc for a vehicle that starts on it
        self.arcs_on = group_by(self.edge, len(all_edges))
        # Arcs that a row of the network's turn restrictions bans only for some vehicles or hours.
        self.conditional_arcs = number[len(all_edges) + turns.conditional[:, 0]]
        self.conditional_rows = turns.conditional[:, 1]

    def vertices_at(self, node: int) -> list[int]:
        return [int(self.node_vertex[node]), *(len(self.node_vertex) + self._approaches_to[node]).tolist()]

    def approach_of(self, vertex: int) -> tuple[int, ...]:
        """The edges that a vehicle at a vertex has just driven, as far as they matter."""
        approach = vertex - len(self.node_vertex)
        return self._approaches.edges_of(approach) if approach >= 0 else ()

    def next_arc(self, arc: int, edge: int) -> int:
        """The arc on which `edge` is driven after `arc`, or `NO_ARC` if it may not be."""
        first, end = self._first_out[self.head[arc] : self.head[arc] + 2].tolist()
        edges = self.edge[first:end].tolist()
        return first + edges.index(edge) if edge in edges else NO_ARC

    def surcharged(self, surcharges: Singles, edges: ArrayLike, amounts: ArrayLike = np.inf) -> Singles:
        """Surcharges by arc, raised on all the arcs of some edges. By default, that closes the edges."""
        arcs = self.arcs_on.take(np.asarray(edges, np.int64))
        if not len(arcs):
            return surcharges
        raised = surcharges.copy() if len(surcharges) else np.zeros(len(self.edge), np.float32)
        raised[arcs.values] += np.repeat(np.broadcast_to(amounts, len(arcs)), arcs.sizes)
        return raised
