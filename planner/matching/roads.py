"""The network as the matcher sees it: what each road and turn costs, and where a share of an edge lies."""

from threading import Lock
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, group_by, offsets
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.graph.search_graph import SearchGraph
from planner.graph.topology import Topology
from planner.junctions.turns import Turns
from planner.kernels.matching.lattice import LINK, NONE, TURN, Links
from planner.network.core import Network
from planner.network.roads import Restriction
from planner.units import METRES_PER_DEGREE

# Drivers prefer fast roads and few turns. Between sparse pings, that is all there is to go by.
_SPEED_EXPONENT = 0.5
_SPEEDS_KPH = (10.0, 80.0)  # beyond these, a speed makes no difference
_RIGHT_ANGLE_M, _LAWFUL_U_TURN_M = 40.0, 160.0
_BARRED_FACTOR = 1.5  # taxis, buses and vans do use roads that are closed to other cars
_LEAST_LENGTH_M = 1e-3
_DECIMALS = 7  # of a degree, as in OpenStreetMap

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
        self.index = topology.snapper.index
        steps_m = np.r_[0.0, distances_m(points[:-1], points[1:])]
        steps_m[self._lines.first[:-1][self._lines.sizes > 0]] = 0.0
        self._point_m = np.cumsum(steps_m)
        self._start_m = self._point_m.take(self._lines.first[:-1], mode="clip")
        end_m = self._point_m.take(self._lines.first[1:] - 1, mode="clip")
        self.length_m = np.maximum(end_m - self._start_m, _LEAST_LENGTH_M)
        self.stated_length_m = np.where(
            np.isnan(network.edges.length_m), self.length_m, network.edges.length_m
        )
        turns, self.reverse = Turns(network), np.full(len(self.length_m), NONE, np.int32)
        self.reverse[turns.before[turns.is_u_turn]] = turns.after[turns.is_u_turn]
        self.graph = self._links(topology.graph, turns)

    def points_at(self, edges: Ints | Longs, shares: Floats) -> Floats:
        segment, along = self._segments_at(edges, shares)
        start = self._lines.values[segment]
        points = start + along[:, None] * _wrapped(self._lines.values[segment + 1] - start)
        return _wrapped(points)

    def sideways_m(self, edges: Ints, shares: Floats, points: Floats) -> Floats:
        """How far each point lies to one side of its road at a place."""
        segment = self._segments_at(edges, shares)[0]
        start, scale = self._lines.values[segment], np.ones_like(points)
        scale[:, 0] = np.cos(np.radians(points[:, 1]))
        (east, north), (x, y) = (
            (_wrapped(to - start) * scale).T for to in (self._lines.values[segment + 1], points)
        )
        return METRES_PER_DEGREE * np.abs(east * y - north * x) / np.maximum(np.hypot(east, north), 1e-12)

    def lines(self, edges: Ints, from_shares: Floats, to_shares: Floats, first_edge: Longs) -> Ragged:
        """The points of each path, whose edges begin at `first_edge`. Every line has at least two."""
        first, last = (self._segments_at(edges, shares)[0] for shares in (from_shares, to_shares))
        bounds = np.column_stack([first, last + 2]).ravel()
        parts = Ragged(bounds, self._lines.values).take(np.arange(0, len(bounds), 2))
        points, first_point = parts.values, parts.first[first_edge]
        for ends, shares, whole in ((parts.first[:-1], from_shares, 0), (parts.first[1:] - 1, to_shares, 1)):
            is_cut = shares != whole
            points[ends[is_cut]] = self.points_at(edges[is_cut], shares[is_cut]).round(_DECIMALS)
        is_kept = (np.diff(points, axis=0, prepend=np.inf) != 0).any(axis=1)
        is_kept[first_point[:-1]] = True
        is_kept[first_point[1:] - 1] |= np.diff(offsets(is_kept)[first_point]) < 2
        return Ragged(offsets(is_kept)[first_point], points[is_kept])

    def _segments_at(self, edges: Ints | Longs, shares: Floats) -> tuple[Longs, Floats]:
        """The point that begins each place's segment, and the share of that segment before the place."""
        place_m = self._start_m[edges] + shares * self.length_m[edges]
        segment = np.searchsorted(self._point_m, place_m, "right") - 1
        segment = segment.clip(self._lines.first[edges], self._lines.first[edges + 1] - 2)
        length_m = np.maximum(self._point_m[segment + 1] - self._point_m[segment], 1e-9)
        return segment, ((place_m - self._point_m[segment]) / length_m).clip(0, 1)

    def _links(self, graph: SearchGraph, turns: Turns) -> Links:
        drawn = np.flatnonzero(self._lines.sizes[graph.edge] > 0)
        keys = graph.head[drawn].astype(np.int64) << 32 | graph.edge[drawn]
        _, arcs, numbers = np.unique(keys, return_index=True, return_inverse=True)
        link_of = np.full(len(graph.edge), NONE, np.int32)
        link_of[drawn] = numbers
        edge, head, first_link = graph.edge[drawn[arcs]], graph.head[drawn[arcs]], link_of[graph.first_arc]

        leaving = group_by(graph.tail[drawn], graph.vertex_count).take(head)
        onward = np.empty(len(leaving.values), TURN)
        onward["link"] = link_of[drawn[leaving.values]]
        rows = turns.rows(np.repeat(edge, leaving.sizes), edge[onward["link"]])
        bend_m = _RIGHT_ANGLE_M * (1 - np.cos(np.radians(turns.angle[rows])))
        onward["cost"] = np.where(turns.is_u_turn[rows], _LAWFUL_U_TURN_M, bend_m)

        per_metre, links = _costs_per_metre(self.network)[edge], np.empty(len(edge), LINK)
        links["edge"], links["length_m"] = edge, self.length_m[edge]
        links["cost"] = per_metre * self.length_m[edge]
        links["reverse"] = np.where(self.reverse[edge] == NONE, NONE, first_link[self.reverse[edge]])
        links["first_turn"], links["end_turn"] = leaving.first[:-1], leaving.first[1:]
        end_points = self._lines.values[self._lines.first[edge + 1] - 1]
        return Links(links, onward, end_points, first_link, float(np.quantile(per_metre, 0.25)))


def _costs_per_metre(network: Network) -> Floats:
    """By edge. None is below 1, which the search's straight-line bound needs."""
    speed_kph = np.nan_to_num(network.edges.speed_kph, nan=_SPEEDS_KPH[1]).clip(*_SPEEDS_KPH)
    is_barred = np.array([any(map(_always_binds_cars, road.restrictions)) for road in network.roads])
    barred = np.where(is_barred[network.edges.road], _BARRED_FACTOR, 1.0)
    return (speed_kph.max() / speed_kph) ** _SPEED_EXPONENT * barred


def _always_binds_cars(rule: Restriction) -> bool:
    return not (rule.when or rule.unless or rule.over) and "car" in (rule.vehicles or ["car"])


def _wrapped(degrees: Floats) -> Floats:
    return degrees - 360.0 * np.rint(degrees / 360.0)
