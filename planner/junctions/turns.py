"""Every turn of a network, with its angle, and the rank of the roads that meet there."""

from functools import cached_property

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Ragged, group_by
from planner.assumed import road_classes
from planner.errors import TooLargeError
from planner.geometry import angle_between, distances_m
from planner.network.core import Network
from planner.network.ranks import CLASS_RANKS, SERVICE, highway_rank

# Nodes that are this close belong to one junction, as where divided roads cross.
JUNCTION_M = 35
# A road's direction is taken over this length, since its last few metres are often drawn askew.
_SIGHT_M = 15
_BASE_TURNS, _TURNS_PER_EDGE = 1_000_000, 10  # real maps have about three for each edge


class Turns:
    """Turn `i` leads from edge `before[i]` to edge `after[i]`. Banned ones are included."""

    def __init__(self, network: Network) -> None:
        self.network, self.edges = network, network.edges
        self.node_count = len(network.nodes.ids)
        self.before, self.after = self.pairs_at_heads(self.edges.tail)

    def pairs_at_heads(self, ends: Ints) -> tuple[Longs, Longs]:
        """Each edge, paired with each edge that has one of `ends` at its head."""
        at_node, head = group_by(ends, self.node_count), self.edges.head
        if at_node.sizes[head].sum() > _BASE_TURNS + _TURNS_PER_EDGE * len(head):
            node = self.network.nodes.ids[head[at_node.sizes[head].argmax()]]
            raise TooLargeError(f"the map's junctions have millions of turns; see node {node}")
        others = at_node.take(head)
        return np.repeat(np.arange(len(head)), others.sizes), others.values

    def rows(self, before: Longs | Ints, after: Longs | Ints) -> Longs:
        count = np.int64(len(self.edges.ids))
        return np.searchsorted(self.before * count + self.after, before * count + after)

    def any_into(self, is_chosen: Flags) -> Flags:
        """By node, whether one of the chosen edges leads to it."""
        return np.bincount(self.edges.head[is_chosen], minlength=self.node_count) > 0

    def by_edge(self, of_road: list[bool]) -> Flags:
        return np.array(of_road)[self.edges.road]

    @cached_property
    def headings(self) -> tuple[Floats, Floats]:
        """Of each edge at its start and at its end, in degrees clockwise from north."""
        return _end_headings(self.edges.geometry)

    @cached_property
    def angle(self) -> Floats:
        """Degrees to the right, from -180 to 180. Roads without a shape go straight on."""
        start, end = self.headings
        return np.nan_to_num(angle_between(end[self.before], start[self.after]))

    @cached_property
    def is_u_turn(self) -> Flags:
        """Whether the turn leads back along the same stretch of road."""
        edges, (start, end) = self.edges, self.headings
        is_back = edges.head[self.after] == edges.tail[self.before]
        is_back &= (self.before != self.after) & ~(
            np.abs((start[self.after] - end[self.before]) % 360 - 180) > 1
        )
        return np.asarray(is_back & ~(np.abs(edges.length_m[self.after] - edges.length_m[self.before]) > 1))

    @cached_property
    def rank(self) -> Longs:
        """By edge."""
        of_road = [highway_rank(road.highway) if road.highway else -1 for road in self.network.roads]
        ranks = np.array(of_road)[self.edges.road]
        by_class = np.array(CLASS_RANKS)[road_classes(self.edges.road_class, self.edges.speed_kph)]
        return np.where(ranks < 0, by_class, ranks)

    def arms(self, least_rank: Longs | int = SERVICE) -> Longs:
        """By edge, how many roads of at least a rank meet at its head, its own included."""
        count, least = len(self.edges.ids), np.broadcast_to(least_rank, len(self.edges.ids))
        is_one_way = np.bincount(self.after[self.is_u_turn], minlength=count) == 0
        is_exit = is_one_way[self.after] & (self.rank[self.after] >= least[self.before])
        edge, other = self.meetings
        entries = np.bincount(edge[self.rank[other] >= least[edge]], minlength=count)
        return entries + np.bincount(self.before[is_exit], minlength=count)

    @cached_property
    def meetings(self) -> tuple[Longs, Longs]:
        """Each pair of edges that end at one node, an edge and itself included."""
        return self.pairs_at_heads(self.edges.head)


def _end_headings(lines: Ragged) -> tuple[Floats, Floats]:
    headings, has_line = np.full((2, len(lines)), np.nan), lines.sizes > 1
    if has_line.any():
        points, first, last = lines.values, lines.first[:-1][has_line], lines.first[1:][has_line] - 1
        steps_m = distances_m(points[:-1], points[1:])
        steps_m[last[:-1]] = 1  # from one line to the next
        along = np.r_[0, np.cumsum(steps_m)]
        sight_m = np.minimum(along[last] - along[first], _SIGHT_M)
        for row, (end, sign) in enumerate(((first, 1), (last, -1))):
            seen = [np.interp(along[end] + sign * sight_m, along, column) for column in points.T]
            east, north = sign * (seen - points[end].T)
            heading = np.degrees(np.arctan2(east * np.cos(np.radians(points[end, 1])), north))
            headings[row, has_line] = np.where(sight_m > 0, heading, np.nan)
    return headings[0], headings[1]
