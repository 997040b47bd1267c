"""Join pairs of OpenStreetMap nodes to a network's edges, through each edge's chain of nodes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from planner.arrays import Floats, Longs, Ragged, offsets
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.network.core import Network
from planner.readers.tables.cells import whole_id
from planner.readers.tables.table import Rows

_MAX_SEGMENT_LINKS = 500


class NodeChains:
    """A link joins two adjacent nodes, and is numbered by the place of its first among all chains' nodes."""

    def __init__(self, network: Network) -> None:
        self.network, chains = network, network.edges.osm_nodes
        if not len(chains.values):
            raise InvalidInputError(
                "file: it names OpenStreetMap nodes, but the network has none; import it from an OSM file"
            )
        self.edge_of_link = np.repeat(np.arange(len(chains)), chains.sizes)
        self.links = np.flatnonzero(np.diff(self.edge_of_link) == 0)
        self._by_start = self.links[np.argsort(chains.values[self.links], kind="stable")]
        self._starts = chains.values[self._by_start]

    def adjacent(self, start: Longs, end: Longs) -> Ragged:
        """For each pair of nodes, the links from the one to the other."""
        low, high = (np.searchsorted(self._starts, start, side) for side in ("left", "right"))
        pair = np.repeat(np.arange(len(start)), high - low)
        links = self._by_start[np.arange(len(pair)) + (low - offsets(high - low)[:-1])[pair]]
        is_wanted = self.network.edges.osm_nodes.values[links + 1] == end[pair]
        return Ragged(offsets(np.bincount(pair[is_wanted], minlength=len(start))), links[is_wanted])

    @cached_property
    def _nodes(self) -> list[int]:
        return self.network.edges.osm_nodes.values.tolist()

    def _leaving(self, node: int) -> list[int]:
        low, high = self._starts.searchsorted((node, node + 1))
        return self._by_start[low:high].tolist()

    def along_way(self, start: int, end: int, way: int) -> list[int]:
        """The links from one node to another without a turn off the way, or off the first edge."""
        found, ways = [], self.network.edges.osm_way
        for link in self._leaving(start):
            links = [link]
            while self._nodes[link + 1] != end and len(links) < _MAX_SEGMENT_LINKS:
                onward = [
                    after
                    for after in self._leaving(self._nodes[link + 1])
                    if after == link + 1
                    or (ways[self.edge_of_link[after]] == way and self._nodes[after + 1] != self._nodes[link])
                ]
                if not onward:
                    break
                links.append(link := link + 1 if link + 1 in onward else onward[0])
            if self._nodes[link + 1] == end:
                found.append(links)
        return min(found, key=len, default=[])

    @cached_property
    def share_of_edge(self) -> Floats:
        """By link. Links count alike on an edge whose geometry does not follow its nodes."""
        edges, edge = self.network.edges, self.edge_of_link[self.links]
        length_m = np.ones(len(self.links))
        is_drawn = (edges.geometry.sizes == edges.osm_nodes.sizes)[edge]
        point = (self.links - edges.osm_nodes.first[edge] + edges.geometry.first[edge])[is_drawn]
        length_m[is_drawn] = (
            distances_m(edges.geometry.values[point], edges.geometry.values[point + 1]) + 0.01
        )
        shares = np.zeros(len(self.edge_of_link))
        shares[self.links] = length_m / np.bincount(edge, length_m)[edge]
        return shares


def joined(rows: Rows, columns: tuple[str, ...], find: Callable[..., list[int]]) -> tuple[Ragged, Longs]:
    """The links that `find` gives for each distinct set of OpenStreetMap ids, and which set each row has."""
    positions, texts = zip(*map(rows.distinct, columns), strict=True)
    key = np.ravel_multi_index(positions, [len(column) for column in texts])
    _, example, number = np.unique(key, return_index=True, return_inverse=True)
    ids = (
        map(_osm_id, column.take(at[example]).to_pylist())
        for at, column in zip(positions, texts, strict=True)
    )
    return Ragged.of(list(map(find, *ids)), np.int64), number


def osm_ids(rows: Rows, column: str) -> Longs:
    """0 where a cell is none."""
    positions, texts = rows.distinct(column)
    return np.array(list(map(_osm_id, texts.to_pylist())), np.int64)[positions]


def _osm_id(text: str | None) -> int:
    digits = whole_id(text or "")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 19 else 0
