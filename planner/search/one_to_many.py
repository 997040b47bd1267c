"""Routes from one place to everywhere: a shortest-path tree, with exact figures along its branches."""

from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from planner.arrays import Flags, Floats, Ints, Longs, Singles
from planner.cancel import start_timer, stop_if_cancelled
from planner.graph.places import Place, arcs_from
from planner.kernels.graph.dijkstra import (
    ANY_POCKET,
    NO_ARC,
    NO_POCKET,
    NO_TERMINALS,
    Costs,
    Pockets,
    Terminals,
    add_waits,
    grow_tree,
)
from planner.kernels.graph.potentials import NO_POTENTIAL
from planner.kernels.search.one_to_many import KEPT, ROOT, Forest, follow_forest, prune_tree, sum_down
from planner.kernels.time.weights import LEAST_WEIGHT
from planner.search.options import SearchOptions
from planner.traffic.arrivals import grid_too_fine
from planner.traffic.grid_time import QUANTILE_SLACK
from planner.traffic.scenario import Scenario, mean_costs
from planner.traffic.timetables import with_timetables
from planner.traffic.workspace import Workspace

_WHOLE = 1 - 1e-11  # a mean needs all of the mass
_MAX_STATES = 2e6


@dataclass(frozen=True)
class Leaves:
    """Last arcs: the share of each that is driven from a vertex, or from the origin if that is `ROOT`."""

    vertices: Ints
    arcs: Ints
    shares: Floats

    @classmethod
    def of(cls, vertices: ArrayLike, arcs: ArrayLike, shares: ArrayLike) -> Self:
        return cls(np.array(vertices, np.int32), np.array(arcs, np.int32), np.array(shares, np.float64))

    @property
    def driven_arcs(self) -> Ints:
        return np.where(self.shares > 0, self.arcs, NO_ARC)

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.vertices[rows], self.arcs[rows], self.shares[rows])


class OneToMany:
    """Costs are mean times or, for a confidence, those of the regime in which that quantile falls."""

    def __init__(
        self,
        scenario: Scenario,
        workspace: Workspace,
        surcharges: Singles,
        confidence: float | None,
        options: SearchOptions,
    ) -> None:
        self._scenario, self._workspace, self._confidence = scenario, workspace, confidence
        self._metric, grid = scenario.metric, scenario.grid
        self._tree, self._timer = workspace.forward, start_timer(inf)
        bounds = self._metric.lower_bounds.covering(workspace, grid.start, [options.tree_span_s])
        means = bounds.means(scenario.probabilities, confidence)
        self._costs = Costs(
            means, surcharges, 1.0, with_timetables(scenario.waiting(), scenario, workspace, means)
        )

    @property
    def level(self) -> float:
        """The mass that a leaf must keep for its figure to be known."""
        return max(self._confidence - QUANTILE_SLACK, 1e-300) if self._confidence else _WHOLE

    def grow(self, origin: Place, limit: float = inf, longest_wait: float = inf) -> None:
        waiting = self._scenario.waiting(longest=longest_wait)._replace(
            timetables=self._costs.waiting.timetables
        )
        self._costs = costs = self._costs._replace(waiting=waiting)
        self._starts = starts = Leaves.of(*(np.array(arcs_from(self._metric.graph, origin)).T[1:]))
        sources = Terminals(starts.vertices, self.leaf_costs(starts).astype(np.float32), starts.driven_arcs)
        pocket_map, leaving, heap = self._metric.access.pockets, self._metric.leaving, self._workspace.heap
        pockets = Pockets(pocket_map.of_vertex, pocket_map.at(origin), ANY_POCKET)
        grow_tree(leaving, costs, sources, NO_TERMINALS, NO_POTENTIAL, pockets, limit, self._tree, heap)
        self._pockets = pockets

    def leaf_costs(self, leaves: Leaves) -> Floats:
        return mean_costs(self._scenario.traversals(leaves.arcs, leaves.shares), self._costs.by_profile)

    def reaches(self, vertices: Ints) -> Flags:
        return np.isfinite(self._tree.distance[vertices])

    def shortest(self, leaves: Leaves, groups: NDArray[Any], pockets: NDArray[Any]) -> tuple[Longs, Floats]:
        """The position and length, with any wait, of the shortest leaf in each group that the tree reaches.

        `pockets` are those of the places that the leaves lead to.
        """
        has_vertex = leaves.vertices != ROOT
        lengths = np.where(has_vertex, self._tree.distance[leaves.vertices], 0.0).astype(np.float64)
        add_waits(self._costs.waiting, leaves.driven_arcs, lengths)
        lengths += self.leaf_costs(leaves)
        inside = np.where(has_vertex, self._pockets.of_vertex[leaves.vertices], NO_POCKET)
        lengths[(inside != NO_POCKET) & (inside != self._pockets.origin) & (inside != pockets)] = inf
        by_length = np.argsort(lengths, kind="stable")
        chosen = by_length[np.unique(groups[by_length], return_index=True)[1]]
        chosen = chosen[np.isfinite(lengths[chosen])]
        return chosen, lengths[chosen]

    def follow(self, leaves: Leaves, horizons: Ints, prunes: bool = False) -> tuple[Floats, Floats]:
        """Each leaf's figures up to its horizon, as `follow_forest` gives them, and its distance.

        With `prunes`, nothing is followed past a vertex that is not reached with the confidence.
        """
        scenario, workspace = self._scenario, self._workspace
        if len(scenario.probabilities) * float(horizons.max()) > _MAX_STATES:
            raise grid_too_fine("the trips are too long", scenario.grid.step_s)
        parents, arcs, shares = self.branches_to(leaves)
        first_leaf = len(arcs) - len(horizons)
        forest = Forest(
            parent=parents,
            traversals=scenario.traversals(arcs, shares),
            least=self._least_steps(arcs, shares, int(horizons.max())),
            horizon=np.concatenate([np.zeros(first_leaf, np.int32), horizons]),
            is_wanted=(np.arange(len(arcs)) >= first_leaf) | prunes,
        )
        figures = np.full((len(arcs), 3), np.inf)
        figures[:, KEPT] = 0.0
        is_done = follow_forest(
            scenario.traffic(workspace),
            forest,
            scenario.probabilities,
            self.level,
            workspace.convolution,
            workspace.line,
            figures,
            self._timer,
        )
        stop_if_cancelled()
        if not is_done:
            raise grid_too_fine("the trips are too spread", scenario.grid.step_s)
        distances_m = self._metric.topology.lengths_m(arcs, shares)
        sum_down(parents, distances_m)
        return figures[first_leaf:], distances_m[first_leaf:]

    def branches_to(self, leaves: Leaves) -> tuple[Ints, Ints, Floats]:
        """The parents, arcs and shares of the tree's paths to the leaves, which come last."""
        tree, has_vertex = self._tree, leaves.vertices != ROOT
        vertices, parents = np.empty((2, tree.touched[0]), np.int32)
        positions = np.empty(np.count_nonzero(has_vertex), np.int32)
        count = prune_tree(
            tree, leaves.vertices[has_vertex], self._workspace.local, vertices, parents, positions
        )
        vertices, parents = vertices[:count], parents[:count]
        arcs, shares, is_first = tree.arc[vertices], np.ones(count), parents == ROOT
        sources = ~tree.parent[vertices[is_first]]
        arcs[is_first], shares[is_first] = self._starts.arcs[sources], self._starts.shares[sources]
        leaf_parents = np.full(len(has_vertex), ROOT, np.int32)
        leaf_parents[has_vertex] = positions
        return np.r_[parents, leaf_parents], np.r_[arcs, leaves.arcs], np.r_[shares, leaves.shares]

    def _least_steps(self, arcs: Ints, shares: Floats, horizon: int) -> Ints:
        """For entries up to a horizon. A mean's is too far for them to spare any work."""
        if not self._confidence:
            return np.zeros(len(arcs), np.int32)
        grid = self._scenario.grid
        bounds = self._metric.lower_bounds.covering(self._workspace, grid.start, [horizon * grid.step_s])
        least = bounds.kept(("least",), lambda: bounds.by_regime(LEAST_WEIGHT).min(axis=0))
        return np.where(shares == 1, least[self._metric.arc_times.profile[arcs]], 0).astype(np.int32)
