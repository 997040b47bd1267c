"""The line that a path draws on the map."""

from typing import NamedTuple

from planner.arrays import Floats, Ints, Longs
from planner.kernels.runtime.jit import brief_kernel, inlined


class LineEnd(NamedTuple):
    """Where a line stops short of a node: a point on a segment of the edge at that end."""

    lon: float
    lat: float
    segment: int


WHOLE_EDGE = -1  # in place of a segment
AT_NODE = LineEnd(0.0, 0.0, WHOLE_EDGE)


@brief_kernel
def line_along(
    first_point: Longs, points: Floats, edges: Ints, start: LineEnd, end: LineEnd, line: Floats
) -> int:
    """Write the points of consecutive edges to `line`, with none repeated, and return their number."""
    count = 0
    for position, edge in enumerate(edges):
        first, stop = first_point[edge], first_point[edge + 1]
        is_cut_short = position == len(edges) - 1 and end.segment != WHOLE_EDGE
        if is_cut_short:
            stop = first + end.segment + 1
        if position == 0 and start.segment != WHOLE_EDGE:
            count, first = _append(line, count, start.lon, start.lat), first + start.segment + 1
        for point in range(first, stop):
            count = _append(line, count, points[point, 0], points[point, 1])
        if is_cut_short:
            count = _append(line, count, end.lon, end.lat)
    return count


@inlined
def _append(line: Floats, count: int, lon: float, lat: float) -> int:
    line[count, 0], line[count, 1] = lon, lat
    return count + (count == 0 or line[count - 1, 0] != lon or line[count - 1, 1] != lat)
