"""Turn OpenStreetMap's restriction relations into sequences of edges that no route may contain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import group_by
from planner.errors import TooLargeError
from planner.geometry import angle_between
from planner.junctions.turns import Turns
from planner.network.core import Network
from planner.readers.osm.access import turn_rules
from planner.readers.osm.keys import Tags
from planner.readers.osm.scan import Relation
from planner.readers.osm.waypoints import TurnBan

_MAX_VIA_EDGES = 60
# Edges that may be looked at. Real maps need a few for each that they have.
_BASE_LOOKS, _LOOKS_PER_EDGE = 1_000_000, 30
_DEGREES = {"left_turn": -90, "straight_on": 0, "right_turn": 90, "u_turn": 180}
_SAME_TURN_DEGREES = 20

_Path = tuple[int, ...]


def banned_turns(network: Network, relations: list[Relation], tag_sets: Sequence[Tags]) -> Iterator[TurnBan]:
    """Relations whose members are missing or do not meet are left out, as in clipped extracts."""
    if relations:
        # Only the edges that touch these ways matter, and they are few.
        edges, ways = network.edges, [way for one in relations for way in (*one.from_ways, *one.via_ways)]
        is_named = np.isin(edges.osm_way, ways)
        near = np.flatnonzero(is_named | np.isin(edges.tail, edges.head[is_named]))
        streets = _Streets(replace(network, edges=edges.take(near)), len(edges.ids))
        rules = {number: turn_rules(tag_sets[number]) for number in {relation.tags for relation in relations}}
        for relation in relations:
            for kind, condition in rules[relation.tags]:
                yield from (
                    (tuple(near[list(ban)].tolist()), condition) for ban in streets.bans(relation, kind)
                )


class _Streets:
    def __init__(self, network: Network, map_edges: int) -> None:
        edges = network.edges
        self._nodes, self._head, self._way = network.nodes, edges.head, edges.osm_way
        self._looks_left = _BASE_LOOKS + _LOOKS_PER_EDGE * map_edges
        self._turns = Turns(network)
        self._turns_after = group_by(self._turns.before.astype(np.int32), len(edges.ids)).first
        self._by_way = np.argsort(edges.osm_way, kind="stable")
        self._sorted_ways = edges.osm_way[self._by_way]

    def bans(self, relation: Relation, kind: str) -> Iterator[_Path]:
        named = self._named(relation, kind)
        if kind.startswith("no_"):
            yield from named
            return
        allowed = {path[:size] for path in named for size in range(2, len(path) + 1)}
        for approach in sorted({path[:-1] for path in allowed}):
            yield from (
                path for edge in self._after(approach[-1]) if (path := (*approach, edge)) not in allowed
            )

    def _named(self, relation: Relation, kind: str) -> list[_Path]:
        """The paths that a relation describes, from the last edge of `from` to the first of `to`."""
        to_ways = set(relation.to_ways)
        paths = [
            (*approach, edge)
            for approach in self._approaches(relation)
            for edge in self._after(approach[-1])
            if self._way[edge] in to_ways
        ]
        meant = _DEGREES.get(kind.partition("_")[2])
        if len(paths) < 2 or meant is None:
            return paths
        # A way that runs on through the junction has two halves, and only the kind tells which is meant.
        errors = [abs(angle_between(meant, self._degrees(path))) for path in paths]
        least: dict[tuple[int, int], float] = {}
        ways = [(self._way[path[0]], self._way[path[-1]]) for path in paths]
        for pair, error in zip(ways, errors, strict=True):
            least[pair] = min(error, least.get(pair, error))
        found = zip(paths, ways, errors, strict=True)
        return [path for path, pair, error in found if error <= least[pair] + _SAME_TURN_DEGREES]

    def _degrees(self, path: _Path) -> float:
        start, end = self._turns.headings
        return float(np.nan_to_num(start[path[-1]] - end[path[0]]))

    def _approaches(self, relation: Relation) -> Iterator[_Path]:
        """The last edge of a `from` way, followed by all the edges of the `via` ways."""
        via_nodes = set(map(str, relation.via_nodes))
        via_ways = set(relation.via_ways)
        for way in relation.from_ways:
            rows = slice(self._sorted_ways.searchsorted(way), self._sorted_ways.searchsorted(way, "right"))
            for edge in self._looked_at(self._by_way[rows].tolist()):
                if via_ways:
                    yield from self._through(edge, via_ways)
                elif self._nodes.ids[self._head[edge]] in via_nodes:
                    yield (edge,)

    def _through(self, entry: int, via_ways: set[int]) -> Iterator[_Path]:
        unfinished: list[_Path] = [(entry,)]
        while unfinished:
            driven = unfinished.pop()
            if via_ways <= {self._way[edge] for edge in driven[1:]}:
                yield driven
            for edge in self._after(driven[-1], u_turns=False) if len(driven) < _MAX_VIA_EDGES else ():
                if self._way[edge] in via_ways and edge not in driven:
                    unfinished.append((*driven, edge))

    def _after(self, edge: int, u_turns: bool = True) -> list[int]:
        rows = slice(self._turns_after[edge], self._turns_after[edge + 1])
        after = self._turns.after[rows]
        return self._looked_at((after if u_turns else after[~self._turns.is_u_turn[rows]]).tolist())

    def _looked_at(self, edges: list[int]) -> list[int]:
        """The work of a relation is the product of its members and their edges, and so needs a limit."""
        self._looks_left -= len(edges) + 1
        if self._looks_left < 0:
            raise TooLargeError("the map's restriction relations cover millions of turns; remove some")
        return edges
