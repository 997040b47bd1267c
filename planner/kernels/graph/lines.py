"""The line that a path draws on the map."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.kernels.runtime.jit import brief_allocating_kernel, inlined


class Tip(NamedTuple):
    """Where a line stops short of a node: a point on a segment of the edge at that end."""

    lon: float
    lat: float
    segment: int


WHOLE_EDGE = -1  # in place of a segment
AT_NODE = Tip(0.0, 0.0, WHOLE_EDGE)


@brief_allocating_kernel
def line_along(first_point: Longs, points: Floats, edges: Ints, start: Tip, end: Tip) -> Floats:
    """The points of consecutive edges with none repeated, or none at all if some edge has none."""
    room = 0
    for edge in edges:
        if first_point[edge + 1] == first_point[edge]:
            return np.empty((0, 2))
        room += first_point[edge + 1] - first_point[edge]
    line, count = np.empty((room, 2)), 0
    for leg, edge in enumerate(edges):
        first, stop = first_point[edge], first_point[edge + 1]
        is_cut_short = leg == len(edges) - 1 and end.segment != WHOLE_EDGE
        if is_cut_short:
            stop = first + end.segment + 1
        if leg == 0 and start.segment != WHOLE_EDGE:
            count, first = _append(line, count, start.lon, start.lat), first + start.segment + 1
        for point in range(first, stop):
            count = _append(line, count, points[point, 0], points[point, 1])
        if is_cut_short:
            count = _append(line, count, end.lon, end.lat)
    return line[:count]


@inlined
def _append(line: Floats, count: int, lon: float, lat: float) -> int:
    line[count, 0], line[count, 1] = lon, lat
    return count + (count == 0 or line[count - 1, 0] != lon or line[count - 1, 1] != lat)
