"""The nearest place on an edge to a point, measured in metres on the plane that touches it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs
from planner.kernels.runtime.jit import brief_kernel, helper, inlined
from planner.units import METRES_PER_DEGREE

FAN_OUT = 32


class EdgeIndex(NamedTuple):
    """Edges in an order that keeps neighbours together, boxed singly, in groups, and in groups of groups."""

    edges: Ints
    boxes: Floats  # rows of centre longitude and latitude, half width and half height
    group_boxes: Floats
    region_boxes: Floats
    first_point: Longs  # by edge
    points: Floats


@brief_kernel
def nearest_edge(index: EdgeIndex, lon: float, lat: float, allowed: Flags) -> tuple[int, float]:
    """The nearest edge that is `allowed` (any, if that is empty), or -1, and its distance."""
    squash = math.cos(math.radians(lat))
    best, best_m, reach = -1, np.inf, np.inf
    for region in _nearest_first(index.region_boxes, 0, len(index.region_boxes), lon, lat, squash):
        if squared_gap(index.region_boxes[region], lon, lat, squash) > reach:
            continue
        for group in _nearest_first(index.group_boxes, region * FAN_OUT, FAN_OUT, lon, lat, squash):
            if squared_gap(index.group_boxes[group], lon, lat, squash) > reach:
                continue
            for i in range(group * FAN_OUT, min((group + 1) * FAN_OUT, len(index.edges))):
                edge, is_near = index.edges[i], squared_gap(index.boxes[i], lon, lat, squash) <= reach
                if is_near and (not len(allowed) or allowed[edge]):
                    distance_m = project(index, edge, lon, lat)[0]
                    if distance_m < best_m:
                        best, best_m, reach = edge, distance_m, (distance_m / METRES_PER_DEGREE) ** 2
    return best, best_m


@brief_kernel
def project(index: EdgeIndex, edge: int, lon: float, lat: float) -> tuple[float, float, int, float]:
    """The nearest place on an edge: its distance, the share of the edge before it, the segment that
    it is on, and the share of that segment before it."""
    squash = math.cos(math.radians(lat))
    line = index.points[index.first_point[edge] : index.first_point[edge + 1]]
    least, before, nearest_segment, nearest_along, length = np.inf, 0.0, 0, 0.0, 0.0
    for segment in range(len(line) - 1):
        x, y = wrapped(line[segment, 0] - lon) * squash, line[segment, 1] - lat
        dx = wrapped(line[segment + 1, 0] - line[segment, 0]) * squash
        dy = line[segment + 1, 1] - line[segment, 1]
        squared = dx * dx + dy * dy
        along = min(max(-(x * dx + y * dy) / squared, 0.0), 1.0) if squared else 0.0
        gap = (x + along * dx) ** 2 + (y + along * dy) ** 2
        if gap < least:
            least, nearest_segment, nearest_along = gap, segment, along
            before = length + along * math.sqrt(squared)
        length += math.sqrt(squared)
    share = before / length if length else 0.0
    return math.sqrt(least) * METRES_PER_DEGREE, share, nearest_segment, nearest_along


@helper
def _nearest_first(
    boxes: Floats, first: int, count: int, lon: float, lat: float, squash: float
) -> Iterator[int]:
    """Some consecutive boxes, beginning with the one whose centre is nearest, to rule out the others."""
    stop, nearest, least = min(first + count, len(boxes)), first, np.inf
    for box in range(first, stop):
        gap = (wrapped(lon - boxes[box, 0]) * squash) ** 2 + (lat - boxes[box, 1]) ** 2
        if gap < least:
            nearest, least = box, gap
    for box in range(first, stop):
        yield nearest if box == first else first if box == nearest else box


@inlined
def wrapped(degrees: float) -> float:
    return degrees - 360.0 * ((degrees > 180.0) - (degrees < -180.0))


@inlined
def squared_gap(box: Floats, lon: float, lat: float, squash: float) -> float:
    x = max(abs(wrapped(lon - box[0])) - box[2], 0.0) * squash
    y = max(abs(lat - box[1]) - box[3], 0.0)
    return x * x + y * y
