"""Lower bounds on the distance between any two vertices, from distances to and from a few far ones.

They are kept for a quiet night and a morning peak, and scaled down to fit whatever costs a search has.
"""

from dataclasses import dataclass
from datetime import datetime
from threading import Lock

import numpy as np

from planner.arrays import Ints, Longs, Singles
from planner.kernels.trees import (
    LANDMARK_COLUMNS,
    NO_SEEDS,
    NO_SURCHARGES,
    UNGUIDED,
    UNREACHED,
    Adjacency,
    Guide,
    Seeds,
    grow_tree,
)
from planner.kernels.weights import ROUND_DOWN
from planner.routing.graph import SearchGraph
from planner.routing.model import TravelModel
from planner.routing.workspace import Workspace

_TYPICAL_TIMES = ("2001-01-09T03:00", "2001-01-09T08:00")  # a Tuesday
_START_TRIES = 4


@dataclass
class _Metric:
    costly: Longs  # the profiles that cost more than nothing
    costs: Singles
    total: float
    rows: Singles | None = None
    rounding: float = 0.0  # the most that single precision can have added to a difference of rows


class Landmarks:
    """Shared by all threads. Each metric's distances are computed when it is first needed."""

    def __init__(self, graph: SearchGraph, model: TravelModel) -> None:
        self._graph, self._model, self._lock = graph, model, Lock()
        self._metrics: list[_Metric] = []

    def guide(self, workspace: Workspace, costs: Singles, targets: Ints) -> Guide:
        """For a search on these costs, by profile, towards the nearest of some vertices."""
        if not len(targets):
            return UNGUIDED
        with self._lock:
            self._metrics = self._metrics or [self._typical(workspace, time) for time in _TYPICAL_TIMES]
            scales = [float((costs[m.costly] / m.costs).min(initial=1e6)) for m in self._metrics]
            scale, metric = max(
                zip(scales, self._metrics, strict=True), key=lambda pair: pair[0] * pair[1].total
            )
            if metric.rows is None:
                metric.rows = self._measure(workspace, metric)
        return Guide(metric.rows, metric.rows[targets].max(axis=0) + metric.rounding, ROUND_DOWN * scale)

    def _typical(self, workspace: Workspace, time: str) -> _Metric:
        start = datetime.fromisoformat(time).replace(tzinfo=self._model.zone)
        costs = workspace.windows.covering(start, [0]).means(self._model.regime_probabilities)[
            : self._model.profile_count
        ]
        costly = np.flatnonzero(costs > 0)
        return _Metric(costly, costs[costly], float(costs.sum()))

    def _measure(self, workspace: Workspace, metric: _Metric) -> Singles:
        """Each landmark is the vertex farthest, there and back, from those chosen before it."""
        graph, tree = self._graph, workspace.inward
        costs = np.zeros(self._model.profile_count, np.float32)
        costs[metric.costly] = metric.costs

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
        rows = np.empty((graph.vertex_count, LANDMARK_COLUMNS), np.float32)
        for column in range(0, LANDMARK_COLUMNS, 2):
            away, back = distances(int(remoteness.argmax()))
            remoteness = (
                np.minimum(remoteness, away + back) if column else np.where(remoteness < 0, -1, away + back)
            )
            rows[:, column], rows[:, column + 1] = -away, back
        metric.rounding = 2e-5 * float(np.abs(rows[np.isfinite(rows)]).max())
        return rows.clip(-UNREACHED, UNREACHED)
