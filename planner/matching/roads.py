"""The network as the matcher sees it: what each road and turn costs, and where a share of an edge lies."""

from threading import Lock
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, group_by
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.graph.search_graph import SearchGraph
from planner.graph.topology import Topology
from planner.kernels.matching.lattice import LINK, NONE, TURN, Links
from planner.network.core import Network

# Drivers prefer fast roads and few turns. Between sparse pings, that is all there is to go by.
_SPEED_EXPONENT = 0.5
_SPEEDS_KPH = (10.0, 60.0)  # beyond these, a speed makes no difference
_RIGHT_ANGLE_M = 40.0
_BEARING_M = 15.0  # a road's direction is taken over this much of it, since maps round their corners
_LEAST_LENGTH_M = 1e-3

_built: WeakKeyDictionary[Topology, "Roads"] = WeakKeyDictionary()
_building = Lock()


def roads_of(topology: Topology) -> "Roads":
    """Built once, and kept for as long as the topology is."""
    with _building:
        if topology not in _built:
            _built[topology] = Roads(topology)
        return _built[topology]


class Roads:
    """Lengths are those of the edges' lines, which an edge's stated length need not be."""

    def __init__(self, topology: Topology) -> None:
        self.network = network = topology.network
        self.zone, self._lines = ZoneInfo(network.settings.timezone), network.edges.geometry
        if not len(points := self._lines.values):
            raise InvalidInputError(
                "network: it has no coordinates, so pings cannot be matched to it; give its nodes lon and lat"
            )
        self.index = topology.snapper._index
        steps_m = np.r_[0.0, distances_m(points[:-1], points[1:])]
        steps_m[self._lines.first[:-1][self._lines.sizes > 0]] = 0.0
        self._point_m = np.cumsum(steps_m)
        self._start_m = self._point_m.take(self._lines.first[:-1], mode="clip")
        end_m = self._point_m.take(self._lines.first[1:] - 1, mode="clip")
        self.length_m = np.maximum(end_m - self._start_m, _LEAST_LENGTH_M)
        self.reverse = _reverse_edges(network)
        self.graph = self._links(topology.graph)

    def points_at(self, edges: Ints | Longs, shares: Floats) -> Floats:
        segment, along = self._segments_at(edges, shares)
        start = self._lines.values[segment]
        points = start + along[:, None] * _wrapped(self._lines.values[segment + 1] - start)
        return _wrapped(points)

    def line(self, edges: Ints, from_shares: Floats, to_shares: Floats) -> Floats:
        """The points of a path, with none repeated."""
        first, last = (self._segments_at(edges, shares)[0] for shares in (from_shares, to_shares))
        bounds = np.column_stack([first, last + 2]).ravel()
        parts = Ragged(bounds, self._lines.values).take(np.arange(0, len(bounds), 2))
        for ends, shares, whole in ((parts.first[:-1], from_shares, 0), (parts.first[1:] - 1, to_shares, 1)):
            parts.values[ends[shares != whole]] = self.points_at(edges, shares)[shares != whole]
        return parts.values[np.r_[True, (np.abs(np.diff(parts.values, axis=0)) > 1e-9).any(axis=1)]]

    def _segments_at(self, edges: Ints | Longs, shares: Floats) -> tuple[Longs, Floats]:
        """The point that begins each place's segment, and the share of that segment before the place."""
        place_m = self._start_m[edges] + shares * self.length_m[edges]
        segment = np.searchsorted(self._point_m, place_m, "right") - 1
        segment = segment.clip(self._lines.first[edges], self._lines.first[edges + 1] - 2)
        length_m = np.maximum(self._point_m[segment + 1] - self._point_m[segment], 1e-9)
        return segment, ((place_m - self._point_m[segment]) / length_m).clip(0, 1)

    def _links(self, graph: SearchGraph) -> Links:
        drawn = np.flatnonzero(self._lines.sizes[graph.edge] > 0)
        keys = graph.head[drawn].astype(np.int64) << 32 | graph.edge[drawn]
        _, arcs, numbers = np.unique(keys, return_index=True, return_inverse=True)
        link_of = np.full(len(graph.edge), NONE, np.int32)
        link_of[drawn] = numbers
        edge, head, first_link = graph.edge[drawn[arcs]], graph.head[drawn[arcs]], link_of[graph.first_arc]

        leaving = group_by(graph.tail[drawn], graph.vertex_count).take(head)
        before, after = np.repeat(np.arange(len(edge)), leaving.sizes), link_of[drawn[leaving.values]]
        is_onward = edge[after] != self.reverse[edge[before]]  # turning round has its own price
        before, after = before[is_onward], after[is_onward]
        near = np.minimum(_BEARING_M / self.length_m[edge], 1.0)
        start, early, late, end = (
            self.points_at(edge, shares) for shares in (0 * near, near, 1 - near, 0 * near + 1)
        )
        angle = np.abs(np.angle(_direction(start, early)[after] * _direction(late, end)[before].conj()))
        turns = np.empty(len(after), TURN)
        turns["link"], turns["cost"] = after, _RIGHT_ANGLE_M * (1 - np.cos(angle))

        speed_kph = np.nan_to_num(self.network.edges.speed_kph[edge], nan=_SPEEDS_KPH[1]).clip(*_SPEEDS_KPH)
        per_metre = (speed_kph.max() / speed_kph) ** _SPEED_EXPONENT  # at least 1, as the A* bound needs
        first_turn = np.searchsorted(before, np.arange(len(edge) + 1))
        links = np.empty(len(edge), LINK)
        links["edge"], links["length_m"] = edge, self.length_m[edge]
        links["cost"] = per_metre * self.length_m[edge]
        links["reverse"] = np.where(self.reverse[edge] == NONE, NONE, first_link[self.reverse[edge]])
        links["first_turn"], links["end_turn"] = first_turn[:-1], first_turn[1:]
        return Links(links, turns, end, first_link, float(np.quantile(per_metre, 0.25)))


def _wrapped(degrees: Floats) -> Floats:
    return degrees - 360.0 * np.rint(degrees / 360.0)


def _direction(starts: Floats, ends: Floats) -> np.typing.NDArray[np.complex128]:
    east, north = _wrapped(ends - starts).T
    return east * np.cos(np.radians(starts[:, 1])) + 1j * north


def _reverse_edges(network: Network) -> Ints:
    """By edge, the other direction of the same road, unless a turn restriction speaks of turning onto it."""
    edges, lines = network.edges, network.edges.geometry
    drawn = np.flatnonzero(lines.sizes)
    tail, head = edges.tail[drawn], edges.head[drawn]
    # The point next to a node tells parallel roads apart.
    onward = np.column_stack([tail, head, lines.values[lines.first[drawn] + 1].round(6)])
    back = np.column_stack([head, tail, lines.values[lines.first[drawn + 1] - 2].round(6)])
    road = np.unique((np.vstack([onward, back]) + 0.0).view("V32").ravel(), return_inverse=True)[1]
    edge_of, reverse = np.full(len(road), NONE, np.int32), np.full(len(edges.ids), NONE, np.int32)
    edge_of[road[: len(drawn)]] = drawn
    reverse[drawn] = edge_of[road[len(drawn) :]]
    reverse[reverse == np.arange(len(reverse))] = NONE

    banned = network.turn_restrictions
    turning = np.setdiff1d(np.flatnonzero(reverse[banned.values[:-1]] == banned.values[1:]), banned.first - 1)
    reverse[banned.values[turning]] = NONE
    return reverse
