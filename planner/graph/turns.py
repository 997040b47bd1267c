"""The turns that a network's restrictions leave open, as arcs between approaches to its junctions.

An approach is the edge just driven or, part way through a restriction of three edges or more, all of that
restriction so far. These are the states of an Aho-Corasick automaton, so no path holds a banned sequence.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Longs, Ragged, offsets
from planner.errors import TooLargeError
from planner.network.core import Network

_MAX_TURNS = 10_000_000
_TURNS_PER_EDGE = 8  # real maps have about three


class Turns(NamedTuple):
    """From approach `tail`, `edge` leads to approach `head`, or to -1 if it does not end in one."""

    tail: Longs
    edge: Longs
    head: Longs
    # Pairs of a turn and a row of the network's restrictions that bans it for some vehicles or hours.
    conditional: Longs


def pair_keys(before: NDArray[Any], after: NDArray[Any]) -> Longs:
    return before.astype(np.int64) << 32 | after


def turning_junctions(network: Network) -> Flags:
    """By node, whether what a vehicle may do there, or the time that it takes, depends on its approach."""
    edges, bans = network.edges, network.turn_restrictions
    # Only the arcs out of a node's own vertex bear a leg's delay, so routes must not pass through that.
    junctions = np.full(len(network.nodes.ids), network.settings.leg_delay_s > 0)
    junctions[edges.head[np.delete(bans.values, bans.first[1:] - 1)]] = True
    junctions[edges.head[network.turn_delays.before]] = True
    has_zone = [any(rule.access == "destination" for rule in road.restrictions) for road in network.roads]
    junctions[edges.head[np.array(has_zone)[edges.road]]] = True
    return junctions


class Approaches:
    """Those of one edge come first, in the order of `edges`, and the longer ones follow."""

    def __init__(self, network: Network, edges: Longs) -> None:
        self._network, bans = network, network.turn_restrictions
        self._long_bans: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for row in np.flatnonzero(bans.sizes > 2).tolist():
            self._long_bans[tuple(bans[row].tolist())].append(row)
        self._prefixes = sorted({ban[:size] for ban in self._long_bans for size in range(2, len(ban))})
        self._single_count = len(edges)
        self.last_edge = np.r_[edges, np.array([prefix[-1] for prefix in self._prefixes], np.int64)]
        self.of_edge = np.full(len(network.edges.ids), -1)
        self.of_edge[edges] = np.arange(len(edges))

    def edges_of(self, approach: int) -> tuple[int, ...]:
        if approach < self._single_count:
            return (int(self.last_edge[approach]),)
        return self._prefixes[approach - self._single_count]

    def turns(self, edges_from: Ragged) -> Turns:
        network, bans = self._network, self._network.turn_restrictions
        junctions = network.edges.head[self.last_edge]
        most = max(_MAX_TURNS, _TURNS_PER_EDGE * len(network.edges.ids))
        if edges_from.sizes[junctions].sum() > most:
            raise TooLargeError(
                f"turn_restrictions and turn_delays: their junctions have over {most:,} turns; use fewer"
            )
        exits = edges_from.take(junctions)
        tail, edge = np.repeat(np.arange(len(junctions)), exits.sizes), exits.values
        head = self.of_edge[edge]
        banned = np.concatenate(
            [self._banned_pairs(self.last_edge[tail], edge), self._follow_long_bans(exits, head)]
        )

        is_conditional = np.zeros(len(bans), np.bool_)
        is_conditional[list(network.turn_conditions)] = True
        is_open = np.ones(len(edge), np.bool_)
        is_open[banned[~is_conditional[banned[:, 1]], 0]] = False
        conditional = banned[is_open[banned[:, 0]]]
        conditional[:, 0] = (np.cumsum(is_open) - 1)[conditional[:, 0]]
        return Turns(tail[is_open], edge[is_open], head[is_open], conditional)

    def _banned_pairs(self, before: Longs, after: Longs) -> Longs:
        """Pairs of a turn and a restriction of two edges that bans it."""
        bans, keys = self._network.turn_restrictions, pair_keys(before, after)
        rows, order = np.flatnonzero(bans.sizes == 2), np.argsort(keys, kind="stable")
        banned_keys = pair_keys(bans.values[bans.first[rows]], bans.values[bans.first[rows] + 1])
        first, end = (keys[order].searchsorted(banned_keys + past) for past in (0, 1))
        starts = np.repeat(first - offsets(end - first)[:-1], end - first)
        return np.column_stack([order[starts + np.arange(len(starts))], np.repeat(rows, end - first)])

    def _follow_long_bans(self, exits: Ragged, head: Longs) -> Longs:
        """Lead the turns that continue a longer restriction to its approach. List those that complete one."""
        number = {prefix: self._single_count + i for i, prefix in enumerate(self._prefixes)}
        starts = {ban[:1]: int(self.of_edge[ban[0]]) for ban in self._long_bans}
        banned = []
        for driven, approach in (starts | number).items():
            for turn, edge in enumerate(exits[approach].tolist(), exits.first[approach]):
                endings = [(*driven[start:], edge) for start in range(len(driven))]
                head[turn] = next((number[ending] for ending in endings if ending in number), head[turn])
                banned += [(turn, row) for ending in endings for row in self._long_bans.get(ending, ())]
        return np.array(banned, np.int64).reshape(-1, 2)
