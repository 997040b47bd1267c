"""A network's roads as lines to draw: all of them, or those of one tile."""

from collections.abc import Callable
from functools import cache
from math import atan, degrees, pi, sinh
from threading import Condition
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from app.schemas.roads import Roads, RoadsQuery
from app.services.roads.figures import RoadFigures
from planner import Router
from planner.arrays import Floats, Longs, Ragged, offsets
from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS

_FINEST_UNITS = 100_000  # to a degree: about a metre
_TILE_UNITS = 1024
_TILE_MARGIN = 0.04  # of its width, for the width of lines
_MOST_IN_TILE = 40_000
_STRAY_SHARE, _AREA_MARGIN, _FEW_ROADS = 0.05, 0.1, 500


def packed_roads(router: Router, query: RoadsQuery) -> Roads:
    return _road_map(router).packed(query)


@cached(WeakKeyDictionary(), key=lambda router: router.topology, condition=Condition())
def _road_map(router: Router) -> "_RoadMap":
    return _RoadMap(router)


class _RoadMap:
    """The two directions of a road make one line."""

    def __init__(self, router: Router) -> None:
        self._edges = edges = router.network.edges
        shaped = np.flatnonzero(edges.geometry.sizes > 1)
        first, road = edges.roads_of(shaped)
        self._figures = RoadFigures(edges, router.model, shaped, road)
        self._edge = shaped[first]
        classes, lines = edges.road_class[self._edge], edges.geometry.take(self._edge)
        self._classes = np.where(classes == UNKNOWN_CLASS, ROAD_CLASSES.index("collector"), classes)
        self._low, self._high = (
            extreme.reduceat(lines.values, lines.first[:-1]).T.copy() for extreme in (np.minimum, np.maximum)
        )
        self._area = _main_area(self._low, self._high)
        self._least_class: Callable[[int], int] = cache(self._least_class_at)

    def packed(self, query: RoadsQuery) -> Roads:
        roads, units = (
            np.argsort(self._edge) if not query.tile else self._in_tile(*query.zoom_x_y),
            _FINEST_UNITS,
        )
        if query.tile:
            south, north = (_latitude(query.zoom_x_y[0], query.zoom_x_y[2] + side) for side in (1, 0))
            units = min(int(_TILE_UNITS / (north - south)) + 1, units)
        lines = _rounded(self._edges.geometry.take(self._edge[roads]), units)
        is_seen = np.flatnonzero(lines.sizes > 1)
        roads, lines = roads[is_seen], lines.take(is_seen)
        values = query.measure and self._figures.values(query.measure, query.hour)[roads]
        return Roads(
            units_per_degree=units,
            area=self._area,
            classes=self._classes[roads].tolist(),
            sizes=lines.sizes.tolist(),
            names=[self._edges.names[edge] for edge in self._edge[roads].tolist()],
            moves=np.diff(lines.values, axis=0, prepend=0).ravel().tolist(),
            values=None if values is None else np.ma.masked_invalid(values.round(2)).tolist(),
        )

    def _in_tile(self, zoom: int, x: int, y: int) -> Longs:
        west, east = (360 * at / 2**zoom - 180 for at in (x - _TILE_MARGIN, x + 1 + _TILE_MARGIN))
        north, south = (_latitude(zoom, at) for at in (y - _TILE_MARGIN, y + 1 + _TILE_MARGIN))
        roads = np.flatnonzero((self._low[0] <= east) & (self._high[0] >= west))
        is_shown = (self._low[1, roads] <= north) & (self._high[1, roads] >= south)
        return roads[is_shown & (self._classes[roads] <= self._least_class(zoom))]

    def _least_class_at(self, zoom: int) -> int:
        """The last that leaves the busiest tile light enough to draw. The first is always drawn."""
        lon, lat = self._low
        x = np.floor(lon / 360 * 2**zoom).astype(np.int64)
        y = np.floor(np.arcsinh(np.tan(np.radians(lat))) / (2 * pi) * 2**zoom).astype(np.int64)
        tile, present = np.unique((x << 32) + y, return_inverse=True)[1], np.unique(self._classes).tolist()
        light = [kind for kind in present if np.bincount(tile[self._classes <= kind]).max() <= _MOST_IN_TILE]
        return int(max(light, default=min(present, default=0)))


def _latitude(zoom: int, y: float) -> float:
    return degrees(atan(sinh(pi * (1 - 2 * y / 2**zoom))))


def _rounded(lines: Ragged, units_per_degree: int) -> Ragged:
    """Without the points that then repeat the one before. Roads that met still meet."""
    points = np.rint(lines.values * units_per_degree).astype(np.int64)
    is_kept = np.diff(points, axis=0, prepend=0).any(axis=1)
    is_kept[lines.first[:-1]] = True
    return Ragged(offsets(is_kept)[lines.first], points[is_kept])


def _main_area(low: Floats, high: Floats) -> list[float] | None:
    """West, south, east and north, without the ways that lead far out of a map extract."""
    if not low.size:
        return None
    stray = _STRAY_SHARE if low.shape[1] > _FEW_ROADS else 0
    first, last = np.quantile(low, stray, axis=1), np.quantile(high, 1 - stray, axis=1)
    margin = _AREA_MARGIN * (last - first)
    return [*np.maximum(first - margin, low.min(axis=1)), *np.minimum(last + margin, high.max(axis=1))]
