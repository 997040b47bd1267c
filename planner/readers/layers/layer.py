"""What every GIS format is read into."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import shapely

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.layers.options import COLUMNS
from planner.readers.tables.titles import column_key

MAX_ROWS, MAX_POINTS, _MAX_CELLS = 2_000_000, 30_000_000, 50_000_000
# A line's parts, each as pairs of doubles. Empty where there is no shape, and None for a point or an area.
Parts = list[bytes] | None
# A column with such a name that is not understood may hold the very times that the user wants.
TIMING = re.compile(
    r"speed|time(?!stamp|zone)|travel_t|free_flow|durat|minutes|seconds|cost|kph|mph|spd|fft", re.IGNORECASE
)


class Layer(msgspec.Struct):
    """Plain data, so that it can come from a child process."""

    columns: dict[str, list[Any]]
    lines: list[Parts]
    crs: str | None  # as the file gives it


def column_filter(mapping: Mapping[str, str]) -> Callable[[str], bool]:
    """Whether a column is worth reading, by its title."""
    keys = set(map(column_key, (*COLUMNS, *mapping.values())))
    return lru_cache(maxsize=4096)(lambda title: column_key(title) in keys or bool(TIMING.search(title)))


def check_size(rows: int, points: int = 0, cells: int = 0) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (points, MAX_POINTS, "points"),
        (cells, _MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise TooLargeError(f"file: a table of edges may have {limit:,} {what}; clip it")


def packed(parts: Iterable[Sequence[Sequence[float]]]) -> Parts:
    """Heights are dropped."""
    return [np.array([point[:2] for point in part], np.float64).tobytes() for part in parts if len(part)]


def parts_of(shape: Any) -> Parts:
    """Of a Shapely geometry."""
    if shape is None or shape.is_empty:
        return []
    if shape.geom_type not in ("LineString", "MultiLineString"):
        return None
    return [shapely.get_coordinates(part).tobytes() for part in getattr(shape, "geoms", [shape])]


def chosen_layer(names: Sequence[str], given: str | None) -> str:
    """Of the layers that hold lines."""
    if not names:
        raise InvalidInputError("file: it has no layer of lines")
    if given in names or (given is None and len(names) == 1):
        return given or names[0]
    raise InvalidInputError(f"layer: set it to one of {', '.join(names):.300}")
