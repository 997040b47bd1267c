"""Routes from one place to everywhere: a shortest-path tree, with exact figures along its branches."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import ArrayLike

from planner.arrays import Floats, Ints, Singles
from planner.kernels.graph.dijkstra import NO_SEEDS, UNGUIDED, Seeds, grow_tree
from planner.kernels.search.one_to_many import KEPT, ROOT, Forest, follow_forest, prune_tree, sum_down
from planner.kernels.time.weights import LEAST_LANE
from planner.routing.cancel import start_timer, stop_if_cancelled
from planner.routing.departure import Departure
from planner.routing.graph import SearchGraph
from planner.routing.places import Link
from planner.routing.trip import own_surcharges
from planner.traffic.grid_time import QUANTILE_SLACK

_WINDOW_S = 1800
_WHOLE = 1 - 1e-11  # a mean needs all of the mass
_MAX_STATES = 2e6


@dataclass(frozen=True)
class Tips:
    """Last legs: the share of an edge that is driven from a vertex, or from the origin if that is `ROOT`."""

    vertices: Ints
    edges: Ints
    shares: Floats

    @classmethod
    def of(cls, vertices: ArrayLike, edges: ArrayLike, shares: ArrayLike) -> "Tips":
        return cls(
            np.asarray(vertices, np.int32), np.asarray(edges, np.int32), np.asarray(shares, np.float64)
        )


class Fan:
    """Costs are mean times or, for a confidence, those of the regime in which that quantile falls."""

    def __init__(
        self, departure: Departure, graph: SearchGraph, surcharges: Singles, confidence: float | None
    ) -> None:
        self._departure, self._graph, self._confidence = departure, graph, confidence
        model, probabilities = departure.model, departure.probabilities
        self.tree = departure.workspace.outward
        window = departure.workspace.windows.covering(departure.start, [_WINDOW_S])
        self.costs = window.means(probabilities, confidence)[: model.profile_count]
        self._surcharges, self._timer = surcharges, start_timer(np.inf)
        if departure.closures:
            self._surcharges = own_surcharges(surcharges, departure)
            soon = departure.start + timedelta(seconds=_WINDOW_S)
            for edge, times in departure.closures.items():
                self._surcharges[edge] += max(
                    departure.step_from(end) if start < soon else 0 for start, end in times
                )

    def grow(self, starts: list[Link], limit: float = np.inf) -> None:
        self._starts = Tips.of(*(np.array(starts).T[1:]))
        seeds = Seeds(self._starts.vertices, self.leg_costs(self._starts).astype(np.float32))
        heap = self._departure.workspace.heap
        grow_tree(
            self._graph.leaving,
            self.costs,
            self._surcharges,
            seeds,
            NO_SEEDS,
            UNGUIDED,
            limit,
            self.tree,
            heap,
        )

    def leg_costs(self, tips: Tips) -> Floats:
        return self.costs[self._departure.model.edge_profile[tips.edges]] * tips.shares

    def lengths(self, tips: Tips) -> Floats:
        """Infinite where the tree does not reach."""
        return np.where(tips.vertices == ROOT, 0.0, self.tree.distance[tips.vertices]) + self.leg_costs(tips)

    def follow(self, tips: Tips, horizons: Ints, prunes: bool = False) -> tuple[Floats, Floats]:
        """Each tip's figures for arrivals up to its horizon, as `follow_forest` gives them, and its distance.

        With `prunes`, nothing is followed past a vertex that is not reached with the confidence.
        """
        departure, tree, is_rooted = self._departure, self.tree, tips.vertices == ROOT
        workspace = departure.workspace
        if len(departure.probabilities) * float(horizons.max()) > _MAX_STATES:
            raise departure.too_fine("the trips are too long")
        vertices, parents, positions = prune_tree(tree, tips.vertices[~is_rooted], workspace.local)
        edges, shares, is_seed = tree.edge[vertices], np.ones(len(vertices)), parents == ROOT
        seeds = ~tree.parent[vertices[is_seed]]
        edges[is_seed], shares[is_seed] = self._starts.edges[seeds], self._starts.shares[seeds]
        tip_parents = np.full(len(is_rooted), ROOT, np.int32)
        tip_parents[~is_rooted] = positions
        edges, shares = np.concatenate([edges, tips.edges]), np.concatenate([shares, tips.shares])
        forest = Forest(
            parent=np.concatenate([parents, tip_parents]),
            profile=departure.profiles(edges, shares),
            share=shares,
            least=self._least_steps(edges, shares, int(horizons.max())),
            horizon=np.concatenate([np.zeros(len(vertices), np.int32), horizons]),
            is_wanted=(np.arange(len(edges)) >= len(vertices)) | prunes,
        )
        figures = np.full((len(edges), 3), np.inf)
        figures[:, KEPT] = 0.0
        is_done = follow_forest(
            departure.traffic,
            forest,
            departure.probabilities,
            self.level,
            workspace.extension,
            workspace.line,
            figures,
            self._timer,
        )
        stop_if_cancelled()
        if not is_done:
            raise departure.too_fine("the trips are too spread")
        distances_m = sum_down(
            forest.parent, np.where(shares > 0, self._graph.lengths_m[edges] * shares, 0.0)
        )
        return figures[len(vertices) :], distances_m[len(vertices) :]

    def _least_steps(self, edges: Ints, shares: Floats, horizon: int) -> Ints:
        """For entries up to a horizon. A mean's is too far for them to spare any work."""
        if not self._confidence:
            return np.zeros(len(edges), np.int32)
        departure = self._departure
        window = departure.workspace.windows.covering(departure.start, [horizon * departure.model.step_s])
        least = window.weights[:, :, LEAST_LANE].min(axis=1)[departure.model.edge_profile[edges]]
        return np.where(shares == 1, least, 0).astype(np.int32)

    @property
    def level(self) -> float:
        """The mass that a tip must keep for its figure to be known."""
        return max(self._confidence - QUANTILE_SLACK, 1e-300) if self._confidence else _WHOLE
