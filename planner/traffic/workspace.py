"""One thread's scratch memory. Nothing in it outlives a query but the PMF cache, which changes no answer.

Arrays are sized for the largest case, but cost memory only where they are touched.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.arrays import untouched
from planner.graph.paths import Leg
from planner.graph.search_graph import SearchGraph
from planner.kernels.graph.dijkstra import Tree
from planner.kernels.search.corridor import OUTSIDE
from planner.kernels.time.convolution import Scratch
from planner.kernels.time.tables import MAX_EDGE_STEPS, MAX_TRIP_STEPS, PART, PART_ATOMS, PART_COUNT, PmfCache
from planner.traffic.model import TravelModel

_LINE_STEPS = MAX_TRIP_STEPS + MAX_EDGE_STEPS + 128
# Rows are written in blocks of eight, which may pass a trip's last step, and begin on a cache line.
_ARRIVAL_STEPS = MAX_TRIP_STEPS + 72
_CACHED_ATOMS = 1 << 23
_ARENA_BYTES, _CACHE_LINE = 12 << 20, 64


class Arena:
    """Hands out arrays from one buffer, since fresh pages cost more than a short search does."""

    def __init__(self) -> None:
        self._buffer, self._used = untouched((_ARENA_BYTES,), np.uint8), 0

    def reset(self) -> None:
        """Take back all the arrays."""
        self._used = 0

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An uninitialised array that overlaps no other, and is valid until the next reset."""
        start, size = self._used, np.dtype(dtype).itemsize * prod(shape)
        if start + size > _ARENA_BYTES:
            return np.empty(shape, dtype)
        self._used += size + -size % _CACHE_LINE
        return np.ndarray(shape, dtype, self._buffer, start)


class Workspace:
    """Between calls, `line` and `arrivals` are zeroed and `local` is `OUTSIDE`.

    So a workspace whose query was interrupted must not be used again.
    """

    def __init__(self, model: TravelModel, graph: SearchGraph) -> None:
        self.pmfs = PmfCache(
            span=np.zeros((int(model.first_variant[-1]), 2), np.int32),
            steps=untouched((_CACHED_ATOMS,), np.int32),
            masses=untouched((_CACHED_ATOMS,), np.float64),
            used=np.array([PART_COUNT * PART_ATOMS]),
            parts=np.zeros(PART_COUNT, PART),
        )
        rows, vertices = (2, _LINE_STEPS), graph.vertex_count
        self.convolution = Scratch(
            untouched(rows, np.int32), untouched(rows, np.float64), untouched(rows[1:], np.float64)
        )
        self.single_line = untouched(rows[1:], np.float32)
        self.forward, self.backward = _new_tree(vertices), _new_tree(vertices)
        self.heap = untouched((4 * (len(graph.edge) + vertices) + 64,), np.int64)
        self.local = np.full(vertices, OUTSIDE, np.int32)
        self.traced = Leg(untouched((vertices + 2,), np.int32), untouched((vertices + 2,), np.float64))
        self.arena, self._regime_count = Arena(), len(model.regime_names)
        self.clear_lines()

    def clear_lines(self) -> None:
        self.line = untouched((_LINE_STEPS,), np.float64)
        self.arrivals = untouched((self._regime_count, _ARRIVAL_STEPS), np.float64)


def _new_tree(vertex_count: int) -> Tree:
    return Tree(
        distance=np.full(vertex_count, np.inf, np.float32),
        parent=np.empty(vertex_count, np.int32),
        arc=np.empty(vertex_count, np.int32),
        touched=np.zeros(vertex_count + 1, np.int32),
    )
