"""The latest departure that is on time with a given confidence.

A budget is the number of steps from a departure to the deadline. Leaving earlier need not be safer, so
budgets are never bisected for a proof. One search, in which the vehicle may wait, bounds all budgets below
the best so far; only if that is not enough are they searched singly.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import floor, inf

import numpy as np

from planner.errors import NoRouteError
from planner.graph.paths import Path
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.utility import on_time_utility
from planner.search.branch_and_bound import Search
from planner.search.initial_solution import find_initial_solution
from planner.search.objectives.objective import ROUNDING, Optimum, ScalarObjective
from planner.search.objectives.quantile import just_short_of
from planner.search.options import SearchOptions
from planner.search.shortest_paths import least_possible_time
from planner.search.trip import Trip
from planner.traffic.evaluation import Candidate
from planner.units import WEEK_S

_MAX_TRIES = 40
_NO_GAIN = 1e-6


class MissedWindowError(NoRouteError):
    """No departure was found that meets every window. `best` is the route that comes nearest."""

    def __init__(self, best: Candidate, message: str) -> None:
        super().__init__(message)
        self.best = best


class LeaveBy(ScalarObjective):
    """It remembers the departures that it has tried, so it serves one search only."""

    def __init__(self, arrive_by: datetime, confidence: float) -> None:
        self._arrive_by, self._confidence, self.too_low = arrive_by, confidence, just_short_of(confidence)
        self._trips: dict[int, Trip] = {}

    def guiding_confidence(self, options: SearchOptions) -> float:
        return self._confidence

    def cost(self, candidate: Candidate) -> float:
        return self._budget(candidate) if self.is_in_time(candidate) else inf

    def is_in_time(self, candidate: Candidate) -> bool:
        return self._chance(candidate) > self.too_low

    def evaluate(self, search: Search, path: Path) -> Candidate:
        guess = int(search.initial.length) + search.trip.least_dwell
        return self._fit_budget(search, path, guess)

    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum:
        """`first` need not be on time. A tolerance of one step is not used, so that advice is monotone."""
        search, best, bound = *self._restarted(search, first), 0
        allowed = floor(tolerance + ROUNDING) if tolerance > 1 else 0
        while (largest := self._budget(best) - (allowed + 1 if self.is_in_time(best) else 0)) >= 0:
            incumbent = _FirstInTime(self, best, self._margin(search, best, largest))
            bound = _least_budget(replace(search, trip=self._trip(search, largest)), incumbent, largest)
            if not incumbent.found:
                break
            best, budget = incumbent.found, self._budget(incumbent.found)
            if budget - bound <= allowed:
                break
            best, bound = min(best, self._fit_budget(search, best.path, budget), key=self._budget), 0
        if not self.is_in_time(best):
            raise MissedWindowError(
                best,
                "no departure was found that meets every window with this confidence (the best chance found "
                f"is {self._chance(best):.3g}); widen the windows or lower the confidence",
            )
        budget = self._budget(best)
        return Optimum(
            best, budget, min(bound or least_possible_time(self._trip(search, budget), budget), budget)
        )

    def _restarted(self, search: Search, first: Candidate) -> tuple[Search, Candidate]:
        """With a new initial solution, if the first was found for a quite different departure."""
        trip, budget = self._trip(search, self._budget(first)), self._budget(first)
        if (
            abs(trip.scenario.grid.start - search.trip.scenario.grid.start).total_seconds()
            > trip.options.usual_duration_s
        ):
            initial = find_initial_solution(trip, self._confidence) or search.initial
            other = self._fit_budget(search, initial.path, budget)
            if (self.cost(other), -self._chance(other)) < (self.cost(first), -self._chance(first)):
                return replace(search, initial=initial), other
        return search, first

    def _budget(self, candidate: Candidate) -> int:
        return candidate.scenario.grid.step_by(self._arrive_by)

    def _chance(self, candidate: Candidate) -> float:
        return candidate.chance(self._budget(candidate))

    def _trip(self, search: Search, budget: int) -> Trip:
        if budget not in self._trips:
            scenario = search.trip.scenario
            start = self._arrive_by - timedelta(seconds=budget * scenario.grid.step_s)
            self._trips[budget] = replace(
                search.trip, scenario=scenario.leaving_at(start), must_meet_windows=True
            )
        return self._trips[budget]

    def _fit_budget(self, search: Search, path: Path, budget: int) -> Candidate:
        """A path at a small budget that is enough or, if none is found, at the one with the best chance."""
        tried: dict[int, Candidate] = {}
        enough, short, stride = inf, -1, 1
        while len(tried) < _MAX_TRIES and budget not in tried:
            candidate = tried[budget] = self._trip(search, budget).evaluate(path)
            needed = budget + self._lateness(candidate)
            if self.is_in_time(candidate):
                enough = budget
            else:
                short, needed, stride = budget, max(needed, budget + stride), 2 * stride
            if enough < inf:
                is_settled = enough - short <= 1 or needed == budget == enough
                budget = (
                    budget if is_settled else needed if short < needed < enough else int(enough + short) // 2
                )
            elif (needed - min(tried)) * candidate.scenario.grid.step_s <= WEEK_S:
                budget = needed
        if enough < inf:
            return tried[int(enough)]
        # Past some budget the vehicle only waits longer, and a search with days to spare is slow.
        nearly_best = max(map(self._chance, tried.values())) - _NO_GAIN
        return next(tried[budget] for budget in sorted(tried) if self._chance(tried[budget]) >= nearly_best)

    def _lateness(self, candidate: Candidate) -> int:
        """By how many steps the worst deadline is missed at the confidence; negative if all are met."""
        scenario = candidate.scenario
        deadlines = [*(stop.latest for stop in scenario.stops), self._arrive_by]
        pairs = zip([*candidate.stop_times, candidate.time], deadlines, strict=True)
        return max(time.quantile(self._confidence) - scenario.grid.step_by(due) for time, due in pairs if due)

    def _margin(self, search: Search, best: Candidate, budget: int) -> float:
        """About how far the best route's chance falls short at a smaller budget."""
        if best.punctual is not None:  # the stops' windows move with the departure
            best = self._trip(search, budget).evaluate(best.path)
        return min(max(self.too_low - best.chance(budget), 0.0), 0.01)


@dataclass
class _FirstInTime:
    """Ends the search as soon as some route is on time with the confidence."""

    objective: LeaveBy
    best: Candidate
    margin: float
    found: Candidate | None = None

    @property
    def cutoff(self) -> float:
        return inf if self.found else self.objective.too_low

    def offer(self, candidate: Candidate) -> None:
        if not self.found and self.objective.is_in_time(candidate):
            self.found = candidate


def _least_budget(search: Search, incumbent: _FirstInTime, largest: int) -> int:
    """Offer a route for the least budget that has one. Return a budget below which none has, or 0."""
    ruled_out, relaxation = search.bound(on_time_utility(largest), incumbent)
    if incumbent.found or ruled_out > incumbent.cutoff:
        return 0
    if not relaxation or search.branch(relaxation, incumbent, may_wait=True) <= incumbent.cutoff < inf:
        return largest + 1
    if incumbent.found:
        return 0
    # Waiting would help somewhere, so each departure that the backward pass leaves open is searched alone.
    unsettled, timer = largest + 1, search.trip.timer
    bounds = relaxation.bounds_by_departure()[: largest + 1]
    for start in np.flatnonzero(bounds > incumbent.cutoff)[::-1].tolist():
        if (
            is_over(timer)
            or search.branch(relaxation, incumbent, start) > incumbent.cutoff
            or incumbent.found
        ):
            unsettled = min(unsettled, largest - start)
        if incumbent.found or is_over(timer):
            break
    return unsettled
