"""A search from top to bottom: find the routes whose expected utility beats a cutoff, and bound the rest.

1. `Search.start` finds an initial solution, by A* on mean times. The objective evaluates it exactly, and
   sets the cutoff one tolerance above it.
2. `Search.bound` extracts the corridor of the routes that Chernoff bounds cannot rule out, and passes
   backward over it for a value function. Either may already show that nothing beats the cutoff. A trip
   with many stops is first bounded leg by leg, which often does, and one that must wait at a closure
   is split there.
3. `Search.branch` searches forward by label setting (Liu 2002). Each route that arrives is evaluated
   exactly and offered to the incumbent, which may raise the cutoff.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Protocol, Self

import numpy as np

from planner.arrays import Flags, Ints
from planner.errors import TooLargeError
from planner.graph.paths import Path
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.corridor import SOURCE
from planner.kernels.search.label_setting import RoundSettings
from planner.kernels.search.utility import Utility, bound_for_weights
from planner.search.certain_regimes import open_regimes
from planner.search.certificate import Limit, SearchCounters
from planner.search.closure_split import ClosureSplit
from planner.search.corridor import CorridorExtraction, Extracted
from planner.search.distances import OutOfTimeError
from planner.search.initial_solution import InitialSolution, find_initial_solution
from planner.search.label_setting import Round, settings_of_rounds
from planner.search.leg_by_leg import bound_leg_by_leg
from planner.search.trip import Trip
from planner.search.value_function import Relaxation, pass_backward
from planner.traffic.evaluation import Candidate
from planner.traffic.memory import OutOfBudgetError


class Incumbent(Protocol):
    """The best route so far, as an objective keeps it during one search."""

    @property
    def best(self) -> Candidate | None:
        """It only tells which regimes are worth the work."""

    @property
    def cutoff(self) -> float:
        """Routes need be found only above this expected utility. It never falls; infinity ends the search."""

    @property
    def margin(self) -> float:
        """How far the cutoff lies above the best route so far, which approximations may use up."""

    def offer(self, candidate: Candidate) -> None: ...


@dataclass(frozen=True)
class FixedCutoff:
    """For a caller who wants the edges on which routes above the cutoff lie, more than the routes."""

    cutoff: float
    margin: float
    best: Candidate | None = None

    def offer(self, candidate: Candidate) -> None:
        pass


@dataclass(frozen=True)
class Search:
    trip: Trip
    initial: InitialSolution
    max_states: int | None = None
    counters: SearchCounters = field(default_factory=SearchCounters)

    @classmethod
    def start(
        cls, trip: Trip, confidence: float | None, max_states: int | None = None, longest_wait: float = inf
    ) -> Self | None:
        """`None` if there is no route. `confidence` is about how sure the answer is to be, if known."""
        initial = find_initial_solution(trip, confidence, longest_wait)
        return cls(trip, initial, max_states) if initial else None

    def run(self, utility: Utility, incumbent: Incumbent) -> float:
        """Offer routes to the incumbent, and return a bound on the expected utility of all the others."""
        ruled_out, relaxation = self.bound(utility, incumbent)
        return max(ruled_out, self.branch(relaxation, incumbent)) if relaxation else ruled_out

    def bound(self, utility: Utility, incumbent: Incumbent) -> tuple[float, Relaxation | None]:
        """A bound for the routes that are ruled out, and the relaxation if any others remain."""
        trip = self.trip
        if incumbent.cutoff >= utility.maximum or is_over(trip.timer):
            return utility.maximum, None
        by_legs, relaxation = utility.maximum, None
        try:
            if trip.scenario.stops:
                by_legs = self._bound_leg_by_leg(utility, incumbent)
            else:
                by_legs, relaxation = self._bound_by_split(utility, incumbent)
            if by_legs <= incumbent.cutoff:
                return by_legs, relaxation
            trip.check_room(
                len(trip.legs) * trip.metric.graph.vertex_count * trip.options.least_bytes_per_vertex
            )
            ruled_out, relaxation = self._bound_corridor(utility, incumbent)
            return min(ruled_out, by_legs), relaxation and replace(relaxation, ceiling=by_legs)
        except OutOfBudgetError:
            trip.workspace.arena.ran_out = True
        except OutOfTimeError:
            pass
        return by_legs, None

    def _bound_leg_by_leg(self, utility: Utility, incumbent: Incumbent) -> float:
        trip, stops = self.trip, self.trip.scenario.stops
        has_windows = any(stop.earliest or stop.latest for stop in stops)
        if not (incumbent.margin and (has_windows or len(stops) >= trip.options.leg_by_leg_stops)):
            return utility.maximum
        try:
            reference = trip.evaluate(self.initial.path)
        except TooLargeError:
            return utility.maximum
        bound = min(bound_leg_by_leg(trip, reference, utility, incumbent.margin), utility.maximum)
        if bound > incumbent.cutoff and trip.must_meet_windows and has_windows:
            # The quickest whole trip may come to a stop the long way round, and miss its window.
            chances = [
                time.chance_within(stop.closes(trip.scenario.grid))
                for stop, time in zip(stops, reference.stop_times, strict=True)
            ]
            riskiest = stops[chances.index(min(chances))]
            if other := find_initial_solution(trip, self.initial.confidence, urgent=riskiest):
                _offer(incumbent, trip, other.path)
        return bound

    def _bound_by_split(self, utility: Utility, incumbent: Incumbent) -> tuple[float, Relaxation | None]:
        """As `bound`, if the trip waits at a closure. Above the cutoff, the bound is for all routes."""
        trip, confidence = self.trip, self.initial.confidence
        split = incumbent.margin and ClosureSplit.find(trip, self.initial.path, utility, incumbent.cutoff)
        if not split:
            return utility.maximum, None
        for path in split.routes(confidence or trip.options.usual_chance):
            _offer(incumbent, trip, path)
        if incumbent.cutoff >= utility.maximum:
            return utility.maximum, None
        through, ruled_out, relaxation = split.bound(utility, incumbent.margin), 0.0, None
        if split.around:
            around = replace(self, trip=split.around)
            if other := find_initial_solution(split.around, confidence):
                ruled_out, relaxation = replace(around, initial=other).bound(utility, incumbent)
            else:
                ruled_out, relaxation = around._bound_corridor(utility, incumbent)
        bound = min(max(through, ruled_out), utility.maximum)
        return (utility.maximum, None) if relaxation and bound > incumbent.cutoff else (bound, relaxation)

    def _bound_corridor(self, utility: Utility, incumbent: Incumbent) -> tuple[float, Relaxation | None]:
        extraction = self.cut(utility, incumbent)
        if incumbent.cutoff >= utility.maximum:  # its shortest path has ended the search
            return utility.maximum, None
        return self.bound_within(extraction.measured(), utility, incumbent)

    def cut(self, utility: Utility, incumbent: Incumbent, least: Utility | None = None) -> CorridorExtraction:
        """A corridor, which also serves any higher cutoff and any lower utility down to `least`.

        Raises `OutOfTimeError` or `OutOfBudgetError` at a limit.
        """
        trip, shares, margin, cutoff = self.trip, self.trip.options.shares, incumbent.margin, incumbent.cutoff
        best = None if self._target(incumbent) < cutoff else incumbent.best
        regimes = open_regimes(
            trip.probabilities, least or utility, best, cutoff, shares.certain_regimes * margin
        )
        allowance = shares.implausible_steps * margin
        extraction = CorridorExtraction(trip, self.initial, utility, cutoff, allowance, regimes)
        _offer(incumbent, trip, extraction.cut())
        return extraction

    def bound_within(
        self, extracted: Extracted, utility: Utility, incumbent: Incumbent
    ) -> tuple[float, Relaxation | None]:
        """As `bound`, but it raises at a limit as `cut` does."""
        trip = self.trip
        trip.workspace.arena.rewind(extracted.arena_mark)
        distances = extracted.distances
        inside = bound_for_weights(
            utility, extracted.probabilities, distances.regimes, distances.to_sink[SOURCE]
        )
        inside += extracted.allowance
        if inside <= incumbent.cutoff:
            return max(inside, extracted.outside), None

        target = self._target(incumbent)
        ruled_out, relaxation = pass_backward(
            trip, extracted, utility, target, incumbent.cutoff, incumbent.margin
        )
        return max(min(ruled_out, inside), extracted.outside), relaxation

    def branch(
        self, relaxation: Relaxation, incumbent: Incumbent, start: int = 0, may_wait: bool = False
    ) -> float:
        """Search forward from step `start`, and return a bound for the routes that were not offered.

        With `may_wait`, the bound holds for every later departure too, though it may stay above the cutoff.
        """
        bound, trip = min(relaxation.utility.maximum, relaxation.ceiling), self.trip
        if start:
            trip = trip.leaving_at(trip.scenario.grid.instant(start))
        # Keys fall along a route, as it gives up the freedom to re-plan. Taking labels by their keys alone
        # would put off every arrival until all the rivals near the source had been followed.
        gap = relaxation.bounds_by_departure()[start:][:1].sum() - incumbent.cutoff
        pull = 0.0 if trip.is_small else max(float(gap), 0.0) / (float(relaxation.corridor.to_sink.max()) + 1)
        for settings in self.rounds(relaxation, incumbent.margin):
            if may_wait and settings.is_simple:
                break
            round_ = Round(
                self.trip, relaxation, settings._replace(start=start, may_wait=may_wait, pull=pull)
            )
            # A label stands for the labels that it dominated too. Evaluating its own path says nothing of
            # those, so its key stays in the bound. Only among simple paths is there no dominance.
            arrived = 0.0
            while round_.advance(
                max(min(self._target(incumbent) + round_.allowance, incumbent.cutoff), arrived),
                max(incumbent.cutoff, arrived),
            ):
                if not (_offer(incumbent, trip, round_.path) and settings.is_simple):
                    arrived = max(arrived, round_.key)
            bound = min(bound, max(arrived, round_.finish(self.counters)))
            if bound <= incumbent.cutoff or is_over(trip.timer):
                break
        return bound

    def rounds(self, relaxation: Relaxation, margin: float) -> Iterator[RoundSettings]:
        return settings_of_rounds(relaxation, margin, self._path_size, self.max_states, self.trip.options)

    @property
    def limit_met(self) -> Limit:
        """Why the search left a gap open, if it did."""
        if is_over(self.trip.timer):
            return "time"
        return (
            "memory" if self.trip.workspace.arena.ran_out else "max_states" if self.max_states else "method"
        )

    def confined_to(self, edges: Flags) -> "Search":
        is_kept = edges[self.trip.metric.graph.edge]
        return replace(
            self, trip=replace(self.trip, surcharges=np.where(is_kept, np.float32(0), np.float32(inf)))
        )

    def edges_of(self, arcs: Ints) -> Flags:
        """Flags by edge for some arcs of a corridor."""
        graph = self.trip.metric.graph
        edges = np.zeros(len(graph.first_arc), np.bool_)
        edges[graph.edge[arcs[arcs != NO_ARC]]] = True
        return edges

    @property
    def _path_size(self) -> int:
        """The arcs and stops of a typical route."""
        return len(self.initial.path.arcs) + len(self.trip.scenario.stops)

    def _target(self, incumbent: Incumbent) -> float:
        """Routes above this are sought, though only those above the cutoff need be."""
        if not self.trip.is_small or incumbent.cutoff == inf:
            return incumbent.cutoff
        return incumbent.cutoff - (1 - self.trip.options.shares.improvement) * incumbent.margin


def _offer(incumbent: Incumbent, trip: Trip, path: Path) -> bool:
    """Say whether the path could be evaluated. One that waits out a closure of months cannot."""
    try:
        incumbent.offer(trip.evaluate(path))
    except TooLargeError:
        return False
    return True
