"""What one query lays over a metric: its departure, the regimes' chances, its stops and its closures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from math import inf

import numpy as np

from planner.arrays import Flags, Floats, Ints, Records, Singles, offsets
from planner.kernels.closures import NEVER, NO_CLOSURE, NO_CLOSURES, Closures
from planner.kernels.graph.dijkstra import Waiting
from planner.kernels.time.tables import (
    FIRST_STOP,
    MAX_TRIP_STEPS,
    NO_SERVICES,
    TRAVERSAL,
    Clock,
    Services,
    Traffic,
)
from planner.kernels.time.traversals import fill_traversals
from planner.traffic.clock import TimeGrid, clock_from
from planner.traffic.closures import ClosedEdges, ClosurePlan
from planner.traffic.metric import Metric
from planner.traffic.stops import Stop
from planner.traffic.workspace import Workspace
from planner.units import DAY_S

_LONGEST_WAIT = 0.95 * MAX_TRIP_STEPS
LASTING_S = DAY_S  # nobody waits out a closure that is longer, if they can start or stop near by


@dataclass(frozen=True)
class Scenario:
    metric: Metric
    grid: TimeGrid
    probabilities: Floats  # by regime
    closures: ClosurePlan
    stops: Sequence[Stop] = ()

    def leaving_at(self, start: datetime) -> "Scenario":
        return replace(self, grid=TimeGrid(start, self.grid.step_s, self.grid.zone))

    def traffic(self, workspace: Workspace) -> Traffic:
        return self.metric.model.traffic(workspace.pmfs, self._clock, self._closures, self._services)

    def traversals(self, arcs: Ints, shares: Floats, out: Records | None = None) -> Records:
        """The one source of arcs' travel times, for searches and exact evaluation alike."""
        traversals = np.empty(len(arcs), TRAVERSAL) if out is None else out
        fill_traversals(self.closures.arc_times, arcs, shares, traversals)
        return traversals

    def stop_traversal(self, number: int, loses_latecomers: bool = False) -> Records:
        """A stop's wait and dwell, in the form of an arc's travel time."""
        stop, first_closure = self.stops[number], len(self._closures.last_step) - 2 * len(self.stops)
        closure = first_closure + 2 * number + loses_latecomers
        return np.array([(FIRST_STOP - number, closure, 1.0, stop.fixed_dwell(self.grid))], TRAVERSAL)

    def waiting(self, start: int = 0, longest: float = inf, follows_clock: bool = True) -> Waiting:
        """For a search on fixed costs."""
        if follows_clock:  # a closure without end is stored as one that ends just past the longest trip
            longest = min(longest, _LONGEST_WAIT)
        return Waiting(self.closures.arc_times.closure, self._closures, start, float(longest), follows_clock)

    def closed_by(self, step: int, arcs: Ints) -> Flags:
        """Whether each arc is closed at any time up to a step. Some arc must have a closure."""
        first_span, spans, _ = self._closures
        met = offsets((spans[:, 0] <= step) & (spans[:, 0] < spans[:, 1]))
        closure = self.closures.arc_times.closure[arcs]
        return (closure != NO_CLOSURE) & (met[first_span[closure + 1]] > met[first_span[closure]])

    def long_closings(self, closure: int, steps: int) -> list[int]:
        """When a closure begins a span of more than so many steps, after the departure."""
        return [first for first, release in self.spans_of(closure) if first and release - first > steps]

    def spans_of(self, closure: int) -> list[list[int]]:
        first_span, spans, _ = self._closures
        return list(spans[first_span[closure] : first_span[closure + 1]].tolist())

    @cached_property
    def lasting_closures(self) -> ClosedEdges:
        closed = self.closures.closed
        return closed.lasting(self.grid, LASTING_S / self.grid.step_s) if len(closed.edges) else closed

    @cached_property
    def _clock(self) -> Clock:
        return clock_from(self.grid.start, self.grid.zone, self.metric.model.holidays)

    @cached_property
    def _closures(self) -> Closures:
        """Those of the arcs, and then two for each stop, of which the second loses latecomers."""
        if self.closures.is_empty and not self.stops:
            return NO_CLOSURES
        grid, of_arcs = self.grid, self.closures.spans(self.grid)
        until_open = np.zeros((2 * len(self.stops), 2), np.int64)
        until_open[:, 0] = np.repeat([stop.waits_from(grid) for stop in self.stops], 2)
        until_open[:, 1] = np.repeat([min(stop.opens(grid), MAX_TRIP_STEPS + 1) for stop in self.stops], 2)
        last_steps = [last for stop in self.stops for last in (NEVER, max(stop.closes(grid), -1))]
        return Closures(
            first_span=np.concatenate([of_arcs.first, of_arcs.first[-1] + 1 + np.arange(len(until_open))]),
            spans=np.concatenate([of_arcs.values, until_open]),
            last_step=np.concatenate([np.full(len(of_arcs), NEVER), np.array(last_steps, np.int64)]),
        )

    @cached_property
    def _services(self) -> Services:
        masses = [stop.service_masses for stop in self.stops]
        return Services(offsets(list(map(len, masses))), np.concatenate(masses)) if masses else NO_SERVICES


def mean_costs(traversals: Records, by_profile: Singles) -> Floats:
    """Given the profiles' means, those of some traversals, but for any waits."""
    return by_profile[traversals["profile"]] * traversals["share"] + traversals["delay"]
