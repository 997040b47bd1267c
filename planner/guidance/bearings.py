"""Directions in degrees. A bearing is clockwise from north, and an angle is positive to the right."""

from collections.abc import Sequence
from itertools import pairwise
from math import atan2, degrees, hypot
from typing import Literal

from planner.geometry import offset_m

Modifier = Literal[
    "uturn", "sharp right", "right", "slight right", "straight", "slight left", "left", "sharp left"
]
Line = Sequence[Sequence[float]]
STRAIGHT, SLIGHT, SHARP, REVERSAL = 20, 45, 135, 170
# A road's first few metres often only round a corner, so its direction is judged over this length.
SIGHT_M = 20.0


def bearing_along(line: Line, sight_m: float = SIGHT_M) -> float | None:
    """From a line's start to the point that lies `sight_m` along it. None if it has no length."""
    east = north = 0.0
    for start, end in pairwise(line):
        step = offset_m(start, end)
        length_m = hypot(*step)
        share = sight_m / max(length_m, sight_m)
        east, north, sight_m = east + share * step[0], north + share * step[1], sight_m - length_m
        if sight_m <= 0:
            break
    return degrees(atan2(east, north)) % 360 if east or north else None


def opposite(bearing: float | None) -> float | None:
    return None if bearing is None else (bearing + 180) % 360


def modifier_of(angle: float) -> Modifier:
    size = abs(angle)
    if size <= STRAIGHT:
        return "straight"
    if size <= SLIGHT:
        return "slight right" if angle > 0 else "slight left"
    if size <= SHARP:
        return "right" if angle > 0 else "left"
    return "sharp right" if angle > 0 else "sharp left"
