"""Lower bounds on the distance between any two vertices, from distances to and from a few far ones.

They are kept for a quiet night and a morning peak, each on an average and a slow day, and scaled down
to fit whatever costs a search has.
"""

from datetime import datetime
from itertools import product
from threading import Lock

import numpy as np

from planner.arrays import Singles, untouched
from planner.kernels.graph.dijkstra import (
    LANDMARK_COLUMNS,
    NO_SEEDS,
    NO_SURCHARGES,
    UNGUIDED,
    UNREACHED,
    Adjacency,
    Seeds,
    grow_tree,
)
from planner.kernels.graph.paths import Bearings, closest_metric
from planner.kernels.time.weights import ROUND_DOWN
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.workspace import Workspace

_TYPICAL_TIMES = ("2001-01-09T03:00", "2001-01-09T08:00")  # a Tuesday
_TYPICAL_CONFIDENCES = (None, 0.9)
_START_TRIES = 4


class Landmarks:
    """Shared by all threads. Each metric's distances are computed when it is first needed."""

    def __init__(self, graph: SearchGraph, model: TravelModel) -> None:
        self._graph, self._model, self._lock = graph, model, Lock()
        self._metrics: Singles | None = None  # rows of costs by profile
        self._measured: dict[int, Bearings] = {}

    def bearings(self, workspace: Workspace, costs: Singles) -> Bearings:
        """For a search on these costs, by profile."""
        with self._lock:
            if self._metrics is None:
                self._metrics = self._typical_costs(workspace)
            number, scale = closest_metric(self._metrics, costs)
            if number not in self._measured:
                self._measured[number] = self._measure(workspace, self._metrics[number])
        rows, _, rounding = self._measured[number]
        return Bearings(rows, ROUND_DOWN * scale, rounding)

    def _typical_costs(self, workspace: Workspace) -> Singles:
        model, metrics = self._model, []
        for time, confidence in product(_TYPICAL_TIMES, _TYPICAL_CONFIDENCES):
            window = workspace.windows.covering(datetime.fromisoformat(time).replace(tzinfo=model.zone), [0])
            metrics.append(window.means(model.regime_probabilities, confidence)[: model.profile_count])
        return np.array(metrics)

    def _measure(self, workspace: Workspace, costs: Singles) -> Bearings:
        """Each landmark is the vertex farthest, there and back, from those chosen before it."""
        graph, tree = self._graph, workspace.inward

        def distances(vertex: int) -> list[Singles]:
            seeds = Seeds(np.array([vertex], np.int32), np.zeros(1, np.float32))

            def along(adjacency: Adjacency) -> Singles:
                grow_tree(
                    adjacency, costs, NO_SURCHARGES, seeds, NO_SEEDS, UNGUIDED, np.inf, tree, workspace.heap
                )
                return tree.distance.copy()

            return [along(graph.leaving), along(graph.entering)]

        # The first choice is made from a vertex in the main body, if one of a few tries finds it.
        remoteness = np.full(graph.vertex_count, np.inf, np.float32)
        for start in np.linspace(0, graph.vertex_count, _START_TRIES + 2)[1:-1]:
            round_trip = np.add(*distances(int(start)))
            remoteness = max(remoteness, round_trip, key=lambda way: np.isfinite(way).sum())
            if np.isfinite(remoteness).mean() > 0.5:
                break
        remoteness[np.isinf(remoteness)] = -1
        # Starting on a page, each row is a single cache line.
        rows = untouched((graph.vertex_count, LANDMARK_COLUMNS), np.float32)
        for column in range(0, LANDMARK_COLUMNS, 2):
            away, back = distances(int(remoteness.argmax()))
            remoteness = (
                np.minimum(remoteness, away + back) if column else np.where(remoteness < 0, -1, away + back)
            )
            rows[:, column], rows[:, column + 1] = -away, back
        rounding = 2e-5 * float(np.abs(rows[np.isfinite(rows)]).max())
        return Bearings(rows.clip(-UNREACHED, UNREACHED, out=rows), 1.0, rounding)
