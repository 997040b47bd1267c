"""The places on nearby edges at which a ping may have been sent."""

import numpy as np

from planner.arrays import Ints, Records
from planner.kernels.graph.nearest import FAN_OUT, EdgeIndex, project, squared_gap
from planner.kernels.matching.lattice import NONE
from planner.kernels.matching.plane import squash_at
from planner.kernels.runtime.jit import helper
from planner.units import METRES_PER_DEGREE

CANDIDATE = np.dtype(
    [("edge", np.int64), ("share", np.float64), ("offset_m", np.float64), ("cost", np.float64)]
)


@helper
def find_candidates(
    index: EdgeIndex, twin: Ints, lon: float, lat: float, radius_m: float, found: Records
) -> int:
    """Fill `found` with the nearest edges within the radius, nearest first, and return their number."""
    squash, reach, count = squash_at(lat), (radius_m / METRES_PER_DEGREE) ** 2, 0
    for region in range(len(index.region_boxes)):
        if squared_gap(index.region_boxes[region], lon, lat, squash) > reach:
            continue
        for group in range(region * FAN_OUT, min((region + 1) * FAN_OUT, len(index.group_boxes))):
            if squared_gap(index.group_boxes[group], lon, lat, squash) > reach:
                continue
            for i in range(group * FAN_OUT, min((group + 1) * FAN_OUT, len(index.edges))):
                edge = index.edges[i]
                if squared_gap(index.boxes[i], lon, lat, squash) > reach or twin[edge] > edge:
                    continue  # one projection serves both directions of a road
                offset_m, share, _, _ = project(index, edge, lon, lat)
                if offset_m <= radius_m:
                    count = _insert(found, count, edge, share, offset_m)
                    if twin[edge] != NONE:
                        count = _insert(found, count, twin[edge], 1 - share, offset_m)
    return count


@helper
def _insert(found: Records, count: int, edge: int, share: float, offset_m: float) -> int:
    position = count
    while position and found[position - 1].offset_m > offset_m:
        if position < len(found):
            found[position] = found[position - 1]
        position -= 1
    if position < len(found):
        found[position].edge, found[position].share, found[position].offset_m = edge, share, offset_m
    return min(count + 1, len(found))
