"""Lengths, directions and orders of points given as rows of longitude and latitude."""

from collections.abc import Sequence
from math import atan2, cos, degrees, radians
from typing import TypeVar

import numpy as np

from planner.arrays import Floats, Longs, Ragged
from planner.units import METRES_PER_DEGREE

Degrees = TypeVar("Degrees", float, Floats)
_ROWS_AT_ONCE = 1 << 15  # a whole map would need ten times its own memory for the steps between


def distances_m(starts: Floats, ends: Floats) -> Floats:
    """Great-circle distances, row by row."""
    if len(starts) == len(ends) > _ROWS_AT_ONCE:
        blocks = (slice(first, first + _ROWS_AT_ONCE) for first in range(0, len(starts), _ROWS_AT_ONCE))
        return np.concatenate([distances_m(starts[rows], ends[rows]) for rows in blocks])
    (lon1, lat1), (lon2, lat2) = np.radians(starts).T, np.radians(ends).T
    across = np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    haversine = np.minimum(np.sin((lat2 - lat1) / 2) ** 2 + across, 1.0)
    return np.asarray(METRES_PER_DEGREE * np.degrees(2 * np.arcsin(np.sqrt(haversine))))


def lengths_m(lines: Ragged) -> Floats:
    """The length of each line, or NaN for one without points."""
    along = np.r_[0.0, np.cumsum(distances_m(lines.values[:-1], lines.values[1:])), 0.0]
    lengths = along[lines.first[1:] - 1] - along[lines.first[:-1]]
    return np.where(lines.sizes > 0, lengths, np.nan)


def offset_m(start: Sequence[float], end: Sequence[float]) -> tuple[float, float]:
    """East and north, between two near points."""
    east = ((end[0] - start[0] + 180) % 360 - 180) * cos(radians(start[1]))
    return east * METRES_PER_DEGREE, (end[1] - start[1]) * METRES_PER_DEGREE


def bearing_between(start: Sequence[float], end: Sequence[float]) -> float:
    """Degrees clockwise from north, between two near points."""
    return degrees(atan2(*offset_m(start, end))) % 360


def angle_between(before: Degrees, after: Degrees) -> Degrees:
    """From one bearing to another: from −180 to 180 degrees, positive to the right."""
    return (after - before + 180) % 360 - 180


def locality_order(points: Floats) -> Longs:
    """An order along a Z curve, which keeps near points near in memory. NaN counts as 0."""
    cells = ((np.nan_to_num(points) + 180) * (2**23 / 360)).astype(np.uint64)
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        cells = (cells | cells << np.uint64(shift)) & np.uint64(mask)
    return np.argsort(cells[:, 0] << np.uint64(1) | cells[:, 1], kind="stable")
