"""Where a share of an edge lies on the map."""

from typing import NamedTuple

from planner.arrays import Floats, Ints, Longs
from planner.kernels.graph.nearest import wrapped
from planner.kernels.matching.plane import east_north, norm, squash_at
from planner.kernels.runtime.jit import helper, kernel

_PER_DEGREE = 1e7  # places are rounded as OpenStreetMap's nodes are


class Lines(NamedTuple):
    first_point: Longs  # by edge
    points: Floats
    point_m: Floats  # by point, the length of its edge before it
    length_m: Floats  # by edge


@kernel
def locate(lines: Lines, edges: Ints, shares: Floats, places: Floats) -> None:
    for i in range(len(edges)):
        _, places[i, 0], places[i, 1] = _place(lines, edges[i], shares[i])


@kernel
def measure_offsets(
    lines: Lines, edges: Ints, shares: Floats, points: Floats, offset_m: Floats, sideways_m: Floats
) -> None:
    """How far each point is from its place, and how much of that is across the road."""
    for i in range(len(edges)):
        segment, lon, lat = _place(lines, edges[i], shares[i])
        squash, start = squash_at(lat), lines.points[segment]
        east, north = east_north(points, i, lon, lat, squash)
        road_east, road_north = east_north(lines.points, segment + 1, start[0], start[1], squash)
        offset_m[i] = norm(east, north)
        sideways_m[i] = abs(east * road_north - north * road_east) / max(norm(road_east, road_north), 1e-9)


@kernel
def draw_paths(
    lines: Lines,
    edges: Ints,
    from_share: Floats,
    to_share: Floats,
    first_edge: Longs,
    first_point: Longs,
    points: Floats,
) -> None:
    """Write the points of each path. None is repeated, unless that would leave only one."""
    count = first_point[0] = 0
    for path in range(len(first_edge) - 1):
        for row in range(first_edge[path], first_edge[path + 1]):
            first, start_lon, start_lat = _place(lines, edges[row], from_share[row])
            last, end_lon, end_lat = _place(lines, edges[row], to_share[row])
            count = _append(points, first_point[path], count, start_lon, start_lat)
            for point in lines.points[first + 1 : last + 1]:
                count = _append(points, first_point[path], count, point[0], point[1])
            count = _append(points, first_point[path], count, end_lon, end_lat)
        count = first_point[path + 1] = max(count, first_point[path] + 2)


@helper
def _append(points: Floats, first: int, count: int, lon: float, lat: float) -> int:
    points[count, 0], points[count, 1] = lon, lat
    if count == first:
        return count + 1
    return count + (abs(lon - points[count - 1, 0]) + abs(lat - points[count - 1, 1]) > 1.5 / _PER_DEGREE)


@helper
def _place(lines: Lines, edge: int, share: float) -> tuple[int, float, float]:
    """The point that begins the place's segment, and the place's longitude and latitude."""
    place_m, segment, end = (
        share * lines.length_m[edge],
        lines.first_point[edge],
        lines.first_point[edge + 1] - 1,
    )
    while end - segment > 1:
        middle = (segment + end) // 2
        segment, end = (middle, end) if lines.point_m[middle] <= place_m else (segment, middle)
    start, stop = lines.points[segment], lines.points[segment + 1]
    along = (place_m - lines.point_m[segment]) / max(
        lines.point_m[segment + 1] - lines.point_m[segment], 1e-9
    )
    lon = wrapped(start[0] + min(along, 1.0) * wrapped(stop[0] - start[0]))
    lat = start[1] + min(along, 1.0) * (stop[1] - start[1])
    return segment, round(lon * _PER_DEGREE) / _PER_DEGREE, round(lat * _PER_DEGREE) / _PER_DEGREE
