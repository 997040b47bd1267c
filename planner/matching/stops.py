"""Cut traces at deliveries, breaks and gaps, and leave their queues in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats, Longs
from planner.assumed import ROAD_CLASSES
from planner.geometry import distances_m
from planner.graph.snapping import ANY_EDGE
from planner.kernels.graph.nearest import nearest_edge
from planner.kernels.matching.stays import find_stays
from planner.matching.reports import Cut
from planner.matching.roads import Roads

_STAY_NOISES, _LEAST_STAY_M = 4.0, 25.0
# A vehicle that takes this long to leave a wider circle is in a yard or on a rank, even if it creeps.
_WAIT_S, _WAIT_M = 900.0, 75.0
_LONGEST_MOTORWAY_QUEUE_S = 1800.0
_CRAWL_SPEED = 3.0  # m/s in a straight line. Time in a gap that this leaves over was spent standing
_LONGEST_GAP_S = 1800.0


class Stops(NamedTuple):
    """By ping."""

    cut: NDArray[np.int8]  # what parts it from the ping before
    is_standing: Flags
    is_inside: Flags  # standing, and neither the first nor the last of its stop


def find_stops(
    roads: Roads, points: Floats, seconds: Floats, first_ping: Longs, noise_m: Floats, stop_s: float
) -> Stops:
    """`first_ping` parts the traces, and `noise_m` is by trace."""

    def stays(radius_m: Floats, least_s: float) -> Longs:
        found = np.empty((len(points) // 2, 2), np.int64)
        return found[: find_stays(points, seconds, first_ping, noise_m, radius_m, least_s, _WAIT_S, found)]

    radius_m = np.maximum(_STAY_NOISES * noise_m, _LEAST_STAY_M)
    short, long = stays(radius_m, stop_s), stays(np.maximum(radius_m, _WAIT_M), max(stop_s, _WAIT_S))
    stood, interval_s = np.zeros(len(points), np.bool_), np.diff(seconds)  # since the ping before
    for first, last in short.tolist() + long.tolist():
        # The wider circle takes in some of the drive, so it is passed over where narrow ones explain it.
        is_explained = interval_s[first:last] @ stood[first + 1 : last + 1] > 0.9 * (
            seconds[last] - seconds[first]
        )
        if not is_explained and not _is_motorway_queue(roads, points, seconds, first, last):
            stood[first + 1 : last + 1] = True
    will_stand = np.append(stood[1:], False)

    idle_s = interval_s - distances_m(points[:-1], points[1:]) / _CRAWL_SPEED
    cut = np.zeros(len(points), np.int8)
    cut[1:][(idle_s >= stop_s) | (interval_s > max(_LONGEST_GAP_S, stop_s))] = Cut.GAP
    cut[first_ping[:-1]] = Cut.NONE
    cut[stood] = np.where(will_stand[stood], Cut.NONE, Cut.STOP)
    return Stops(cut, stood | will_stand, stood & will_stand)


def _is_motorway_queue(roads: Roads, points: Floats, seconds: Floats, first: int, last: int) -> bool:
    """Nobody delivers on a motorway."""
    if seconds[last] - seconds[first] > _LONGEST_MOTORWAY_QUEUE_S:
        return False
    lon, lat = points[(first + last) // 2].tolist()
    edge, distance_m = nearest_edge(roads.index, lon, lat, ANY_EDGE)
    return distance_m < _LEAST_STAY_M and roads.network.edges.road_class[edge] == ROAD_CLASSES.index(
        "motorway"
    )
