"""What one query lays over a metric: its departure, the regimes' chances, its stops and its closures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import floor

import numpy as np

from planner.arrays import Floats, Ints, Ragged, Records
from planner.kernels.time.tables import MAX_TRIP_STEPS, NEVER, STOP, Clock, Traffic, Waits
from planner.traffic.clock import TimeGrid, clock_from
from planner.traffic.metric import Metric
from planner.traffic.model import NO_WAITS, traversals_of
from planner.traffic.workspace import Workspace

Spans = list[tuple[datetime, datetime]]


@dataclass(frozen=True)
class Stop:
    """The border between two legs. An early vehicle waits until `earliest`, and then dwells."""

    dwell_s: float = 0.0
    earliest: datetime | None = None
    latest: datetime | None = None

    def least_dwell(self, grid: TimeGrid) -> int:
        return floor(self.dwell_s / grid.step_s)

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
        return self.metric.model.traffic(workspace.pmfs, self._clock, self._waits)

    def traversals(self, arcs: Ints, shares: Floats) -> Records:
        """The one source of arcs' travel times, for searches and exact evaluation alike."""
        traversals = self.metric.traversals(arcs, shares)
        if self.closures:
            closed, edges = np.array(sorted(self.closures)), self.metric.graph.edge[arcs]
            is_closed = np.isin(edges, closed) & (shares > 0)  # an arc of no length is on no edge
            first_closure = self.metric.model.profile_count + 2 * len(self.stops)
            traversals["profile"][is_closed] = first_closure + closed.searchsorted(edges[is_closed])
        return traversals

    def stop_traversal(self, number: int, loses_latecomers: bool = False) -> Records:
        """A stop's wait and dwell, in the form of an arc's travel time."""
        profile = self.metric.model.profile_count + 2 * number + loses_latecomers
        return traversals_of(np.array([profile]), 1.0)

    def closed_throughout(self, horizon: int) -> list[int]:
        spans = {edge: self._in_steps(times) for edge, times in self.closures.items()}
        return [edge for edge, own in spans.items() if own and own[0][0] == 0 and own[0][1] > horizon]

    @cached_property
    def _clock(self) -> Clock:
        return clock_from(self.grid.start, self.grid.zone)

    @cached_property
    def _waits(self) -> Waits:
        """Two for each stop, of which the second loses latecomers, and then one for each closed edge."""
        rows: list[tuple[int, float, int, list[tuple[int, int]]]] = []
        for stop in self.stops:
            waiting = self._in_steps([(self.grid.start, stop.earliest)] if stop.earliest else [])
            for last_step in (NEVER, max(stop.closes(self.grid), -1)):
                rows.append((STOP, stop.dwell_s / self.grid.step_s, last_step, waiting))
        for edge, times in sorted(self.closures.items()):
            rows.append((int(self.metric.model.edge_profile[edge]), 0.0, NEVER, self._in_steps(times)))
        if not rows:
            return NO_WAITS
        profiles, dwells, last_steps, spans = zip(*rows, strict=True)
        packed = Ragged.of(spans, np.int64, width=2)
        return Waits(np.array(profiles), np.array(dwells), np.array(last_steps), packed.first, packed.values)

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
