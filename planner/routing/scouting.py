"""Searches on fixed costs, which find good routes quickly."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Singles
from planner.kernels.trees import NO_SEEDS, NO_SPUR, grow_tree, trace_back
from planner.kernels.weights import LEAST_LANE
from planner.routing.places import Path, Stage, join_at_stops, path_of
from planner.routing.trip import Trip

# Scouting weighs edges by their best mean over this long after a stage begins.
_SCOUTING_S = 600


@dataclass(frozen=True)
class Way:
    """A stage's shortest path on some costs. Its length is infinite if there is none."""

    path: Path
    length: float
    costs: Singles
    radius: float  # no way through a vertex that the search left unsettled is shorter


@dataclass(frozen=True)
class Scouting:
    stages: list[Way]

    @property
    def path(self) -> Path:
        return join_at_stops([stage.path for stage in self.stages])


def scout(trip: Trip) -> Scouting | None:
    """The shortest route on mean times, or `None` if there is no route."""
    ways, step, span = [], 0, _SCOUTING_S // trip.departure.model.step_s
    for stage, pause in zip(trip.stages, [*trip.pauses, None], strict=True):
        way = shortest_way(trip, stage, trip.rough_means(stage, step, step + span))
        if way.length == np.inf:
            return None
        ways.append(way)
        step = max(step + int(way.length), pause.opens) + pause.dwell if pause else step
    return Scouting(ways)


def least_possible_time(trip: Trip, horizon: int) -> int:
    """A number of steps that no trip can beat, however lucky, or `horizon` if that is less."""
    steps = float(sum(pause.dwell for pause in trip.pauses))
    for stage in trip.stages:
        least = trip.weights(stage, 0, [horizon]).weights[:, trip.probabilities > 0, LEAST_LANE]
        steps += shortest_way(trip, stage, np.ascontiguousarray(least.min(axis=1))).length
    return int(min(steps, horizon))


def shortest_way(
    trip: Trip, stage: Stage, costs: Singles, limit: float | None = None, keeps_loops: bool = False
) -> Way:
    """Grow the workspace's outward tree to the stage's end or, if given, over all ways up to `limit`."""
    workspace, tree = trip.workspace, trip.workspace.outward
    starts, ends = stage.seeds(costs)
    direct = [(float(costs[row]), edge, share) for _, _, edge, _, row, _, share in stage.direct.tolist()]
    length, edge, share = min(direct, default=(np.inf, 0, 0.0))
    guide = trip.landmarks.guide(workspace, costs, ends.vertices)
    if not keeps_loops:
        start_spur, end_spur = (
            max(trip.graph.spur[seeds.vertices].tolist(), default=NO_SPUR) for seeds in (starts, ends)
        )
        guide = guide._replace(start_spur=start_spur, end_spur=end_spur)
    goals, limit = (ends, length) if limit is None else (NO_SEEDS, limit)
    radius = grow_tree(
        trip.graph.leaving, costs, trip.surcharges, starts, goals, guide, limit, tree, workspace.heap
    )
    totals = (tree.distance[ends.vertices] + ends.costs).tolist()
    if length <= min(totals, default=np.inf):
        return Way(path_of([edge], [share]), length, costs, radius)
    end = totals.index(min(totals))
    edges, seed = trace_back(tree, ends.vertices[end])
    shares = np.ones(len(edges))
    for position, link in ((0, stage.starts[seed]), (-1, stage.ends[end])):
        edges[position], shares[position] = link["edge"], link["share"]
    return Way(path_of(edges, shares), totals[end], costs, radius)
