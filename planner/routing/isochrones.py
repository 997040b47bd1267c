"""Isochrones: polygons round the roads that are reached in some time."""

from typing import Any

import numpy as np

from planner.arrays import Floats, Ragged, offsets
from planner.geometry import distances_m
from planner.units import METRES_PER_DEGREE

_CELLS_ACROSS, _LEAST_CELL_M = 500, 40.0
_MAX_SAMPLES = 2e6
# In cells: gaps twice the first figure wide are closed, and the polygon keeps the second from the roads.
_CLOSING, _CLEARANCE = 4.0, 1.5


def sample_edges(lines: Ragged, start_s: Floats, end_s: Floats) -> tuple[Floats, Floats, float]:
    """Points a cell apart along the lines, the time at each, and the size of a cell in metres."""
    points = lines.values.copy()
    points[:, 0] = (points[:, 0] - points[0, 0] + 180) % 360 - 180 + points[0, 0]  # across the antimeridian
    lengths_m = np.append(distances_m(points[:-1], points[1:]), 0.0)
    lengths_m[lines.first[1:] - 1] = 0.0
    line, along_m = np.repeat(np.arange(len(lines)), lines.sizes), np.cumsum(lengths_m) - lengths_m
    along_m -= along_m[lines.first[:-1]][line]
    share = along_m / np.maximum(along_m[lines.first[1:] - 1], 1e-9)[line]
    timed = np.column_stack([points, start_s[line] + share * (end_s - start_s)[line]])

    across_m = float(np.ptp(points, axis=0).max()) * METRES_PER_DEGREE
    cell_m = max(_LEAST_CELL_M, across_m / _CELLS_ACROSS, float(lengths_m.sum()) / _MAX_SAMPLES)
    counts = (lengths_m // cell_m).astype(int) + 1
    point = np.repeat(np.arange(len(points)), counts)
    fraction = (np.arange(len(point)) - offsets(counts)[point]) / counts[point]
    samples = timed[point] + fraction[:, None] * (np.roll(timed, -1, axis=0) - timed)[point]
    return samples[:, :2], samples[:, 2], cell_m


def isochrone_around(points: Floats, cell_m: float) -> list[list[list[list[float]]]]:
    """The coordinates of a GeoJSON MultiPolygon that holds the points, with holes where none are near."""
    import contourpy  # these two are slow to import, and only polygons need them
    from scipy.ndimage import distance_transform_edt

    if not len(points):
        return []
    cell = np.array([1 / np.cos(np.radians(points[:, 1].mean())), 1.0]) * cell_m / METRES_PER_DEGREE
    corner = points.min(axis=0) - (_CLOSING + 2) * cell
    x, y = np.rint((points - corner) / cell).astype(int).T
    is_empty = np.ones((y.max() + int(_CLOSING) + 3, x.max() + int(_CLOSING) + 3), np.bool_)
    is_empty[y, x] = False
    depth = distance_transform_edt(distance_transform_edt(is_empty) <= _CLOSING)
    contours = contourpy.contour_generator(z=depth, fill_type="OuterOffset")
    filled: Any = contours.filled(_CLOSING - _CLEARANCE + 0.01, np.inf)
    return [
        [(corner + ring * cell).round(6).tolist() for ring in np.split(shape, cuts[1:-1])]
        for shape, cuts in zip(*filled, strict=True)
    ]
