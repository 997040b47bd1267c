"""The traffic that a vehicle leaving at one instant meets, and its exact times along a path."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from math import inf

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged
from planner.errors import TooLargeError
from planner.kernels.time.convolution import EXACT
from planner.kernels.time.evaluation import (
    FRONT,
    LEG_TRIM,
    TOO_LONG,
    TRIP_TRIM,
    Coarsening,
    follow_route,
    share_out_variance,
)
from planner.kernels.time.tables import MAX_TRIP_STEPS, NEVER, STOP, Holds, Traffic
from planner.routing.cancel import start_timer, stop_if_cancelled
from planner.routing.model import NO_HOLDS, TravelModel
from planner.routing.places import AT_STOP, Path
from planner.routing.workspace import Workspace
from planner.traffic.clock import clock_from
from planner.traffic.grid_time import GridTime

EXACTLY = Coarsening(EXACT, 0, 0)


@dataclass(frozen=True)
class Stop:
    dwell_s: float = 0.0
    earliest: datetime | None = None
    latest: datetime | None = None


@dataclass(frozen=True)
class Candidate:
    """A real route and its exact times."""

    path: Path
    time: GridTime
    masses: Floats  # by regime and step
    stop_times: list[GridTime]  # of arrival, before any wait
    # The masses of the trips that meet every stop's window, if any stop can be missed.
    punctual: Floats | None
    departure: "Departure"

    def horizons(self, excess: float) -> Longs:
        """For each regime a step, such that the mean time past them all is at most `excess`."""
        return np.array([GridTime(masses).horizon(excess / len(self.masses)) for masses in self.masses])

    def chance(self, deadline: int) -> float:
        """Of meeting every window and arriving within `deadline` steps."""
        if self.punctual is None:
            return self.time.chance_within(deadline)
        return min(float(self.punctual[: max(deadline + 1, 0)].sum()), 1.0)


@dataclass(frozen=True)
class Departure:
    model: TravelModel
    workspace: Workspace
    start: datetime
    probabilities: Floats  # by regime
    stops: list[Stop] = field(default_factory=list)
    closures: Mapping[int, list[tuple[datetime, datetime]]] = field(default_factory=dict)  # by edge

    @cached_property
    def traffic(self) -> Traffic:
        return self.model.traffic(self.workspace.taps, clock_from(self.start, self.model.zone), self._holds())

    def step_by(self, instant: datetime) -> int:
        """The last step that is not after an instant."""
        return (instant - self.start) // timedelta(seconds=self.model.step_s)

    def step_from(self, instant: datetime | None) -> int:
        """The first step of the trip that is not before an instant."""
        return max(0, -((self.start - instant) // timedelta(seconds=self.model.step_s))) if instant else 0

    def instant(self, step: int) -> datetime:
        return self.start + timedelta(seconds=step * self.model.step_s)

    def local_time(self, step: int = 0) -> datetime:
        return self.instant(step).astimezone(self.model.zone)

    def profiles(self, edges: Ints, shares: Floats, misses_count: bool = False) -> Ints:
        """The profile or hold of each leg. With `misses_count`, whoever is late for a stop is lost."""
        profiles, first_hold = self.model.edge_profile[np.maximum(edges, 0)], self.model.profile_count
        if self.stops:
            is_stop = edges <= AT_STOP
            profiles[is_stop] = first_hold + 2 * (AT_STOP - edges[is_stop]) + misses_count
        if self.closures:
            closed = np.array(sorted(self.closures))
            is_closed = np.isin(edges, closed) & (shares > 0)  # a leg of no length is on no edge
            profiles[is_closed] = first_hold + 2 * len(self.stops) + closed.searchsorted(edges[is_closed])
        return profiles

    def closed_throughout(self, horizon: int) -> list[int]:
        spans = {edge: self._spans(times) for edge, times in self.closures.items()}
        return [edge for edge, own in spans.items() if own and own[0][0] == 0 and own[0][1] > horizon]

    def evaluate(self, path: Path) -> Candidate:
        masses, punctual, stop_times = self.probabilities[:, None], None, []
        borders = [0, *(path.stop_positions if self.stops else ()), len(path.edges)]
        for stop, (begin, end) in zip([None, *self.stops], pairwise(borders), strict=True):
            if stop:
                stop_times.append(GridTime(masses.sum(axis=0)))
            if stop and stop.latest:
                in_time = np.arange(len(masses.T if punctual is None else punctual.T)) <= self.step_by(
                    stop.latest
                )
                punctual = (masses if punctual is None else punctual) * in_time
            stretch = Path(path.edges[begin:end], path.shares[begin:end])
            masses = self.follow(stretch, masses)
            punctual = None if punctual is None else self.follow(stretch, punctual)
        time = GridTime(masses.sum(axis=0))
        return Candidate(
            path, time, masses, stop_times, None if punctual is None else punctual.sum(axis=0), self
        )

    def follow(
        self, path: Path, masses: Floats, coarsening: Coarsening = EXACTLY, supports: Ints | None = None
    ) -> Floats:
        """Carry masses, by regime and step, along a path. A bound needs the `supports` of an exact run."""
        workspace = self.workspace
        trims = (len(path.edges) + 1) * len(masses) * (len(self.stops) + 1)
        workspace.arrivals[:, : masses.shape[1]] = masses
        last = follow_route(
            self.traffic,
            self.profiles(*path),
            path.shares,
            min(TRIP_TRIM / trims, LEG_TRIM),
            coarsening,
            self.new_supports(path) if supports is None else supports,
            workspace.extension,
            workspace.line,
            workspace.arrivals,
            np.zeros(len(masses), FRONT),
            masses.shape[1],
            start_timer(inf),  # even a search that is out of time needs a route; only cancelling ends this
        )
        if last < 0:
            workspace.clear_lines()
            stop_if_cancelled()
            raise self.too_fine(
                f"the route can last over {MAX_TRIP_STEPS} steps"
                if last == TOO_LONG
                else "the route is too spread"
            )
        arrivals = workspace.arrivals[:, : last + 1].copy()
        workspace.arrivals[:, : last + 1] = 0.0
        return arrivals

    def too_fine(self, fault: str) -> TooLargeError:
        return TooLargeError(
            f"{fault} on a grid of {self.model.step_s} s; upload the network with a larger step_s"
        )

    def new_supports(self, path: Path) -> Ints:
        return np.zeros((len(self.probabilities), len(path.edges), 2), np.int32)

    def covariances(self, path: Path) -> Floats:
        """About how much of the variance of the whole trip, in steps squared, each leg accounts for."""
        shares, scratch = np.zeros(len(path.edges)), np.zeros((len(path.edges) + 1, len(self.probabilities)))
        share_out_variance(
            self.traffic, self.profiles(*path), path.shares, self.probabilities, scratch, shares
        )
        return shares

    def _holds(self) -> Holds:
        """Two for each stop, of which the second loses latecomers, and then one for each closed edge."""
        rows: list[tuple[int, float, int, list[tuple[int, int]]]] = []
        for stop in self.stops:
            closing = max(self.step_by(stop.latest), -1) if stop.latest else NEVER
            waiting = self._spans([(self.start, stop.earliest)] if stop.earliest else [])
            rows += [(STOP, stop.dwell_s / self.model.step_s, last, waiting) for last in (NEVER, closing)]
        for edge, times in sorted(self.closures.items()):
            rows.append((int(self.model.edge_profile[edge]), 0.0, NEVER, self._spans(times)))
        if not rows:
            return NO_HOLDS
        profiles, dwells, last_steps, spans = zip(*rows, strict=True)
        packed = Ragged.of(spans, np.int64, width=2)
        return Holds(np.array(profiles), np.array(dwells), np.array(last_steps), packed.first, packed.values)

    def _spans(self, times: list[tuple[datetime, datetime]]) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for since, until in sorted(times):
            # No trip lasts longer, and so a closure that does is as good as permanent.
            first, release = (min(self.step_from(instant), MAX_TRIP_STEPS + 1) for instant in (since, until))
            if spans and first <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], release))
            elif first < release:
                spans.append((first, release))
        return spans
