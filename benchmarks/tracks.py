"""Drives with known routes, and the error of a match against them (Newson and Krumm 2009)."""

import json
from pathlib import Path

import numpy as np
import shapely

from planner.units import METRES_PER_DEGREE

_STEP_M = 5.0
_SAME_ROAD_M = 2.0


def read_tracks(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each drive's pings, as rows of longitude, latitude and seconds, and its true route."""
    return [(np.array(track["pings"]), np.array(track["route"])) for track in json.loads(path.read_text())]


def thinned(pings: np.ndarray, interval_s: float, phase: float = 0.0) -> np.ndarray:
    """The first ping of each interval, and the last of all."""
    slots = (pings[:, 2] - pings[0, 2]) / interval_s + phase
    return pings[np.union1d(np.unique(np.floor(slots), return_index=True)[1], [len(pings) - 1])]


def mismatch_m(route: np.ndarray, lines: list[np.ndarray]) -> tuple[float, float]:
    """The length that the lines add to a route plus the length of it that they miss, and its own length."""
    scale = METRES_PER_DEGREE * np.array([np.cos(np.radians(route[:, 1].mean())), 1.0])
    truth, found = [route * scale], [line * scale for line in lines if len(line) > 1]
    length_m = shapely.LineString(truth[0]).length
    return (_apart_m(found, truth) + _apart_m(truth, found) if found else length_m), length_m


def _apart_m(lines: list[np.ndarray], others: list[np.ndarray]) -> float:
    """How much of `lines` does not lie on `others`."""
    segments = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in others])
    tree, total_m = shapely.STRtree(shapely.linestrings(segments)), 0.0
    for line in lines:
        points = shapely.get_coordinates(shapely.segmentize(shapely.LineString(line), _STEP_M))
        steps_m = np.hypot(*np.diff(points, axis=0).T)
        steps_m[tree.query(shapely.points((points[1:] + points[:-1]) / 2), "dwithin", _SAME_ROAD_M)[0]] = 0
        total_m += steps_m.sum()
    return total_m
