"""Which edges a drawn line runs along, and which a drawn area holds."""

from functools import cached_property

import numpy as np
import shapely

from planner.arrays import Floats, Longs
from planner.errors import TooLargeError
from planner.network.core import Network
from planner.units import METRES_PER_DEGREE

NEAR_M, MAX_LINE_KM = 25.0, 500
_SPACING_M = 5.0
_MOST_ANGLE = np.radians(40)
_M_PER_RADIAN = 15.0  # how much further away a road counts for each radian that it turns from the line
_AS_NEAR_M = 0.5
_ENOUGH_M = 2 * NEAR_M  # more than a line overshoots a junction by
_SLIVER_M = 0.01


class RoadShapes:
    """The edges of one network that have geometry. Points are rows of longitude and latitude."""

    def __init__(self, network: Network) -> None:
        self._lines = network.edges.geometry
        self._drawn = np.flatnonzero(self._lines.sizes > 1)

    def along(self, line: Floats) -> Longs:
        """In the line's order. Each few metres of it choose the nearest road that runs the same way."""
        origin, corners = line[0], _in_plane(line, line[0])
        length_m = float(shapely.length(path := shapely.linestrings(corners)))
        if length_m > 1000 * MAX_LINE_KM:
            raise TooLargeError(f"geometry: the line is over {MAX_LINE_KM} km long; give it in parts")
        if length_m < _SLIVER_M:
            return np.empty(0, np.int64)
        spacing_m = min(_SPACING_M, length_m / 10)
        steps = shapely.get_coordinates(shapely.segmentize(path, spacing_m))
        middles, (step_m, heading) = (steps[:-1] + steps[1:]) / 2, _polar(np.diff(steps, axis=0))

        edges, points, owner = self._near(corners, origin)
        is_segment = np.diff(owner) == 0
        starts, ends, owner = points[:-1][is_segment], points[1:][is_segment], owner[1:][is_segment]
        segment_m, segment_heading = _polar(ends - starts)
        segments, samples = shapely.linestrings(np.stack([starts, ends], axis=1)), shapely.points(middles)
        sample, segment = shapely.STRtree(segments).query(samples, "dwithin", NEAR_M)
        angle = np.abs((heading[sample] - segment_heading[segment] + np.pi) % (2 * np.pi) - np.pi)
        cost_m = shapely.distance(samples[sample], segments[segment]) + _M_PER_RADIAN * angle
        cost_m[(angle > _MOST_ANGLE) | (segment_m[segment] == 0)] = np.nan
        least_m = np.full(len(samples), np.inf)
        np.fmin.at(least_m, sample, cost_m)
        # Parallel edges may share one shape, and a short edge may lie between two samples.
        is_chosen = cost_m <= least_m[sample] + _AS_NEAR_M
        offset = middles[sample] - starts[segment]
        ahead_m = (offset * (ends - starts)[segment]).sum(axis=1) / np.maximum(segment_m[segment], _SLIVER_M)
        is_chosen &= np.abs(ahead_m - segment_m[segment] / 2) <= (segment_m[segment] + spacing_m) / 2

        sample, chosen = np.unique(np.column_stack([sample, owner[segment]])[is_chosen], axis=0).T
        covered_m, edge_m = np.bincount(chosen, step_m[sample], len(edges)), np.bincount(owner, segment_m)
        is_taken = covered_m >= np.minimum(np.minimum(edge_m, length_m) / 2, _ENOUGH_M)
        return edges[list(dict.fromkeys(chosen[is_taken[chosen]].tolist()))]

    def within(self, rings: list[Floats]) -> Longs:
        """Those of which some length lies inside the first ring, and outside the others."""
        origin = rings[0][0]
        shell, *holes = (_in_plane(ring, origin) for ring in rings)
        area = shapely.buffer(shapely.make_valid(shapely.Polygon(shell, holes)), -_SLIVER_M)
        edges, points, owner = self._near(shell, origin)
        shapely.prepare(area)
        return edges[shapely.intersects(area, shapely.linestrings(points, indices=owner))]

    @cached_property
    def _boxes(self) -> tuple[Floats, Floats]:
        lines = self._lines.take(self._drawn)
        return np.minimum.reduceat(lines.values, lines.first[:-1]), np.maximum.reduceat(
            lines.values, lines.first[:-1]
        )

    def _near(self, corners: Floats, origin: Floats) -> tuple[Longs, Floats, Longs]:
        """The edges near the corners' box, their points in the plane, and each point's place among them."""
        one, other = (_in_plane(corner, origin) for corner in self._boxes)
        is_near = (np.maximum(one, other) >= corners.min(axis=0) - NEAR_M) & (
            np.minimum(one, other) <= corners.max(axis=0) + NEAR_M
        )
        edges = self._drawn[is_near.all(axis=1)]
        lines = self._lines.take(edges)
        return edges, _in_plane(lines.values, origin), np.repeat(np.arange(len(edges)), lines.sizes)


def _in_plane(points: Floats, origin: Floats) -> Floats:
    """Metres east and north."""
    degrees = (points - origin + 180) % 360 - 180
    return np.asarray(degrees * [np.cos(np.radians(origin[1])), 1] * METRES_PER_DEGREE)


def _polar(vectors: Floats) -> tuple[Floats, Floats]:
    return np.hypot(*vectors.T), np.arctan2(*vectors.T)
