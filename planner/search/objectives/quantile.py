"""The least time that is met with a given confidence."""

from dataclasses import dataclass
from math import floor, inf

from planner.kernels.search.utility import on_time_utility
from planner.search.branch_and_bound import Search
from planner.search.objectives.objective import ROUNDING, Optimum, ScalarObjective
from planner.search.options import SearchOptions
from planner.search.shortest_paths import least_possible_time
from planner.traffic.evaluation import Candidate
from planner.traffic.grid_time import QUANTILE_SLACK


def just_short_of(confidence: float) -> float:
    """The greatest chance that does not meet a confidence."""
    return max(confidence - QUANTILE_SLACK, 0.0) * (1 - ROUNDING)


@dataclass
class _FirstToReach:
    """Ends the search as soon as some route meets the deadline with the confidence."""

    best: Candidate
    deadline: int
    confidence: float

    @property
    def cutoff(self) -> float:
        return (
            inf
            if self.best.time.quantile(self.confidence) <= self.deadline
            else just_short_of(self.confidence)
        )

    @property
    def margin(self) -> float:
        return max(self.cutoff - self.best.time.chance_within(self.deadline), 0.0)

    def offer(self, candidate: Candidate) -> None:
        if self._rank(candidate) < self._rank(self.best):
            self.best = candidate

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        return candidate.time.quantile(self.confidence), candidate.time.mean


@dataclass(frozen=True)
class Quantile(ScalarObjective):
    confidence: float

    def guiding_confidence(self, options: SearchOptions) -> float:
        return self.confidence

    def cost(self, candidate: Candidate) -> int:
        return candidate.time.quantile(self.confidence)

    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum:
        """Ask whether any route is better by more than the tolerance, until none is."""
        best = first
        while True:
            deadline = self.cost(best) - floor(tolerance + ROUNDING) - 1
            if deadline < 0:
                return Optimum(best, self.cost(best), 0)
            incumbent = _FirstToReach(best, deadline, self.confidence)
            bound = search.run(on_time_utility(deadline), incumbent)
            best = incumbent.best
            if incumbent.cutoff < inf:
                is_proven = bound <= incumbent.cutoff
                least = deadline + 1 if is_proven else least_possible_time(search.trip, deadline + 1)
                return Optimum(best, self.cost(best), least)
