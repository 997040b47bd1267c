"""A network's roads as lines to draw."""

from typing import NamedTuple

import numpy as np

from app.schemas.roads import Roads
from planner import Network
from planner.arrays import Floats, Ints, Ragged
from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS

_UNITS_PER_DEGREE = 100_000  # about a metre
_STRAY_SHARE = 0.005
_FEW_POINTS = 1000


class DrawnRoads(NamedTuple):
    lines: Ragged
    classes: Ints
    names: list[str]


def drawn_roads(network: Network) -> DrawnRoads:
    """The two directions of a road make one line."""
    edges = network.edges
    shaped = np.flatnonzero(edges.geometry.sizes > 1)
    lines = edges.geometry.take(shaped)
    sums = np.add.reduceat(np.rint(lines.values * _UNITS_PER_DEGREE).astype(np.int64), lines.first[:-1])
    ends = np.sort(np.column_stack([edges.tail[shaped], edges.head[shaped]]))
    kept = np.sort(np.unique(np.column_stack([ends, sums]), axis=0, return_index=True)[1])
    classes = edges.road_class[shaped[kept]]
    return DrawnRoads(
        lines.take(kept),
        np.where(classes == UNKNOWN_CLASS, ROAD_CLASSES.index("collector"), classes),
        [edges.names[edge] for edge in shaped[kept].tolist()],
    )


def packed_roads(network: Network) -> Roads:
    lines, classes, names = drawn_roads(network)
    units = np.rint(lines.values * _UNITS_PER_DEGREE).astype(np.int64)
    return Roads(
        units_per_degree=_UNITS_PER_DEGREE,
        area=_main_area(lines.values),
        classes=classes.tolist(),
        sizes=lines.sizes.tolist(),
        names=names,
        moves=np.diff(units, axis=0, prepend=0).ravel().tolist(),
    )


def _main_area(points: Floats) -> list[float] | None:
    """West, south, east and north, without the stray ways that map extracts have far away."""
    if not len(points):
        return None
    stray = _STRAY_SHARE if len(points) > _FEW_POINTS else 0
    return np.quantile(points, [stray, 1 - stray], axis=0).ravel().tolist()
