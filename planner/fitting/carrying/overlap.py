"""Which edges of an older map each edge of a newer one runs along."""

import numpy as np
from scipy.sparse import csr_array

from planner.arrays import Floats, Longs, offsets
from planner.geometry import distances_m
from planner.network.core import Network
from planner.units import METRES_PER_DEGREE

_SAME_END_M, _SAME_LENGTH = 25.0, 0.2
_SPACING_M, _NEAR_M = 6.0, 12.0
_MOST_POINTS = 1000  # on one segment
_HEADING_M = 15.0  # how far apart it puts two points that their directions differ by a radian


def overlap(new: Network, old: Network) -> csr_array:
    """The share of each new edge, by row, that lies along each old one."""
    from scipy.spatial import KDTree  # slow to import

    twin = np.array([old.edges.numbers.get(edge, -1) for edge in new.edges.ids])
    is_changed = (twin < 0) | (
        np.abs(new.edges.length_m - old.edges.length_m[twin]) > _SAME_LENGTH * new.edges.length_m
    )
    for end in ("tail", "head"):
        ends = new.nodes.points[getattr(new.edges, end)], old.nodes.points[getattr(old.edges, end)[twin]]
        is_changed |= distances_m(*ends) > _SAME_END_M
    same = np.flatnonzero(~is_changed)

    row, points, length_m = _points_along(new, np.flatnonzero(is_changed))
    column, old_points, _ = _points_along(old, np.setdiff1d(np.arange(len(old.edges.ids)), twin[same]))
    nearest = KDTree(old_points).query(points, distance_upper_bound=_NEAR_M)[1]
    share, is_near = length_m / np.bincount(row, length_m)[row], nearest < len(column)
    places = np.r_[same, row[is_near]], np.r_[twin[same], column[nearest[is_near]]]
    return csr_array((np.r_[np.ones(len(same)), share[is_near]], places), (len(twin), len(old.edges.ids)))


def in_space(points: Floats) -> Floats:
    """Metres from the Earth's centre, in which near points are near whatever their longitude."""
    lon, lat = np.radians(points).T
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return np.asarray(np.degrees(METRES_PER_DEGREE) * unit)


def _points_along(network: Network, edges: Longs) -> tuple[Longs, Floats, Floats]:
    """For each: its edge, its place and direction, and the length that it stands for."""
    lines = network.edges.geometry.take(edges)
    owner, corners = np.repeat(edges, lines.sizes), in_space(lines.values)
    steps = np.diff(corners, axis=0)
    length_m = np.linalg.norm(steps, axis=1)
    counts = np.minimum(np.ceil(length_m / _SPACING_M), _MOST_POINTS).astype(np.int64) * (np.diff(owner) == 0)
    segment = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(segment)) - offsets(counts)[segment] + 0.5) / counts[segment]
    places = corners[segment] + along[:, None] * steps[segment]
    headings = _HEADING_M * steps[segment] / length_m[segment, None]
    return owner[segment], np.hstack([places, headings]), length_m[segment] / counts[segment]
