"""The edges that the ids in a table name, even if a later map has cut one of them at a new junction."""

import re
from functools import cached_property

import numpy as np

from planner.arrays import Floats, Longs, Ragged, offsets
from planner.network.core import Network
from planner.readers.observations.node_chains import NodeChains
from planner.readers.tables.cells import whole_id

_OSM_EDGE = re.compile(r"(-?\d{1,18}):(-?\d{1,18})-(-?\d{1,18})")


class NamedEdges:
    def __init__(self, network: Network) -> None:
        self._network, self._edges = network, network.edges

    @cached_property
    def _chains(self) -> NodeChains:
        return NodeChains(self._network)

    def parts(self, ids: list[str]) -> Ragged:
        """For each id its edge, or the edges that it has become, in order, or else -1."""
        numbers = self._edges.numbers
        found = np.array([numbers.get(text, -1) for text in ids], np.int64)
        unknown = np.flatnonzero(found < 0)
        others = Ragged.of([self._pieces(ids[row]) for row in unknown.tolist()], np.int64)
        sizes = np.ones(len(ids), np.int64)
        sizes[unknown] = others.sizes
        edges = np.repeat(found, sizes)
        edges[edges < 0] = others.values
        return Ragged(offsets(sizes), edges)

    def lengths_m(self, parts: Ragged) -> Floats:
        return np.add.reduceat(self._edges.length_m[parts.values], parts.first[:-1])

    def shared_out(self, parts: Ragged, clock_s: Floats, seconds: Floats) -> tuple[Longs, Floats, Floats]:
        """For each part of each reading: the edge, when it was entered, and its time, by its length."""
        row = np.repeat(np.arange(len(parts)), parts.sizes)
        shares, is_cut = np.ones(len(row)), parts.sizes[row] > 1
        shares[is_cut] = self._edges.length_m[parts.values[is_cut]] / self.lengths_m(parts)[row[is_cut]]
        own_s = shares * seconds[row]
        before_s = np.cumsum(own_s) - own_s
        return parts.values, clock_s[row] + (before_s - before_s[parts.first[row]]), own_s

    def _pieces(self, text: str) -> list[int]:
        if (edge := self._edges.numbers.get(whole_id(text))) is not None:
            return [edge]
        if (match := _OSM_EDGE.fullmatch(text)) and len(self._edges.osm_nodes.values):
            way, tail, head = map(int, match.groups())
            links = self._chains.along_way(tail, head, way)
            pieces = list(dict.fromkeys(self._chains.edge_of_link[links].tolist()))
            is_whole = len(links) == sum(len(self._edges.osm_nodes[edge]) - 1 for edge in pieces)
            is_own = (self._edges.osm_way[pieces] == way).all() and (self._edges.length_m[pieces] > 0).all()
            if pieces and is_whole and is_own:
                return pieces
        return [-1]
