"""Searches on fixed costs, which find good routes quickly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planner.arrays import Singles
from planner.kernels.graph.paths import TO_THE_END, find_way
from planner.kernels.time.weights import LEAST_LANE
from planner.routing.places import Path, Stage, join_at_stops
from planner.routing.trip import Trip

# Scouting weighs edges by their best mean over this long after a stage begins.
_SCOUTING_S = 600


class Way(NamedTuple):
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
    trip: Trip, stage: Stage, costs: Singles, limit: float = TO_THE_END, keeps_loops: bool = False
) -> Way:
    """Grow the workspace's outward tree to the stage's end or, if given, over all ways up to `limit`."""
    workspace, graph = trip.workspace, trip.graph
    edges, shares, length, radius = find_way(
        graph.leaving,
        graph.spur[:0] if keeps_loops else graph.spur,
        costs,
        trip.surcharges,
        stage.links,
        trip.landmarks.bearings(workspace, costs),
        limit,
        workspace.outward,
        workspace.heap,
    )
    return Way(Path(edges, shares), length, costs, radius)
