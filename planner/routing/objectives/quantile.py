"""The least time that is met with a given confidence."""

from dataclasses import dataclass
from math import floor, inf

from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.scouting import least_possible_time
from planner.routing.search import Search, on_time_goal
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
    def bar(self) -> float:
        return (
            inf
            if self.best.time.quantile(self.confidence) <= self.deadline
            else just_short_of(self.confidence)
        )

    @property
    def margin(self) -> float:
        return max(self.bar - self.best.time.chance_within(self.deadline), 0.0)

    def offer(self, candidate: Candidate) -> None:
        if self._rank(candidate) < self._rank(self.best):
            self.best = candidate

    def _rank(self, candidate: Candidate) -> tuple[int, float]:
        return candidate.time.quantile(self.confidence), candidate.time.mean


def least_quantile(search: Search, first: Candidate, confidence: float, tolerance: float) -> Outcome:
    """Ask whether any route is better by more than the tolerance, until none is."""
    best = first
    while True:
        value = best.time.quantile(confidence)
        contest = _FirstToReach(best, value - floor(tolerance + ROUNDING) - 1, confidence)
        if contest.deadline < 0:
            return Outcome(best, value, 0)
        bound = search.run(on_time_goal(contest.deadline), contest)
        best = contest.best
        if contest.bar < inf:
            least = contest.deadline + 1
            if bound > contest.bar:
                least = least_possible_time(search.trip, least)
            return Outcome(best, best.time.quantile(confidence), least)
