"""One thread's scratch memory. Nothing in it outlives a query but the PMF cache, which changes no answer.

Arrays are sized for the largest case, but cost memory only where they are touched.
"""

import numpy as np

from planner.arrays import untouched
from planner.graph.paths import Leg
from planner.graph.search_graph import SearchGraph
from planner.kernels.graph.dijkstra import Tree
from planner.kernels.graph.potentials import UNKNOWN
from planner.kernels.search.corridor import OUTSIDE
from planner.kernels.time.convolution import Scratch
from planner.kernels.time.tables import MAX_EDGE_STEPS, MAX_TRIP_STEPS, PART, PART_ATOMS, PART_COUNT, PmfCache
from planner.traffic.memory import SEARCH_MEMORY, Arena, MemoryBudget
from planner.traffic.model import TravelModel

_LINE_STEPS = MAX_TRIP_STEPS + MAX_EDGE_STEPS + 128
# Rows are written in blocks of eight, which may pass a trip's last step, and begin on a cache line.
_ARRIVAL_STEPS = MAX_TRIP_STEPS + 72
_CACHED_ATOMS = 1 << 23


class Workspace:
    """Between calls, `line`, `arrivals` and `surcharges` are zeroed and `local` is `OUTSIDE`.

    So a workspace whose query was interrupted must not be used again.
    """

    def __init__(self, model: TravelModel, graph: SearchGraph, budget: MemoryBudget = SEARCH_MEMORY) -> None:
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
        self.potential_scratch = np.full(vertices, UNKNOWN, np.float32), np.zeros(vertices + 1, np.int32)
        self.surcharges = untouched((len(graph.edge) + 1,), np.float32)
        self.heap = untouched((4 * (len(graph.edge) + vertices) + 64,), np.int64)
        self.local = np.full(vertices, OUTSIDE, np.int32)
        self.traced = Leg(untouched((vertices + 2,), np.int32), untouched((vertices + 2,), np.float64))
        self.arena, self._regime_count = Arena(budget), len(model.regime_names)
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
