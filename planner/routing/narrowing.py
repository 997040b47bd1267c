"""Narrow the map to the corridor that holds every route worth more than a bar."""

from dataclasses import dataclass
from functools import reduce
from math import inf

import numpy as np

from planner.arrays import Floats, Singles
from planner.kernels.backward import Potentials
from planner.kernels.corridor import SINK, SOURCE, Corridor, Incidence, cut_corridor, measure_lanes
from planner.kernels.ways import grow_inward
from planner.kernels.weights import Goal, Scale, add_weights, length_limit, tightest_lane, worth_at_length
from planner.routing.places import Path, join_at_stops
from planner.routing.scouting import Scouting, Way, shortest_way
from planner.routing.stages import chain_corridors, spans_of_stages, time_around_stages
from planner.routing.trip import Trip


@dataclass(frozen=True)
class Narrowed:
    corridor: Corridor
    potentials: Potentials
    outside: float  # the most that a route which leaves the corridor can be worth


class Narrowing:
    """Lengths are measured in the one regime and lane that rule out most of the map."""

    def __init__(self, trip: Trip, scouting: Scouting, goal: Goal, bar: float) -> None:
        trip = trip.avoiding(trip.departure.closed_throughout(goal.horizon))
        self._trip, self._scouting, self._goal, self._bar = trip, scouting, goal, bar
        spans = spans_of_stages(trip.pauses, goal.horizon)
        cuts = goal.cut[: len(trip.probabilities)].tolist()
        self._windows = [
            trip.weights(stage, first, [last - cut for cut in cuts])
            for stage, (first, last) in zip(trip.stages, spans, strict=True)
        ]
        profiles = trip.departure.model.edge_profile
        lengths = np.zeros(self._windows[0].weights.shape[1:], np.float32)
        for window, (path, *_) in zip(self._windows, scouting.stages, strict=True):
            add_weights(window.weights, profiles, *path, lengths)
        ratios = reduce(np.minimum, (window.ratios for window in self._windows))
        dwelling = np.full(len(trip.probabilities), float(sum(pause.dwell for pause in trip.pauses)))
        self._regime, self._lane = tightest_lane(goal, trip.probabilities, ratios, dwelling, lengths, bar)
        self._costs = [window.weights[:, self._regime, self._lane].copy() for window in self._windows]

    def cut(self, keeps_loops: bool = False) -> tuple[Narrowed | None, Path | None]:
        """The corridor, unless time ran out, and the route that is shortest in the chosen lane."""
        trip, goal = self._trip, self._goal
        parts, paths, outside = [], [], 0.0
        for number, offsets in enumerate(self._offsets()):
            scale = Scale(self._lane, self._ratios(number), offsets)
            limit = length_limit(goal, trip.probabilities, scale, self._bar, inf)
            corridor, refused, way = self._cut_stage(number, limit, keeps_loops)
            if refused < inf:
                outside = max(outside, worth_at_length(goal, trip.probabilities, scale, max(refused, limit)))
            potentials = self._potentials(number, corridor)
            if potentials is None:
                return None, None
            parts.append((corridor, potentials))
            paths.append((way if way.length < inf else self._scouting.stages[number]).path)
        corridor, potentials = (
            parts[0] if len(parts) == 1 else chain_corridors(parts, trip.pauses, goal.horizon)
        )
        if trip.departure.stops or trip.departure.closures:
            arcs = corridor.arcs
            arcs["profile"] = trip.departure.profiles(arcs["edge"], arcs["share"], trip.misses_count)
        return Narrowed(corridor, potentials, outside), join_at_stops(paths)

    def _ratios(self, number: int) -> Singles:
        return self._windows[number].ratios[self._regime, :, self._lane]

    def _offsets(self) -> list[Floats]:
        """For each stage, by regime, the least length of the rest of the trip."""
        trip = self._trip
        if len(trip.stages) == 1:
            return [np.zeros(len(trip.probabilities))]
        ways = (
            shortest_way(trip, stage, costs) for stage, costs in zip(trip.stages, self._costs, strict=True)
        )
        lengths = [self._ratios(number) * np.float64(way.length) for number, way in enumerate(ways)]
        return [
            before + after for before, after in time_around_stages(lengths, trip.pauses, self._goal.horizon)
        ]

    def _cut_stage(self, number: int, limit: float, keeps_loops: bool) -> tuple[Corridor, float, Way]:
        """A stage's corridor, the least length of a way that leaves it, and its shortest way."""
        trip, stage, costs = self._trip, self._trip.stages[number], self._costs[number]
        workspace, entering, surcharges = trip.workspace, trip.graph.entering, trip.surcharges
        way, outward, inward = (
            shortest_way(trip, stage, costs, limit, keeps_loops),
            workspace.outward,
            workspace.inward,
        )
        radius = grow_inward(entering, costs, surcharges, stage.links, outward, limit, inward, workspace.heap)
        corridor, refused = cut_corridor(
            entering, costs, surcharges, stage.links, outward, inward, limit, keeps_loops, workspace.local
        )
        return corridor, min(way.radius, radius, refused), way

    def _potentials(self, number: int, corridor: Corridor) -> Potentials | None:
        trip, count, weights = self._trip, len(corridor.to_sink), self._windows[number].weights

        def measure(name: str, incidence: Incidence, order: Singles, root: int) -> Singles | None:
            distances = trip.workspace.scratch(name, (count, *weights.shape[1:]), np.float32)
            scratch = (np.empty(count, np.bool_), trip.workspace.heap, trip.timer)
            if not measure_lanes(corridor.arcs, incidence, order, root, weights, distances, *scratch):
                return None
            return distances if len(trip.stages) == 1 else distances.copy()

        before = measure("from_source", corridor.leaving, corridor.from_source, SOURCE)
        after = measure("to_sink", corridor.entering, corridor.to_sink, SINK)
        return None if before is None or after is None else Potentials(weights, before, after)
