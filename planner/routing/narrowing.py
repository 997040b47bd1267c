"""Deterministic searches that find good routes quickly, and narrow the map to a corridor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Records, Singles
from planner.kernels.corridor import OPEN_END, Corridor, cut_corridor
from planner.kernels.trees import NO_EDGE, Adjacency, Guide, Seeds, Tree, grow_tree, trace_back
from planner.kernels.weights import LEAST_LANE, MEAN_LANE, ROUND_DOWN, Goal, tightest_limit, worth_at_length
from planner.routing.places import Path
from planner.routing.trip import Trip
from planner.routing.workspace import WindowWeights

# The first search weighs edges by their best mean over this long after the departure.
_SCOUTING_S = 600
_NO_SEEDS = Seeds(np.empty(0, np.int32), np.empty(0, np.float32))


class _Links(NamedTuple):
    """The links of a trip that leave its origin, enter its destination, or do both."""

    starts: Records
    ends: Records
    direct: Records

    @classmethod
    def of(cls, links: Records) -> "_Links":
        is_start, is_end = links["tail"] == OPEN_END, links["head"] == OPEN_END
        return cls(links[~is_end], links[~is_start], links[is_start & is_end])

    def seeds(self, costs: Singles) -> tuple[Seeds, Seeds]:
        return (
            Seeds(self.starts["head"].copy(), costs[self.starts["row"]]),
            Seeds(self.ends["tail"].copy(), costs[self.ends["row"]]),
        )


@dataclass(frozen=True)
class Scouting:
    """A first route, and distances to the destination that guide the later searches."""

    path: Path
    links: _Links
    costs: Singles
    radius: float


def scout(trip: Trip) -> Scouting | None:
    """Search back from the destination on mean times. `None` means that there is no route."""
    workspace, links = trip.workspace, _Links.of(trip.links)
    window = trip.weights(_SCOUTING_S // trip.departure.model.step_s)
    costs = window.weights[:, :, MEAN_LANE] @ trip.probabilities.astype(np.float32)
    radius = _search_back(trip, links, costs, workspace.scouting)
    path = _best_path(workspace.scouting, links, costs, is_backward=True)
    return Scouting(path, links, costs, radius) if path else None


def least_possible_time(trip: Trip, scouting: Scouting) -> int:
    """The shortest distance on each edge's least time, which no trip can beat."""
    horizon = len(trip.candidate(scouting.path).time.masses)
    costs = trip.weights(horizon).weights[:, trip.probabilities > 0, LEAST_LANE].min(axis=1)
    tree = trip.workspace.inward
    _search_back(trip, scouting.links, costs, tree)
    return int(_totals(tree, scouting.links, costs, is_backward=True).min())


def _search_back(trip: Trip, links: _Links, costs: Singles, tree: Tree) -> float:
    starts, ends = links.seeds(costs)
    limit = float(costs[links.direct["row"]].min(initial=np.inf))
    unguided, heap = Guide(tree.distance, 0.0, 0.0), trip.workspace.heap
    return grow_tree(trip.graph.entering, costs, trip.avoided, ends, starts, unguided, limit, tree, heap)


class Narrowing:
    """The first half of a corridor: one lane's distances from the origin, and its shortest route."""

    def __init__(self, trip: Trip, scouting: Scouting, goal: Goal, bar: float) -> None:
        self._trip, self._links, self._goal = trip, scouting.links, goal
        self.window: WindowWeights = trip.weights(goal.horizon)
        weights, workspace = self.window.weights, trip.workspace
        path, profiles = scouting.path, trip.departure.model.edge_profile
        self._lengths = np.einsum("e,erl->rl", path.shares.astype("f"), weights[profiles[path.edges]])
        self._regime, self._lane, self._limit = tightest_limit(
            goal, trip.probabilities, self.window.ratios, self._lengths, bar
        )
        self._costs = costs = weights[:, self._regime, self._lane].copy()

        rows = np.r_[: trip.departure.model.profile_count, trip.links["row"]]
        is_costly = scouting.costs[rows] > 0
        scale = (costs[rows][is_costly] / scouting.costs[rows][is_costly]).min(initial=1e6)
        cap = min(scouting.radius, 1e30)
        guide = Guide(workspace.scouting.distance, ROUND_DOWN * float(scale), cap)
        starts, _ = self._links.seeds(costs)
        self._refused = self._grow(trip.graph.leaving, starts, guide, workspace.outward)
        self.path = _best_path(workspace.outward, self._links, costs, is_backward=False)

    def corridor(self) -> tuple[Corridor, float]:
        """The corridor, and the most that a route which leaves it can be worth."""
        trip, costs, limit = self._trip, self._costs, self._limit
        outward, inward = trip.workspace.outward, trip.workspace.inward
        _, ends = self._links.seeds(costs)
        guide = Guide(outward.distance, 1.0, np.inf)
        refused = min(self._refused, self._grow(trip.graph.entering, ends, guide, inward))
        corridor, refused_arc = cut_corridor(
            trip.graph.entering, costs, trip.avoided, trip.links, outward, inward, limit, trip.workspace.local
        )
        shortest_refused = min(refused, refused_arc)
        if shortest_refused == np.inf:
            return corridor, 0.0
        where = (self._regime, self._lane, max(shortest_refused, limit))
        return corridor, worth_at_length(self._goal, trip.probabilities, self.window.ratios, *where)

    def _grow(self, adjacency: Adjacency, seeds: Seeds, guide: Guide, tree: Tree) -> float:
        trip = self._trip
        return grow_tree(
            adjacency,
            self._costs,
            trip.avoided,
            seeds,
            _NO_SEEDS,
            guide,
            self._limit,
            tree,
            trip.workspace.heap,
        )


def _totals(tree: Tree, links: _Links, costs: Singles, is_backward: bool) -> Singles:
    """The length of the best way over each link at the end that the tree sought, then the direct ones."""
    sought, end = (links.starts, "head") if is_backward else (links.ends, "tail")
    through_tree = tree.distance[sought[end]] + costs[sought["row"]]
    return np.concatenate([through_tree, costs[links.direct["row"]]])


def _best_path(tree: Tree, links: _Links, costs: Singles, is_backward: bool) -> Path | None:
    seeded, sought = (links.ends, links.starts) if is_backward else (links.starts, links.ends)
    vertices = sought["head" if is_backward else "tail"]
    totals = _totals(tree, links, costs, is_backward)
    if not len(totals) or totals.min() == np.inf:
        return None
    best = int(totals.argmin())
    if best >= len(sought):
        direct = links.direct[best - len(sought)]
        return Path(np.array([direct["edge"]]), np.array([direct["share"]]))
    middle, seed = trace_back(tree, vertices[best])
    edges = np.concatenate([[sought[best]["edge"]], middle, [seeded[seed]["edge"]]])
    shares = np.concatenate([[sought[best]["share"]], np.ones(len(middle)), [seeded[seed]["share"]]])
    is_real, order = edges != NO_EDGE, 1 if is_backward else -1
    return Path(edges[is_real][::order].copy(), shares[is_real][::order].copy())
