"""The groups in which edges are alike: in kind, in the junction ahead, in place, or in their street.

Each group has an effect on the logarithm of its edges' times, and may have one for each part of the week.
The deviations say how large such effects tend to be. docs/calibration.md tells how they were set.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Longs
from planner.assumed import ROAD_CLASSES, road_classes
from planner.graph.turns import pair_keys
from planner.junctions.delays import turn_kinds
from planner.network.core import Network
from planner.units import METRES_PER_DEGREE

EDGE_DEVIATION = 0.2  # from what all its groups foretell
_LENGTH_BORDERS_M = (15, 30, 60, 120, 250, 500)
_SPEED_BORDERS_KPH = (12, 20, 32, 42, 52, 65, 85, 105)
_READINGS_BORDERS = (2, 4, 10, 30)
_AREAS_M = (8000, 4000, 2000, 1000, 500, 250)
_STREET_M = 1500
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Grouping(NamedTuple):
    group: Longs  # by edge; negative for an edge that is in none
    deviation: float
    hourly_deviation: float


class Likeness(NamedTuple):
    """From the coarsest groupings to the finest."""

    kinds: list[Grouping]
    areas: list[Grouping]
    details: list[Grouping]
    street: Longs  # by edge: a stretch of one street in one direction, or else the edge alone
    turn_kind: Longs  # of each of the network's `turn_delays`


def likeness(network: Network) -> Likeness:
    edges = network.edges
    road_class = road_classes(edges.road_class, edges.speed_kph)
    highway = _numbered([road.highway or "" for road in network.roads])[edges.road]
    length = np.digitize(edges.length_m, _LENGTH_BORDERS_M)
    is_motorway, junction = road_class == 0, _junctions(network, road_class)
    kinds = [
        Grouping(_combined(is_motorway), 0.2, 0.06),
        Grouping(_combined(road_class), 0.12, 0.04),
        Grouping(_combined(road_class, highway, np.digitize(edges.speed_kph, _SPEED_BORDERS_KPH)), 0.1, 0.0),
        Grouping(_combined(road_class, junction), 0.1, 0.02),
        Grouping(_combined(junction, length, edges.signals > 0), 0.12, 0.0),
    ]

    start, end = (_metres(network, node) for node in (edges.tail, edges.head))
    middle, (east, north) = (start + end) / 2, np.nan_to_num(end - start).T
    heading = np.rint(np.arctan2(east, north) / (np.pi / 2)).astype(np.int64) % 4
    areas = [
        Grouping(_by_area(middle, side_m, number, is_motorway), 0.06, 0.025)
        for number, side_m in enumerate(_AREAS_M)
    ]
    areas.append(Grouping(_by_area(middle, _STREET_M, len(areas), road_class), 0.06, 0.0))

    every, names = np.arange(len(edges.ids)), _numbered(edges.names)
    is_named = np.array([bool(name) for name in edges.names])
    unnamed = np.where(edges.osm_way != 0, _combined(edges.osm_way), len(every) + every)
    road = np.where(is_named, -1 - names, unnamed)
    street = _combined(road, road_class, heading, _by_area(middle, _STREET_M, 0))
    details = [
        Grouping(street, 0.1, 0.06),
        Grouping(edges.head.astype(np.int64), 0.1, 0.0),
        Grouping(edges.tail.astype(np.int64), 0.06, 0.0),
        Grouping(every, EDGE_DEVIATION, 0.1),
    ]
    return Likeness(kinds, areas, details, street, turn_kinds_of(network))


def with_use(alike: Likeness, readings: Longs) -> Likeness:
    """Roads that few drive are the slower ones, and those that none drove are like those that fewest did."""
    use = np.digitize(np.maximum(readings, readings[readings > 0].min()), _READINGS_BORDERS)
    return alike._replace(kinds=[*alike.kinds, Grouping(use, 0.12, 0.0)])


def turn_kinds_of(network: Network) -> Longs:
    """The kind of each of its delayed turns."""
    delays = network.turn_delays
    if not len(delays.seconds):
        return np.empty(0, np.int64)
    before, after, kind = turn_kinds(network)
    return np.asarray(kind[np.searchsorted(pair_keys(before, after), pair_keys(delays.before, delays.after))])


def _junctions(network: Network, road_class: NDArray[Any]) -> Longs:
    """By edge, the class of the largest road that it meets at its end besides its own continuation."""
    edges, classes = network.edges, len(ROAD_CLASSES)
    ends = np.r_[edges.head, edges.tail], np.r_[edges.tail, edges.head]
    arm_class = np.tile(road_class, 2)
    arms = np.unique(_combined(*ends), return_index=True)[1]
    meeting = np.zeros((len(network.nodes.ids), classes), np.int32)
    np.add.at(meeting, (ends[0][arms], arm_class[arms]), 1)
    others = meeting[edges.head] - 2 * (road_class[:, None] == np.arange(classes))
    is_junction = meeting.sum(axis=1)[edges.head] > 2
    return np.where(is_junction, (others > 0).argmax(axis=1), classes)


def _metres(network: Network, node: NDArray[Any]) -> Floats:
    lon, lat = network.nodes.points[node].T
    # Whole degrees keep the areas in place when the map grows, and square wherever it lies.
    return METRES_PER_DEGREE * np.column_stack([lon * np.cos(np.radians(np.rint(lat))), lat])


def _by_area(points_m: Floats, side_m: float, shift: int, *others: NDArray[Any]) -> Longs:
    """Each size of area has its own `shift`, so that no border is shared by all."""
    cells = np.floor(np.nan_to_num(points_m) / side_m + shift * _GOLDEN_RATIO).astype(np.int64)
    return np.where(np.isnan(points_m[:, 0]), -1, _combined(*cells.T, *others))


def _numbered(texts: list[str]) -> Longs:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts])


def _combined(*columns: NDArray[Any]) -> Longs:
    """A number for each distinct row."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, number = np.unique(column, return_inverse=True)
        key = np.unique(key * len(values) + number, return_inverse=True)[1]
    return key
