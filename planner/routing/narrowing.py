"""Narrow the map to the corridor that holds every route worth more than a bar."""

from dataclasses import dataclass
from functools import reduce
from math import ceil, floor, inf

import numpy as np

from planner.arrays import Floats, Singles
from planner.kernels.graph.paths import grow_inward
from planner.kernels.search.corridor import Corridor, cut_corridor
from planner.kernels.search.distances import Potentials
from planner.kernels.time.weights import (
    THETAS,
    Goal,
    Scale,
    add_weights,
    length_limit,
    tightest_lane,
    worth_at_length,
)
from planner.routing.lanes import log_odds_within, measure, sharpen
from planner.routing.places import Path, join_at_stops
from planner.routing.scouting import Scouting, Way, shortest_way
from planner.routing.stages import chain_corridors, place_in_trip, spans_of_stages, time_around_stages
from planner.routing.trip import Trip

# A smaller corridor is searched sooner than it is sharpened.
_SHARPENED_VERTICES = 2000


@dataclass(frozen=True)
class Narrowed:
    corridor: Corridor
    potentials: Potentials
    shortest: Path  # in the chosen lane
    outside: float  # the most that a route which leaves the corridor can be worth
    allowance: float  # to be added to every bound that rests on the potentials


class Narrowing:
    """Lengths are measured in the one regime and lane that rule out most of the map.

    Each edge counts at its best over a span of time. Where traffic changes, the spans are cut down to the
    plausible, for which a route's worth may be understated by up to `allowance`.
    """

    def __init__(self, trip: Trip, scouting: Scouting, goal: Goal, bar: float, allowance: float) -> None:
        self._trip = trip = trip.avoiding(trip.departure.closed_throughout(goal.horizon))
        self._scouting, self._goal, self._bar = scouting, goal, bar
        self._allowance, self._spent = allowance, 0.0
        cuts = goal.cut[: len(trip.probabilities)].tolist()
        spans = [
            (first, [last - cut for cut in cuts])
            for first, last in spans_of_stages(trip.pauses, goal.horizon)
        ]
        self._choose_lane(spans)
        if len(spans) > 1 and allowance and not self._is_steady:
            self._spent = allowance / 2
            self._choose_lane(self._plausible_spans(spans))

    def cut(self, keeps_loops: bool = False) -> Narrowed:
        """Raises `OutOfTimeError` if the time limit comes first."""
        trip, goal, spent = self._trip, self._goal, self._spent
        stages, paths, outside = [], [], 0.0
        for number, (before, after) in enumerate(self._time_around()):
            scale = Scale(self._lane, self._ratios(number), before + after)
            limit = length_limit(goal, trip.probabilities, scale, self._bar - spent, inf)
            corridor, refused, way = self._cut_stage(number, limit, keeps_loops)
            if refused < inf:
                outside = max(outside, worth_at_length(goal, trip.probabilities, scale, max(refused, limit)))
            stages.append(measure(trip, corridor, self._windows[number].weights))
            paths.append((way if way.length < inf else self._scouting.stages[number]).path)
        is_large = len(stages) > 1 or len(stages[0].corridor.to_sink) > _SHARPENED_VERTICES
        if is_large and self._allowance and not self._is_steady:
            placed = place_in_trip(stages, trip.pauses, goal.horizon)
            stages, spent = (
                [sharpen(trip, stage, goal, self._allowance - spent) for stage in placed],
                self._allowance,
            )
        corridor, potentials = chain_corridors(stages, trip.pauses, goal.horizon)
        if trip.departure.stops or trip.departure.closures:
            arcs = corridor.arcs
            arcs["profile"] = trip.departure.profiles(arcs["edge"], arcs["share"], trip.misses_count)
        return Narrowed(corridor, potentials, join_at_stops(paths), outside + self._spent, spent)

    def _choose_lane(self, spans: list[tuple[int, list[int]]]) -> None:
        """A stage's span is its first step, and its last in each regime."""
        trip = self._trip
        self._windows = [trip.weights(stage, *span) for stage, span in zip(trip.stages, spans, strict=True)]
        self._is_steady = all(window.is_steady for window in self._windows)
        lengths = np.zeros(self._windows[0].weights.shape[1:], np.float32)
        for window, way in zip(self._windows, self._scouting.stages, strict=True):
            add_weights(window.weights, trip.departure.model.edge_profile, *way.path, lengths)
        ratios = reduce(np.minimum, (window.ratios for window in self._windows))
        dwelling = np.full(len(trip.probabilities), float(sum(pause.dwell for pause in trip.pauses)))
        self._regime, self._lane = tightest_lane(
            self._goal, trip.probabilities, ratios, dwelling, lengths, self._bar
        )
        self._costs = [window.weights[:, self._regime, self._lane].copy() for window in self._windows]

    def _plausible_spans(self, spans: list[tuple[int, list[int]]]) -> list[tuple[int, list[int]]]:
        goal, narrower = self._goal, []
        luck = log_odds_within(self._spent, goal, len(spans)) / THETAS[self._lane]
        for (first, lasts), (before, after) in zip(spans, self._time_around(), strict=True):
            latest = goal.horizon - goal.cut[: len(lasts)] - after.clip(max=goal.horizon) + luck
            earliest = floor(min(before.min(), goal.horizon) - luck)
            narrower.append(
                (
                    max(first, earliest),
                    [min(last, ceil(own)) for last, own in zip(lasts, latest, strict=True)],
                )
            )
        return narrower

    def _ratios(self, number: int) -> Singles:
        return self._windows[number].ratios[self._regime, :, self._lane].copy()

    def _time_around(self) -> list[tuple[Floats, Floats]]:
        """For each stage, by regime, the least lengths of the trip before it and after it."""
        trip = self._trip
        if len(trip.stages) == 1:
            nothing = np.zeros(len(trip.probabilities))
            return [(nothing, nothing)]
        ways = (
            shortest_way(trip, stage, costs) for stage, costs in zip(trip.stages, self._costs, strict=True)
        )
        lengths = [self._ratios(number) * np.float64(way.length) for number, way in enumerate(ways)]
        return time_around_stages(lengths, trip.pauses, self._goal.horizon)

    def _cut_stage(self, number: int, limit: float, keeps_loops: bool) -> tuple[Corridor, float, Way]:
        """A stage's corridor, the least length of a way that leaves it, and its shortest way."""
        trip, stage, costs = self._trip, self._trip.stages[number], self._costs[number]
        workspace, entering, surcharges = trip.workspace, trip.graph.entering, trip.surcharges
        outward, inward = workspace.outward, workspace.inward
        way = shortest_way(trip, stage, costs, limit, keeps_loops)
        radius = grow_inward(entering, costs, surcharges, stage.links, outward, limit, inward, workspace.heap)
        corridor, refused = cut_corridor(
            entering, costs, surcharges, stage.links, outward, inward, limit, keeps_loops, workspace.local
        )
        return corridor, min(way.radius, radius, refused), way
