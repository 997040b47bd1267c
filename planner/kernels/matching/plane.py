"""Metres on the plane that touches the earth at a point, which is exact enough between nearby pings."""

import math

from planner.arrays import Floats
from planner.kernels.graph.nearest import wrapped
from planner.kernels.runtime.jit import inlined
from planner.units import METRES_PER_DEGREE


@inlined
def squash_at(lat: float) -> float:
    """How much shorter a degree of longitude is than one of latitude."""
    return math.cos(math.radians(lat))


@inlined
def east_north(points: Floats, row: int, lon: float, lat: float, squash: float) -> tuple[float, float]:
    """Where a row of `points` lies, seen from `lon` and `lat`."""
    eastward = wrapped(points[row, 0] - lon)
    return eastward * squash * METRES_PER_DEGREE, (points[row, 1] - lat) * METRES_PER_DEGREE


@inlined
def norm(east: float, north: float) -> float:
    return math.sqrt(east * east + north * north)


@inlined
def apart_m(points: Floats, one: int, other: int) -> float:
    lon, lat = points[one, 0], points[one, 1]
    east, north = east_north(points, other, lon, lat, squash_at(lat))
    return norm(east, north)
