"""The graph that searches run on: the network with its turn restrictions built in.

Each node is a vertex. A junction inside a restriction also has one vertex for each approach, where
an approach is the edge just driven or, part way through a longer restriction, all of it so far.
These are the states of an Aho-Corasick automaton, so no path in the graph holds a banned sequence.
An arc is an edge as it is driven from one vertex.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from planner.arrays import Ints, Longs, Ragged, Singles, group_by
from planner.errors import TooLargeError
from planner.geometry import locality_order
from planner.graph.dead_ends import dead_end_trees
from planner.kernels.graph.dijkstra import NO_ARC, NO_DEAD_END, Adjacency
from planner.network.core import Network

_MAX_TURNS = 10_000_000


class SearchGraph:
    """Arcs are numbered in the order of their tails, and `tail`, `head` and `edge` are by arc."""

    def __init__(self, network: Network) -> None:
        edges, node_count = network.edges, len(network.nodes.ids)
        self.edges_from = group_by(edges.tail, node_count)
        # Vertices follow the map and not the file, which spares the search many cache misses.
        self.node_vertex = np.argsort(locality_order(network.nodes.points)).astype(np.int32)
        edge_vertex = self.node_vertex[edges.head]
        self._approaches_to: dict[int, list[int]] = defaultdict(list)

        restrictions = network.turn_restrictions
        banned = {tuple(restrictions[row].tolist()) for row in range(len(restrictions))}
        junctions = edges.head[[edge for ban in banned for edge in ban[:-1]]]
        entering = np.flatnonzero(np.isin(edges.head, junctions)).tolist()
        prefixes = {ban[:size] for ban in banned for size in range(2, len(ban))}
        approaches = [(edge,) for edge in entering] + sorted(prefixes)
        vertex_of = {approach: node_count + i for i, approach in enumerate(approaches)}
        edge_vertex[entering] = node_count + np.arange(len(entering))
        self.vertex_count = node_count + len(approaches)
        self.approach_of = {vertex: approach for approach, vertex in vertex_of.items()}

        if self.edges_from.sizes[edges.head[[approach[-1] for approach in approaches]]].sum() > _MAX_TURNS:
            raise TooLargeError(
                f"turn_restrictions: their junctions have over {_MAX_TURNS:,} turns; use fewer"
            )
        turns = []
        for approach, vertex in vertex_of.items():
            junction = int(edges.head[approach[-1]])
            self._approaches_to[junction].append(vertex)
            for edge in self.edges_from[junction].tolist():
                endings = [(*approach[start:], edge) for start in range(len(approach))]
                if banned.isdisjoint(endings):
                    known = (vertex_of[ending] for ending in endings if ending in vertex_of)
                    turns.append((vertex, next(known, edge_vertex[edge]), edge))
        plain = (self.node_vertex[edges.tail], edge_vertex, np.arange(len(edges.ids)))
        arcs = np.hstack([plain, np.reshape(turns, (-1, 3)).T]).astype(np.int32)

        self._leaving = group_by(arcs[0], self.vertex_count)
        self.tail, self.head, self.edge = arcs.take(self._leaving.values, axis=1)
        number = np.argsort(self._leaving.values).astype(np.int32)
        entering_arcs = group_by(arcs[1], self.vertex_count)
        self._entering = Ragged(entering_arcs.first, number[entering_arcs.values])
        self.first_arc = number[: len(edges.ids)]  # by edge, its arc for a vehicle that starts on it
        self.arcs_on = group_by(self.edge, len(edges.ids))

        trees = dead_end_trees(edges, node_count, junctions)
        self.dead_end = np.full(self.vertex_count, NO_DEAD_END, np.int32)
        self.dead_end[self.node_vertex], self.dead_end[self.head] = trees, trees[edges.head[self.edge]]

    def adjacencies(self, arc_profile: Ints) -> tuple[Adjacency, Adjacency]:
        """The arcs that leave and that enter each vertex, with all that a search reads of one in a row."""

        def adjacency(first: Longs, arcs: Ints, other_end: Ints) -> Adjacency:
            columns = [other_end[arcs], arc_profile[arcs], arcs, self.dead_end[other_end[arcs]]]
            return Adjacency(first.astype(np.int32), np.column_stack(columns))

        return (
            adjacency(self._leaving.first, np.arange(len(self.edge), dtype=np.int32), self.head),
            adjacency(self._entering.first, self._entering.values, self.tail),
        )

    def vertices_at(self, node: int) -> list[int]:
        return [int(self.node_vertex[node]), *self._approaches_to.get(node, ())]

    def next_arc(self, arc: int, edge: int) -> int:
        """The arc on which `edge` is driven after `arc`, or `NO_ARC` if it may not be."""
        first, end = self._leaving.first[self.head[arc] : self.head[arc] + 2].tolist()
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
