"""Turn OpenStreetMap's restriction relations into sequences of edges that no route may contain."""

import heapq
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from planner.errors import TooLargeError
from planner.network.core import Edges, Nodes
from planner.readers.osm.scan import Restriction

# A route could dodge a ban by turning round just past it, so U-turns are banned this far beyond.
_NO_U_TURN_M = 300
_MAX_VIA_EDGES = 60
# Edges that may be looked at. Real maps need a few for each that they have.
_BASE_LOOKS, _LOOKS_PER_EDGE = 1_000_000, 30


def banned_sequences(restrictions: list[Restriction], nodes: Nodes, edges: Edges) -> list[tuple[int, ...]]:
    """Relations whose members are missing or do not meet are left out, as in clipped extracts."""
    if not restrictions:
        return []
    streets = _Streets(nodes, edges)
    banned = {ban for restriction in restrictions for ban in streets.bans(restriction)}
    return sorted(banned | set(streets.u_turns_near({streets.head[ban[-2]] for ban in banned})))


class _Streets:
    def __init__(self, nodes: Nodes, edges: Edges) -> None:
        self._nodes, self._edges = nodes, edges
        self._looks_left = _BASE_LOOKS + _LOOKS_PER_EDGE * len(edges.ids)
        self.head: list[int] = edges.head.tolist()
        self._way: list[int] = edges.osm_way.tolist()
        self._leaving: dict[int, list[int]] = defaultdict(list)
        self._of_way: dict[int, list[int]] = defaultdict(list)
        for edge, tail in enumerate(edges.tail.tolist()):
            self._leaving[tail].append(edge)
            self._of_way[self._way[edge]].append(edge)

    def bans(self, restriction: Restriction) -> Iterator[tuple[int, ...]]:
        to_ways = set(restriction.to_ways)
        for approach in self._approaches(restriction):
            exits = self._after(approach[-1])
            named = {edge for edge in exits if self._way[edge] in to_ways}
            if len(named) > 1 and self._way[approach[-1]] in to_ways:
                # The way runs on through the junction, so only the kind tells which half is meant.
                is_u_turn = restriction.kind.endswith("u_turn")
                named = {edge for edge in named if self._reverses(approach[-1], edge) == is_u_turn}
            if restriction.kind.startswith("no_"):
                yield from ((*approach, edge) for edge in named)
            elif named:
                yield from ((*approach, edge) for edge in exits if edge not in named)
                for size in range(1, len(approach)):
                    strays = set(self._after(approach[size - 1])) - {approach[size]}
                    yield from ((*approach[:size], edge) for edge in strays)

    def u_turns_near(self, junctions: set[int]) -> Iterator[tuple[int, int]]:
        """The U-turn at the end of every edge that starts near a junction, or ends at one."""
        for edge in np.flatnonzero(np.isin(self._edges.head, list(junctions))).tolist():
            yield from self._u_turns_after(edge)
        queue, seen = sorted((0.0, junction) for junction in junctions), set()
        while queue:
            distance_m, node = heapq.heappop(queue)
            if node in seen or distance_m > _NO_U_TURN_M:
                continue
            seen.add(node)
            for edge in self._leaving[node]:
                yield from self._u_turns_after(edge)
                heapq.heappush(queue, (distance_m + self._edges.length_m[edge], self.head[edge]))

    def _u_turns_after(self, edge: int) -> Iterator[tuple[int, int]]:
        return ((edge, back) for back in self._after(edge) if self._reverses(edge, back))

    def _reverses(self, edge: int, other: int) -> bool:
        """The two directions of a piece of road are neighbours, and their ids differ only at the end."""
        return abs(edge - other) == 1 and self._edges.ids[edge][:-1] == self._edges.ids[other][:-1]

    def _approaches(self, restriction: Restriction) -> Iterator[tuple[int, ...]]:
        """The last edge of a `from` way, followed by all the edges of the `via` ways."""
        via_nodes = {self._nodes.numbers.get(str(node)) for node in restriction.via_nodes}
        via_ways = set(restriction.via_ways)
        for way in restriction.from_ways:
            for edge in self._looked_at(self._of_way[way]):
                if via_ways:
                    yield from self._through(edge, via_ways)
                elif self.head[edge] in via_nodes:
                    yield (edge,)

    def _through(self, entry: int, via_ways: set[int]) -> Iterator[tuple[int, ...]]:
        unfinished: list[tuple[int, ...]] = [(entry,)]
        visited = {self.head[entry]}
        while unfinished:
            driven = unfinished.pop()
            if via_ways <= {self._way[edge] for edge in driven[1:]}:
                yield driven
            for edge in self._after(driven[-1]) if len(driven) < _MAX_VIA_EDGES else ():
                if self._way[edge] in via_ways and self.head[edge] not in visited:
                    visited.add(self.head[edge])
                    unfinished.append((*driven, edge))

    def _after(self, edge: int) -> list[int]:
        return self._looked_at(self._leaving[self.head[edge]])

    def _looked_at(self, edges: list[int]) -> list[int]:
        """The work of a relation is the product of its members and their edges, and so needs a limit."""
        self._looks_left -= len(edges)
        if self._looks_left < 0:
            raise TooLargeError("the map's restriction relations cover millions of turns; remove some")
        return edges
