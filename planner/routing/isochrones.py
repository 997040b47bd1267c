"""Isochrones: the ground whose nearest road is reached in some time.

A point's trip ends on its nearest road, so a street that is not reached cuts its own strip out of an area,
however close it runs to a motorway that is.
"""

from typing import Any, NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ragged, offsets
from planner.geometry import distances_m
from planner.units import METRES_PER_DEGREE

_CELLS_ACROSS, _LEAST_CELL_M = 700, 8.0
_CLEARANCE_M, _CLEARANCE_CELLS = 120.0, 4.0  # an area reaches the greater of these from its roads
_LARGEST_GAP = 40  # in squares of the clearance: a hole without roads is filled up to this size
_LEAST_PIECE_CELLS = 60
_START_RADIUS_M = 6.0
_MAX_SAMPLES = 3e6
Polygons = list[list[list[list[float]]]]


class TimedRoads(NamedTuple):
    """Lines, and for each direction the times at which it is entered and left: infinite if it is not."""

    lines: Ragged
    forward_s: Floats
    backward_s: Floats
    junctions_s: Floats  # when its two ends are reached, by any road


class Raster:
    """Square cells over the points that are reached, with a margin."""

    def __init__(self, points: Floats) -> None:
        self._centre = points[0]
        self._degree_m = METRES_PER_DEGREE * np.array([np.cos(np.radians(points[:, 1].mean())), 1.0])
        low, high = (extreme(self._metres(points), axis=0) for extreme in (np.min, np.max))
        self.cell_m = max(_LEAST_CELL_M, float(np.sqrt(np.mean((high - low) ** 2))) / _CELLS_ACROSS)
        self.clearance = max(_CLEARANCE_M / self.cell_m, _CLEARANCE_CELLS)
        margin = 2 * self.clearance  # roads that far out can still be a cell's nearest
        self._corner = low / self.cell_m - margin
        self.size = np.ceil((high - low) / self.cell_m + 2 * margin).astype(int) + 1

    def cells(self, points: Floats) -> Floats:
        return self._metres(points) / self.cell_m - self._corner

    def points(self, cells: Floats) -> Floats:
        return np.asarray((cells + self._corner) * self.cell_m / self._degree_m + self._centre)

    def meets(self, starts: Floats, ends: Floats, lengths_m: Floats) -> Flags:
        """Whether a line of that length between each two points could come onto the raster."""
        middle = (self.cells(starts) + self.cells(ends)) / 2
        slack = lengths_m[:, None] / self.cell_m
        return np.asarray((np.abs(middle - self.size / 2) <= self.size / 2 + slack).all(axis=1))

    def _metres(self, points: Floats) -> Floats:
        return np.asarray(((points - self._centre + 180) % 360 - 180) * self._degree_m)


def sample_roads(roads: TimedRoads, spacing_m: float, junction_m: float = 0) -> tuple[Floats, Floats]:
    """Points along the roads, and the time at each by the quicker direction."""
    lines, points = roads.lines, roads.lines.values
    lengths_m = np.append(distances_m(points[:-1], points[1:]), 0.0)
    lengths_m[lines.first[1:] - 1] = 0.0
    counts = (lengths_m // max(spacing_m, lengths_m.sum() / _MAX_SAMPLES)).astype(int) + 1
    point = np.repeat(np.arange(len(points)), counts)
    fraction = (np.arange(len(point)) - offsets(counts)[point]) / counts[point]
    moves = (np.roll(points, -1, axis=0) - points + 180) % 360 - 180

    line, along_m = np.repeat(np.arange(len(lines)), lines.sizes)[point], np.cumsum(lengths_m) - lengths_m
    first_m, last_m = along_m[lines.first[:-1]][line], along_m[lines.first[1:] - 1][line]
    share = (along_m[point] + fraction * lengths_m[point] - first_m) / np.maximum(last_m - first_m, 1e-9)
    seconds = np.minimum(
        _part_way(roads.forward_s[line], share), _part_way(roads.backward_s[line], 1 - share)
    )
    # A junction that is reached just in time would otherwise lie on an area's very edge.
    for end, from_end in enumerate((share, 1 - share)):
        is_by = from_end * (last_m - first_m) < junction_m
        seconds[is_by] = np.minimum(seconds[is_by], roads.junctions_s[line[is_by], end])
    return points[point] + fraction[:, None] * moves[point], seconds


def _part_way(times_s: Floats, share: Floats) -> Floats:
    """A negative time is that of road behind the start."""
    with np.errstate(invalid="ignore"):
        seconds = times_s[:, 0] + share * (times_s[:, 1] - times_s[:, 0])
    return np.where(seconds >= 0, seconds, np.inf)


def isochrones(raster: Raster, roads: TimedRoads, start: Floats, budgets_s: list[float]) -> list[Polygons]:
    """The coordinates of a GeoJSON MultiPolygon for each budget. Each holds the line `start`."""
    import shapely  # slow to import, as are the next, and only polygons need them
    from scipy.ndimage import distance_transform_edt

    points, seconds = sample_roads(roads, raster.cell_m / 2, 2 * raster.cell_m)
    points, seconds = np.r_[points, start[-1:]], np.r_[seconds, 0.0]
    cells = np.rint(raster.cells(points)).astype(int)
    is_inside = ((cells >= 0) & (cells < raster.size)).all(axis=1)
    road_s = np.full(raster.size[::-1], -1.0)
    np.maximum.at(road_s.ravel(), cells[is_inside] @ [1, raster.size[0]], seconds[is_inside])
    distance, nearest = distance_transform_edt(road_s < 0, return_indices=True)
    ground_s, is_near = road_s[*nearest], distance <= raster.clearance

    home = shapely.multipoints(raster.cells(start)).convex_hull.buffer(_START_RADIUS_M / raster.cell_m, 2)
    areas = []
    for budget_s in budgets_s:
        pieces = _outline(_with_gaps_filled(ground_s <= budget_s, is_near, raster.clearance))
        kept = [piece for piece in pieces if piece.area >= _LEAST_PIECE_CELLS or piece.intersects(home)]
        area = shapely.MultiPolygon(kept).simplify(0.5).union(home)
        area = shapely.orient_polygons(shapely.transform(area, lambda at: raster.points(at).round(7)))
        areas.append(
            [
                [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)]
                for part in shapely.get_parts(area)
            ]
        )
    return areas


def _with_gaps_filled(is_in_time: Flags, is_near: Flags, clearance: float) -> Flags:
    """The cells near roads that are reached, and the parks and fields that only such roads surround."""
    from scipy.ndimage import label

    gap, count = label(~(is_in_time & is_near))
    is_filled = np.bincount(gap.ravel(), minlength=count + 1) <= _LARGEST_GAP * clearance**2
    is_filled[gap[~is_in_time]] = is_filled[gap[0, 0]] = False
    is_filled[0] = True
    return np.asarray(is_filled[gap])


def _outline(is_inside: Flags) -> list[Any]:
    import contourpy
    import shapely

    filled: Any = contourpy.contour_generator(z=is_inside, fill_type="OuterOffset").filled(0.55, 2)
    rings = (np.split(shape, cuts[1:-1]) for shape, cuts in zip(*filled, strict=True))
    return [shapely.Polygon(shell, holes) for shell, *holes in rings]
