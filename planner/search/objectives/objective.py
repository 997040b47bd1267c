"""What every objective offers, and what those that rank routes by one number share."""

from abc import ABC, abstractmethod
from contextlib import suppress
from math import inf
from typing import NamedTuple, Protocol

from planner.errors import TooLargeError
from planner.graph.paths import Path
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.search.alternatives import alternatives, avoiding_closures
from planner.search.branch_and_bound import Search
from planner.search.certificate import Certificate, certify
from planner.search.fastest import fastest_on_means
from planner.search.options import SearchOptions
from planner.traffic.evaluation import Candidate

PROBABILITY_TOLERANCE = 0.001
_RELATIVE_TOLERANCE = 0.001  # of a time, where that is more than a step
_WIDENING = 3
# Values that differ by less than this share are equal up to rounding.
ROUNDING = 1e-10


class Solution(NamedTuple):
    routes: list[Candidate]  # the best first
    certificate: Certificate


class Objective(Protocol):
    def guiding_confidence(self, options: SearchOptions) -> float | None:
        """The part of the distribution that decides, if one does. It only guides the initial solution."""

    def solve(
        self, search: Search, tolerance: float | None = None, max_routes: int | None = None
    ) -> Solution:
        """The tolerance is in the certificate's unit. `None` means the objective's own default."""


class Optimum(NamedTuple):
    """The best route found, its value, and a value that no route can beat."""

    best: Candidate
    value: float
    bound: float


class ScalarObjective(ABC):
    """By default its value is a time: in steps here, and in seconds in the certificate."""

    @abstractmethod
    def guiding_confidence(self, options: SearchOptions) -> float | None: ...

    @abstractmethod
    def cost(self, candidate: Candidate) -> float:
        """The value, negated if more of it is better, or infinity for a route that does not qualify."""

    @abstractmethod
    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum: ...

    def evaluate(self, search: Search, path: Path) -> Candidate:
        return search.trip.evaluate(path)

    def unit(self, search: Search) -> float:
        """What a value of 1 stands for in the certificate."""
        return search.trip.scenario.grid.step_s

    def default_tolerance(self, value: float) -> float:
        return max(1.0, _RELATIVE_TOLERANCE * value) if value < inf else 1.0

    def solve(
        self, search: Search, tolerance: float | None = None, max_routes: int | None = None
    ) -> Solution:
        unit, best = self.unit(search), self.first_candidate(search)

        def allowed(value: float) -> float:
            return self.default_tolerance(abs(value)) if tolerance is None else tolerance / unit

        sought = allowed(self.cost(best))
        best, value, bound = self.optimise(search, best, sought)
        if allowed(value) < abs(value - bound) <= sought:  # a better route has a smaller tolerance
            best, value, bound = self.optimise(search, best, allowed(value))
        # Where memory is short, a wider tolerance needs less of it, and still narrows the gap.
        while search.limit_met == "memory" and 0 < (sought := _WIDENING * sought) < abs(value - bound):
            best, value, looser = self.optimise(search, best, sought)
            bound = min(bound, looser, key=lambda own: abs(value - own))
        if abs(value - bound) > allowed(value) and search.trip.options.seeks_fastest_route:
            best = self._no_worse_than_fastest(search, best)
            value = abs(self.cost(best))
        routes = [best]
        if max_routes and max_routes > 1:
            others = (self.evaluate(search, path) for path in alternatives(search, best.path, max_routes - 1))
            routes = sorted([best, *(route for route in others if self.cost(route) < inf)], key=self.cost)
            value = abs(self.cost(routes[0]))
        return Solution(
            routes,
            certify(
                value * unit,
                bound * unit,
                allowed(value) * unit if tolerance is None else float(tolerance),
                search.limit_met,
            ),
        )

    def _no_worse_than_fastest(self, search: Search, best: Candidate) -> Candidate:
        with suppress(TooLargeError):
            if (fastest := fastest_on_means(search.trip, best)) and fastest.key != best.path.key:
                return min(best, self.evaluate(search, fastest), key=self.cost)
        return best

    def first_candidate(self, search: Search) -> Candidate:
        """On mean times a route can just miss a closure that it often meets, so a way round is tried too."""
        try:
            first = self.evaluate(search, search.initial.path)
        except TooLargeError:  # as when it may have to wait out a closure of months
            if not (detour := avoiding_closures(search, MAX_TRIP_STEPS)):
                raise
            return self.evaluate(search, detour)
        if detour := avoiding_closures(search, len(first.time.masses)):
            with suppress(TooLargeError):
                return min(self.evaluate(search, detour), first, key=self.cost)
        return first
