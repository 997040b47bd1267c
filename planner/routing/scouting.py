"""Searches on fixed costs, which find good routes quickly."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Singles
from planner.kernels.trees import Guide, Seeds, Tree, grow_tree, trace_back
from planner.kernels.weights import LEAST_LANE, MEAN_LANE, ROUND_DOWN
from planner.routing.places import Path, Stage, join_at_stops, path_of
from planner.routing.trip import Trip

# Scouting weighs edges by their best mean over this long after a stage begins.
_SCOUTING_S = 600
NO_SEEDS = Seeds(np.empty(0, np.int32), np.empty(0, np.float32))
UNGUIDED = Guide(np.empty(0, np.float32), 0.0, 0.0)


@dataclass(frozen=True)
class Scouted:
    """A stage's shortest route on mean times, and distances to its end, exact up to `radius`."""

    path: Path
    length: float
    costs: Singles
    distance: Singles
    radius: float

    def guide(self, costs: Singles) -> Guide:
        """For a search towards the stage's end on other costs."""
        is_costly = self.costs > 0
        scale = (costs[is_costly] / self.costs[is_costly]).min(initial=1e6)
        return Guide(self.distance, ROUND_DOWN * float(scale), min(self.radius, 1e30))


@dataclass(frozen=True)
class Scouting:
    stages: list[Scouted]

    @property
    def path(self) -> Path:
        return join_at_stops([stage.path for stage in self.stages])


def scout(trip: Trip) -> Scouting | None:
    """`None` means that there is no route."""
    stages, step, tree = [], 0, trip.workspace.scouting
    for stage, pause in zip(trip.stages, [*trip.pauses, None], strict=True):
        costs = mean_costs(trip, stage, step)
        radius = search_back(trip, stage, costs, tree)
        length, path = best_way(tree, stage, costs, is_backward=True)
        if path is None:
            return None
        stages.append(Scouted(path, length, costs, tree.distance.copy(), radius))
        step = max(step + int(length), pause.opens) + pause.dwell if pause else step
    return Scouting(stages)


def mean_costs(trip: Trip, stage: Stage, step: int) -> Singles:
    weights = trip.weights(stage, step, step + _SCOUTING_S // trip.departure.model.step_s).weights
    return np.einsum("pr,r->p", weights[:, :, MEAN_LANE], trip.probabilities.astype(np.float32))


def least_possible_time(trip: Trip, horizon: int) -> int:
    """A number of steps that no trip can beat, however lucky, or `horizon` if that is less."""
    step, tree = 0.0, trip.workspace.inward
    for stage, pause in zip(trip.stages, [*trip.pauses, None], strict=True):
        costs = trip.weights(stage, 0, horizon).weights[:, trip.probabilities > 0, LEAST_LANE].min(axis=1)
        search_back(trip, stage, costs, tree)
        step += best_way(tree, stage, costs, is_backward=True)[0] + (pause.dwell if pause else 0)
    return int(min(step, horizon))


def search_back(trip: Trip, stage: Stage, costs: Singles, tree: Tree) -> float:
    """Grow a tree from a stage's end until it holds the best way from its start. Return its radius."""
    starts, ends = stage.seeds(costs)
    limit = float(costs[stage.direct["row"]].min(initial=np.inf))
    return grow_tree(
        trip.graph.entering, costs, trip.surcharges, ends, starts, UNGUIDED, limit, tree, trip.workspace.heap
    )


def best_way(tree: Tree, stage: Stage, costs: Singles, is_backward: bool) -> tuple[float, Path | None]:
    """The length and path of a stage's shortest way that a tree holds."""
    seeded, sought = (stage.ends, stage.starts) if is_backward else (stage.starts, stage.ends)
    vertices = sought["head" if is_backward else "tail"]
    totals = np.concatenate(
        [tree.distance[vertices] + costs[sought["row"]], costs[stage.direct["row"]], [np.inf]]
    )
    best = int(totals.argmin())
    if totals[best] == np.inf:
        return np.inf, None
    if best >= len(sought):
        direct = stage.direct[best - len(sought)]
        return float(totals[best]), path_of([direct["edge"]], [direct["share"]])
    middle, seed = trace_back(tree, vertices[best])
    edges = np.concatenate([[sought[best]["edge"]], middle, [seeded[seed]["edge"]]])
    shares = np.concatenate([[sought[best]["share"]], np.ones(len(middle)), [seeded[seed]["share"]]])
    order = 1 if is_backward else -1
    return float(totals[best]), path_of(edges[::order], shares[::order])
