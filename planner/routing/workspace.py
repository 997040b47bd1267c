"""One thread's scratch memory and caches for one network.

Arrays are sized for the largest case but cost memory only where they are touched.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.kernels.corridor import OUTSIDE
from planner.kernels.extension import Scratch
from planner.kernels.tables import MAX_EDGE_STEPS, MAX_TRIP_STEPS, PART, PART_COUNT, PART_TAPS, Taps
from planner.kernels.trees import Tree
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.windows import Windows

_LINE_STEPS = MAX_TRIP_STEPS + MAX_EDGE_STEPS + 128
_TAP_ROOM = 1 << 23
_KEPT_SCRATCH_BYTES = 32 << 20


class Workspace:
    def __init__(self, model: TravelModel, graph: SearchGraph) -> None:
        self._model = model
        variants = int(model.first_variant[-1])
        self.taps = Taps(
            span=np.zeros((variants, 2), np.int32),
            steps=np.empty(_TAP_ROOM, np.int32),
            masses=np.empty(_TAP_ROOM),
            used=np.array([PART_COUNT * PART_TAPS]),
            parts=np.zeros(PART_COUNT, PART),
        )
        self.windows = Windows(model, self.taps)
        rows = (2, _LINE_STEPS)
        self.extension = Scratch(np.empty(rows, np.int32), np.empty(rows), np.zeros(_LINE_STEPS))
        self.lines = np.zeros(rows)
        self.arrivals = np.zeros((len(model.regime_names), MAX_TRIP_STEPS + 1))
        self.single_line = np.empty(_LINE_STEPS, np.float32)
        self.outward, self.inward = _new_tree(graph.vertex_count), _new_tree(graph.vertex_count)
        self.heap = np.empty(4 * (len(graph.leaving.arcs) + graph.vertex_count) + 64, np.int64)
        self.local = np.full(graph.vertex_count, OUTSIDE, np.int32)
        self._scratch: dict[str, NDArray[np.uint8]] = {}

    def scratch(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """An uninitialised array, valid until the same name is asked for again.

        Fresh pages cost more than a short search, so arrays of a usual size are kept.
        """
        size = np.dtype(dtype).itemsize
        for length in shape:
            size *= length
        if size > _KEPT_SCRATCH_BYTES:
            return np.empty(shape, dtype)
        if name not in self._scratch:
            self._scratch[name] = np.empty(_KEPT_SCRATCH_BYTES, np.uint8)
        return np.ndarray(shape, dtype, self._scratch[name])


def _new_tree(vertex_count: int) -> Tree:
    return Tree(
        distance=np.full(vertex_count, np.inf, np.float32),
        parent=np.empty(vertex_count, np.int32),
        edge=np.empty(vertex_count, np.int32),
        touched=np.zeros(vertex_count + 1, np.int32),
    )
