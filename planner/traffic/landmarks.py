"""A* potentials from the distances to and from a few far vertices (ALT: Goldberg and Harrelson 2005).

The distances are measured on a few reference costs, and scaled down to fit whatever costs a search has.
"""

from collections.abc import Callable, Iterator
from threading import Lock
from typing import NamedTuple

import numpy as np

from planner.arrays import Ints, Singles, untouched
from planner.kernels.graph.dijkstra import (
    IGNORING_POCKETS,
    NO_ARC,
    NO_SURCHARGES,
    NO_TERMINALS,
    Adjacency,
    Costs,
    Terminals,
    grow_tree,
)
from planner.kernels.graph.potentials import (
    LANDMARK_COLUMNS,
    NO_POTENTIAL,
    UNREACHED,
    Potential,
    closest_costs,
)
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.traffic.workspace import Workspace

_START_TRIES = 4


class _Distances(NamedTuple):
    rows: Singles  # as in a `Potential`
    rounding: np.float64  # the most that single precision can have added to a difference of rows


class Landmarks:
    """Shared by all threads. Each row of `reference_costs`, by profile, is measured at its first use."""

    def __init__(
        self,
        leaving: Adjacency,
        entering: Adjacency,
        reference_costs: Callable[[Workspace], Singles],
        has_delays: bool,
    ) -> None:
        self._adjacencies, self._reference_costs, self._lock = (leaving, entering), reference_costs, Lock()
        self._has_delays = has_delays
        self._references: Singles | None = None
        self._measured: dict[int, _Distances] = {}

    def potential(self, workspace: Workspace, costs: Costs, targets: Ints) -> Potential:
        """A lower bound on the distance to the nearest of `targets`."""
        # Delays are the same in every regime and at every hour, so they never allow a scale above 1.
        largest_scale = costs.fraction_weight if self._has_delays else 1e6
        with self._lock:
            if self._references is None:
                self._references = self._reference_costs(workspace)
            number, scale = closest_costs(self._references, costs.by_profile, largest_scale)
            if number not in self._measured:
                self._measured[number] = self._measure(workspace, self._references[number])
        rows, rounding = self._measured[number]
        target = rows[targets].max(axis=0, initial=-UNREACHED) + rounding
        return Potential(rows, target.astype(np.float32), ROUND_DOWN * scale)

    def _measure(self, workspace: Workspace, by_profile: Singles) -> _Distances:
        """Each landmark is the vertex farthest, there and back, from those chosen before it."""
        tree, costs = workspace.backward, Costs(by_profile, NO_SURCHARGES)
        vertex_count = len(tree.distance)

        def distances(vertex: int) -> Iterator[Singles]:
            source = Terminals(
                np.array([vertex], np.int32), np.zeros(1, np.float32), np.full(1, NO_ARC, np.int32)
            )
            for adjacency in self._adjacencies:
                grow_tree(
                    adjacency,
                    costs,
                    source,
                    NO_TERMINALS,
                    NO_POTENTIAL,
                    IGNORING_POCKETS,
                    np.inf,
                    tree,
                    workspace.heap,
                )
                yield tree.distance.copy()

        # The first choice is made from a vertex in the largest component, if one of a few tries finds it.
        remoteness = np.full(vertex_count, np.inf, np.float32)
        for start in np.linspace(0, vertex_count, _START_TRIES + 2)[1:-1]:
            round_trip = np.add(*distances(int(start)))
            remoteness = max(remoteness, round_trip, key=lambda by_vertex: np.isfinite(by_vertex).sum())
            if np.isfinite(remoteness).mean() > 0.5:
                break
        remoteness[np.isinf(remoteness)] = -1
        # Starting on a page, each row is a single cache line.
        rows = untouched((vertex_count, LANDMARK_COLUMNS), np.float32)
        for column in range(0, LANDMARK_COLUMNS, 2):
            away, back = distances(int(remoteness.argmax()))
            remoteness = (
                np.minimum(remoteness, away + back) if column else np.where(remoteness < 0, -1, away + back)
            )
            rows[:, column], rows[:, column + 1] = -away, back
        rounding = 2e-5 * np.float64(np.abs(rows[np.isfinite(rows)]).max())
        return _Distances(rows.clip(-UNREACHED, UNREACHED, out=rows), rounding)
