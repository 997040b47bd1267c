"""What one query lays over a metric: its departure, the regimes' chances, its stops and its closures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import floor, inf

import numpy as np

from planner.arrays import Flags, Floats, Ints, Ragged, Records, Singles, offsets
from planner.kernels.closures import NEVER, NO_CLOSURE, NO_CLOSURES, Closures
from planner.kernels.graph.dijkstra import Waiting
from planner.kernels.time.tables import MAX_TRIP_STEPS, STOP, TRAVERSAL, Clock, Traffic
from planner.kernels.time.traversals import ArcTimes, fill_traversals
from planner.traffic.clock import TimeGrid, clock_from
from planner.traffic.metric import Metric
from planner.traffic.workspace import Workspace

Spans = list[tuple[datetime, datetime]]


@dataclass(frozen=True)
class Stop:
    """The border between two legs. An early vehicle waits until `earliest`, and then dwells."""

    dwell_s: float = 0.0
    earliest: datetime | None = None
    latest: datetime | None = None
    restart_s: float = 0.0  # the next leg's delay, where none of its arcs bears that

    def least_dwell(self, grid: TimeGrid) -> int:
        return floor((self.dwell_s + self.restart_s) / grid.step_s)

    def opens(self, grid: TimeGrid) -> int:
        return grid.step_from(self.earliest) if self.earliest else 0

    def closes(self, grid: TimeGrid) -> int:
        return grid.step_by(self.latest) if self.latest else NEVER


@dataclass(frozen=True)
class Scenario:
    metric: Metric
    grid: TimeGrid
    probabilities: Floats  # by regime
    stops: Sequence[Stop] = ()
    closures: Mapping[int, Spans] = field(default_factory=dict)  # by edge

    def leaving_at(self, start: datetime) -> "Scenario":
        return replace(self, grid=TimeGrid(start, self.grid.step_s, self.grid.zone))

    def traffic(self, workspace: Workspace) -> Traffic:
        return self.metric.model.traffic(workspace.pmfs, self._clock, self._closures)

    def traversals(self, arcs: Ints, shares: Floats, out: Records | None = None) -> Records:
        """The one source of arcs' travel times, for searches and exact evaluation alike."""
        traversals = np.empty(len(arcs), TRAVERSAL) if out is None else out
        fill_traversals(self._arc_times, arcs, shares, traversals)
        return traversals

    def stop_traversal(self, number: int, loses_latecomers: bool = False) -> Records:
        """A stop's wait and dwell, in the form of an arc's travel time."""
        stop, first_closure = self.stops[number], len(self._closures.last_step) - 2 * len(self.stops)
        dwell = (stop.dwell_s + stop.restart_s) / self.grid.step_s
        return np.array([(STOP, first_closure + 2 * number + loses_latecomers, 1.0, dwell)], TRAVERSAL)

    def waiting(self, start: int = 0, longest: float = inf, follows_clock: bool = True) -> Waiting:
        """For a search on fixed costs."""
        if follows_clock:  # a closure without end is stored as one that ends just past the longest trip
            longest = min(longest, MAX_TRIP_STEPS / 2)
        return Waiting(self._arc_times.closure, self._closures, start, float(longest), follows_clock)

    def closed_by(self, step: int, arcs: Ints) -> Flags:
        """Whether each arc is closed at any time up to a step. Some arc must have a closure."""
        first_span, spans, _ = self._closures
        met = offsets((spans[:, 0] <= step) & (spans[:, 0] < spans[:, 1]))
        closure = self._arc_times.closure[arcs]
        return (closure != NO_CLOSURE) & (met[first_span[closure + 1]] > met[first_span[closure]])

    @cached_property
    def _clock(self) -> Clock:
        return clock_from(self.grid.start, self.grid.zone, self.metric.model.holidays)

    @cached_property
    def _arc_times(self) -> ArcTimes:
        times = self.metric.arc_times
        return times._replace(closure=self._own_closures[0]) if self.closures else times

    @cached_property
    def _own_closures(self) -> tuple[Ints, list[list[int]]]:
        """Each arc's closure, and for those after the map's, a closed edge and the map's closure there."""
        graph, of_map = self.metric.graph, self.metric.arc_times.closure
        closure = of_map.copy() if len(of_map) else np.full(len(graph.edge), NO_CLOSURE, np.int32)
        arcs = graph.arcs_on.take(np.array(list(self.closures), np.int64)).values
        pairs, number = np.unique(
            np.column_stack([graph.edge[arcs], closure[arcs]]), axis=0, return_inverse=True
        )
        closure[arcs] = len(self.metric.access.schedules) + number
        return closure, pairs.tolist()

    @cached_property
    def _closures(self) -> Closures:
        """The map's, the query's, and then two for each stop, of which the second loses latecomers."""
        if not (self.metric.access.schedules or self.closures or self.stops):
            return NO_CLOSURES
        spans_s = self.metric.calendar.spans_s(self.grid.start)
        of_map = Ragged(spans_s.first, np.minimum(self.grid.steps_from(spans_s.values), MAX_TRIP_STEPS + 1))
        rows: list[list[tuple[int, int]]] = []
        for edge, closure in self._own_closures[1] if self.closures else ():
            also = [] if closure == NO_CLOSURE else list(map(tuple, of_map[closure].tolist()))
            rows.append(sorted(self._in_steps(self.closures[edge]) + also))
        last_steps = [NEVER] * (len(of_map) + len(rows))
        for stop in self.stops:
            rows += 2 * [self._in_steps([(self.grid.start, stop.earliest)] if stop.earliest else [])]
            last_steps += [NEVER, max(stop.closes(self.grid), -1)]
        own = Ragged.of(rows, np.int64, width=2)
        first_span = np.concatenate([of_map.first, of_map.first[-1] + own.first[1:]])
        return Closures(first_span, np.concatenate([of_map.values, own.values]), np.array(last_steps))

    def _in_steps(self, times: Spans) -> list[tuple[int, int]]:
        """Disjoint spans in order."""
        spans: list[tuple[int, int]] = []
        for ends in sorted(times):
            # No trip lasts longer, and so a closure that does is as good as permanent.
            first, release = (min(self.grid.step_from(instant), MAX_TRIP_STEPS + 1) for instant in ends)
            if spans and first <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], release))
            elif first < release:
                spans.append((first, release))
        return spans


def mean_costs(traversals: Records, by_profile: Singles) -> Floats:
    """Given the profiles' means, those of some traversals, but for any waits."""
    return by_profile[traversals["profile"]] * traversals["share"] + traversals["delay"]
