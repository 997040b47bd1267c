"""The graph that searches run on: the network with its turn restrictions built in.

Each node is a vertex. A junction inside a restriction also has one vertex for each approach, where
an approach is the edge just driven or, part way through a longer restriction, all of it so far.
These are the states of an Aho-Corasick automaton, so no path in the graph holds a banned sequence.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np

from planner.arrays import Ints, Ragged, offsets
from planner.errors import TooLargeError
from planner.geometry import locality_order
from planner.kernels.graph.dijkstra import EDGE, NO_SPUR, OTHER_END, Adjacency
from planner.network.core import Edges, Network

BANNED = -1
_MAX_SPUR_DEPTH = 20
_MAX_TURNS = 10_000_000


def group_by(keys: Ints, key_count: int) -> Ragged:
    """The positions at which each key occurs."""
    return Ragged(offsets(np.bincount(keys, minlength=key_count)), np.argsort(keys, kind="stable"))


class SearchGraph:
    def __init__(self, network: Network, edge_profile: Ints) -> None:
        edges, node_count = network.edges, len(network.nodes.ids)
        self._edge_tail, self.lengths_m = edges.tail, edges.length_m
        self.edges_from = group_by(edges.tail, node_count)
        # Vertices follow the map and not the file, which spares the search many cache misses.
        self.node_vertex = np.argsort(locality_order(network.nodes.points)).astype(np.int32)
        # Where each edge leads a vehicle that has no earlier edge to answer for.
        self.edge_vertex = self.node_vertex[edges.head]
        self._approaches_to: dict[int, list[int]] = defaultdict(list)

        restrictions = network.turn_restrictions
        banned = {tuple(restrictions[row].tolist()) for row in range(len(restrictions))}
        junctions = edges.head[[edge for ban in banned for edge in ban[:-1]]]
        entering = np.flatnonzero(np.isin(edges.head, junctions)).tolist()
        prefixes = {ban[:size] for ban in banned for size in range(2, len(ban))}
        approaches = [(edge,) for edge in entering] + sorted(prefixes)
        vertex_of = {approach: node_count + i for i, approach in enumerate(approaches)}
        self.edge_vertex[entering] = node_count + np.arange(len(entering))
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
                    turns.append((vertex, next(known, self.edge_vertex[edge]), edge))
        plain = (self.node_vertex[edges.tail], self.edge_vertex, np.arange(len(edges.ids)))
        tail, head, edge = np.hstack([plain, np.reshape(turns, (-1, 3)).T]).astype(np.int32)
        self.spur = np.full(self.vertex_count, NO_SPUR, np.int32)
        spurs = _spurs(edges, node_count, junctions)
        self.spur[self.node_vertex], self.spur[head] = spurs, spurs[edges.head[edge]]
        self.leaving = self._adjacency(
            tail, np.column_stack([head, edge_profile[edge], edge, self.spur[head]])
        )
        self.entering = self._adjacency(
            head, np.column_stack([tail, edge_profile[edge], edge, self.spur[tail]])
        )

    def vertices_at(self, node: int) -> list[int]:
        return [int(self.node_vertex[node]), *self._approaches_to.get(node, ())]

    def vertices_before(self, edge: int) -> list[int]:
        """The vertices from which an edge may be taken."""
        plain, *approaches = self.vertices_at(int(self._edge_tail[edge]))
        return [plain, *(vertex for vertex in approaches if self.after(vertex, edge) != BANNED)]

    def after(self, vertex: int, edge: int) -> int:
        """The vertex that `edge` leads to from `vertex`, or `BANNED` if it may not be taken there."""
        arcs = self.leaving.arcs[self.leaving.first[vertex] : self.leaving.first[vertex + 1]]
        return next((arc[OTHER_END] for arc in arcs.tolist() if arc[EDGE] == edge), BANNED)

    @cached_property
    def tails(self) -> Ints:
        """The vertex that each arc of `leaving` leaves."""
        return np.repeat(np.arange(self.vertex_count, dtype=np.int32), np.diff(self.leaving.first))

    def _adjacency(self, owners: Ints, arcs: Ints) -> Adjacency:
        groups = group_by(owners, self.vertex_count)
        return Adjacency(groups.first.astype(np.int32), arcs[groups.values])


def _spurs(edges: Edges, node_count: int, junctions: Ints) -> Ints:
    """For each node in a tree of dead ends, that tree's first node.

    A route may come back to a restricted junction, and so may turn round in a dead end just off one.
    """
    low, high = np.minimum(edges.tail, edges.head), np.maximum(edges.tail, edges.head)
    pairs = np.array(
        np.divmod(np.unique((low.astype(np.int64) * node_count + high)[low != high]), node_count)
    )
    is_plain = np.ones(node_count, np.bool_)
    is_plain[junctions] = False
    layers = []
    for _ in range(_MAX_SPUR_DEPTH):
        is_leaf = (np.bincount(pairs.ravel(), minlength=node_count) == 1)[pairs]
        is_cut = is_leaf & ~is_leaf[::-1] & is_plain[pairs[::-1]]
        if not is_cut.any():
            break
        layers.append((pairs[is_cut], pairs[::-1][is_cut]))
        pairs = pairs[:, ~is_cut.any(axis=0)]
    spurs = np.full(node_count, NO_SPUR, np.int32)
    for leaves, stems in reversed(layers):
        spurs[leaves] = np.where(spurs[stems] == NO_SPUR, leaves, spurs[stems])
    return spurs
