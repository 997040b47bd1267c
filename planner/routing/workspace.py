"""One thread's scratch memory and caches for one network.

Arrays are sized for the largest case but cost memory only where they are touched.
"""

from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.arrays import Floats, Singles
from planner.clock import clock_from
from planner.kernels.corridor import OUTSIDE
from planner.kernels.extension import Scratch
from planner.kernels.tables import MAX_EDGE_STEPS, MAX_TRIP_STEPS, Taps
from planner.kernels.trees import Tree
from planner.kernels.weights import LANES, MEAN_LANE, least_weights, lower_ratios
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel

MAX_PART_EDGES = 64
_LINE_STEPS = MAX_TRIP_STEPS + MAX_EDGE_STEPS + 128
_TAP_ROOM = 1 << 23
_WINDOW_ROUNDING_S = 300
_WINDOW_CACHE_BYTES = 16 << 20
_KEPT_SCRATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class WindowWeights:
    """Every profile's least weights over a span of time, then spare rows for a trip's part edges."""

    weights: Singles
    ratios: Singles

    def means(self, probabilities: Floats) -> Singles:
        return np.einsum("pr,r->p", self.weights[:, :, MEAN_LANE], probabilities.astype(np.float32))


class Workspace:
    def __init__(self, model: TravelModel, graph: SearchGraph) -> None:
        self._model = model
        variants = int(model.first_variant[-1])
        self.taps = Taps(
            span=np.zeros((variants, 2), np.int32),
            steps=np.empty(_TAP_ROOM, np.int32),
            masses=np.empty(_TAP_ROOM),
            used=np.zeros(1, np.int64),
        )
        self.known_weights = np.zeros((variants + 1, LANES), np.float32)
        rows = (2, _LINE_STEPS)
        self.extension = Scratch(np.empty(rows, np.int32), np.empty(rows), np.zeros(_LINE_STEPS))
        self.lines = np.zeros(rows)
        self.arrivals = np.zeros((len(model.regime_names), MAX_TRIP_STEPS + 1))
        self.single_line = np.empty(_LINE_STEPS, np.float32)
        self.outward, self.inward = _new_tree(graph.vertex_count), _new_tree(graph.vertex_count)
        self.heap = np.empty(4 * (len(graph.leaving.arcs) + graph.vertex_count) + 64, np.int64)
        self.local = np.full(graph.vertex_count, OUTSIDE, np.int32)
        self._windows: OrderedDict[tuple[int, int], WindowWeights] = OrderedDict()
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

    def window(self, start: datetime, length_s: int) -> tuple[WindowWeights, datetime, int]:
        """Weights for a rounded span that covers the given one, and that span's start and length."""
        start_s = int(start.timestamp() // _WINDOW_ROUNDING_S) * _WINDOW_ROUNDING_S
        end_s = (int(start.timestamp() + length_s) // _WINDOW_ROUNDING_S + 1) * _WINDOW_ROUNDING_S
        rounded = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=start_s)
        key = (start_s, end_s)
        if key not in self._windows:
            self._windows[key] = self._weigh(rounded, end_s - start_s)
            room = max(2, _WINDOW_CACHE_BYTES // self._windows[key].weights.nbytes)
            while len(self._windows) > min(room, 256):
                self._windows.popitem(last=False)
        self._windows.move_to_end(key)
        return self._windows[key], rounded, end_s - start_s

    def _weigh(self, start: datetime, length_s: int) -> WindowWeights:
        model = self._model
        count, regimes = model.profile_count, len(model.regime_names)
        weights = np.zeros((count + MAX_PART_EDGES, regimes, LANES), np.float32)
        traffic = model.traffic(self.taps, clock_from(start, model.zone))
        profiles = np.arange(count, dtype=np.int32)
        least_weights(traffic, profiles, np.ones(count), length_s, self.known_weights, weights)
        ratios = np.full((regimes, regimes, LANES), 1e6, np.float32)
        ratios[np.diag_indices(regimes)] = 1.0
        lower_ratios(weights, ratios)
        return WindowWeights(weights, ratios)


def _new_tree(vertex_count: int) -> Tree:
    return Tree(
        distance=np.full(vertex_count, np.inf, np.float32),
        parent=np.empty(vertex_count, np.int32),
        edge=np.empty(vertex_count, np.int32),
        touched=np.zeros(vertex_count + 1, np.int32),
    )
