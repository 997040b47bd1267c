"""The network as the matcher sees it: what each road and turn costs, and where a share of an edge lies."""

from threading import Lock, local
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, group_by
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.graph.search_graph import SearchGraph
from planner.graph.topology import Topology
from planner.junctions.turns import Turns
from planner.kernels.matching.lattice import LINK, NONE, TURN, Links
from planner.kernels.matching.lines import Lines, draw_paths, locate, measure_offsets
from planner.network.core import Network
from planner.network.roads import Restriction

# Drivers prefer fast roads and few turns. Between sparse pings, that is all there is to go by.
_SPEED_EXPONENT = 0.5
_SPEEDS_KPH = (10.0, 80.0)  # beyond these, a speed makes no difference
_RIGHT_ANGLE_M, _LAWFUL_U_TURN_M = 40.0, 160.0
_BARRED_FACTOR = 1.5  # taxis, buses and vans do use roads that are closed to other cars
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
        self.index = topology.snapper.index
        first, sizes = self._lines.first, self._lines.sizes
        point_m = np.append(0.0, np.cumsum(distances_m(points[:-1], points[1:])))
        point_m -= np.repeat(point_m.take(first[:-1], mode="clip"), sizes)
        self.length_m = np.maximum(point_m.take(first[1:] - 1, mode="clip"), _LEAST_LENGTH_M)
        self._measured = Lines(first, points, point_m, self.length_m)
        self.stated_length_m = np.where(
            np.isnan(network.edges.length_m), self.length_m, network.edges.length_m
        )
        turns, self.reverse = Turns(network), np.full(len(self.length_m), NONE, np.int32)
        self.reverse[turns.before[turns.is_u_turn]] = turns.after[turns.is_u_turn]
        # Of parallel edges that are drawn alike, only those that name each other are a pair.
        is_drawn, edges = self._lines.sizes > 0, np.arange(len(self.reverse))
        self.reverse[(self.reverse[self.reverse] != edges) | ~is_drawn | ~is_drawn[self.reverse]] = NONE
        self.scratch = local()  # each thread's search arrays, whose pages are slow to touch afresh
        self.graph = self._links(topology.graph, turns)

    def points_at(self, edges: Ints, shares: Floats) -> Floats:
        locate(self._measured, edges, shares, places := np.empty((len(edges), 2)))
        return places

    def offsets_m(self, edges: Ints, shares: Floats, points: Floats) -> tuple[Floats, Floats]:
        """How far each point is from its place, and how much of that is across the road."""
        offset_m, sideways_m = np.empty(len(edges)), np.empty(len(edges))
        measure_offsets(self._measured, edges, shares, points, offset_m, sideways_m)
        return offset_m, sideways_m

    def lines(self, edges: Ints, from_shares: Floats, to_shares: Floats, first_edge: Longs) -> Ragged:
        """The points of each path, whose edges begin at `first_edge`. Every line has at least two."""
        room = np.sum(self._lines.first[edges + 1] - self._lines.first[edges])
        first_point, points = np.empty_like(first_edge), np.empty((room, 2))
        draw_paths(self._measured, edges, from_shares, to_shares, first_edge, first_point, points)
        return Ragged(first_point, points[: first_point[-1]])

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
        return Links(links, onward, end_points, first_link, self.reverse, float(np.quantile(per_metre, 0.25)))


def _costs_per_metre(network: Network) -> Floats:
    """By edge. None is below 1, which the search's straight-line bound needs."""
    speed_kph = np.nan_to_num(network.edges.speed_kph, nan=_SPEEDS_KPH[1]).clip(*_SPEEDS_KPH)
    is_barred = np.array([any(map(_always_binds_cars, road.restrictions)) for road in network.roads])
    barred = np.where(is_barred[network.edges.road], _BARRED_FACTOR, 1.0)
    return (speed_kph.max() / speed_kph) ** _SPEED_EXPONENT * barred


def _always_binds_cars(rule: Restriction) -> bool:
    return not (rule.when or rule.unless or rule.over) and "car" in (rule.vehicles or ["car"])
