"""One thread's scratch memory and caches for one network.

Arrays are sized for the largest case but cost memory only where they are touched.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.arrays import untouched
from planner.kernels.graph.dijkstra import Tree
from planner.kernels.search.corridor import OUTSIDE
from planner.kernels.time.convolution import Scratch
from planner.kernels.time.tables import MAX_EDGE_STEPS, MAX_TRIP_STEPS, PART, PART_COUNT, PART_TAPS, Taps
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.windows import Windows

_LINE_STEPS = MAX_TRIP_STEPS + MAX_EDGE_STEPS + 128
# Rows are written in blocks of eight, which may pass a trip's last step, and begin on a cache line.
_ARRIVAL_STEPS = MAX_TRIP_STEPS + 72
_TAP_ROOM = 1 << 23
_KEPT_SCRATCH_BYTES = 1 << 20
# A pass that runs out of room moves to the next size, and stops after the last. Only the first is kept
# between searches. The others are large enough for the allocator to give them back at once.
ROOM_BYTES = (4 << 20, 40 << 20, 256 << 20, 1 << 30)


class Workspace:
    def __init__(self, model: TravelModel, graph: SearchGraph) -> None:
        variants = int(model.first_variant[-1])
        self.taps = Taps(
            span=np.zeros((variants, 2), np.int32),
            steps=untouched((_TAP_ROOM,), np.int32),
            masses=untouched((_TAP_ROOM,), np.float64),
            used=np.array([PART_COUNT * PART_TAPS]),
            parts=np.zeros(PART_COUNT, PART),
        )
        self.windows = Windows(model, self.taps)
        rows = (2, _LINE_STEPS)
        self.extension = Scratch(
            untouched(rows, np.int32), untouched(rows, np.float64), untouched(rows[1:], np.float64)
        )
        self.single_line = untouched(rows[1:], np.float32)
        self.utilities = untouched((ROOM_BYTES[0] // 4,), np.float32)
        self.outward, self.inward = _new_tree(graph.vertex_count), _new_tree(graph.vertex_count)
        self.heap = untouched((4 * (len(graph.leaving.arcs) + graph.vertex_count) + 64,), np.int64)
        self.local = np.full(graph.vertex_count, OUTSIDE, np.int32)
        self._regime_count, self._scratch = len(model.regime_names), dict[str, NDArray[np.uint8]]()
        self.clear_lines()

    def clear_lines(self) -> None:
        self.line = untouched((_LINE_STEPS,), np.float64)
        self.arrivals = untouched((self._regime_count, _ARRIVAL_STEPS), np.float64)

    def scratch(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An uninitialised array, valid until the same name is asked for again.

        Fresh pages cost more than a short search, so arrays of a usual size are kept.
        """
        if np.dtype(dtype).itemsize * prod(shape) > _KEPT_SCRATCH_BYTES:
            return np.empty(shape, dtype)
        if name not in self._scratch:
            self._scratch[name] = untouched((_KEPT_SCRATCH_BYTES,), np.uint8)
        return np.ndarray(shape, dtype, self._scratch[name])


def enlarged(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A longer copy, whose new rows are uninitialised."""
    longer = np.empty((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _new_tree(vertex_count: int) -> Tree:
    return Tree(
        distance=np.full(vertex_count, np.inf, np.float32),
        parent=np.empty(vertex_count, np.int32),
        edge=np.empty(vertex_count, np.int32),
        touched=np.zeros(vertex_count + 1, np.int32),
    )
