"""The least expected travel time.

The search maximises E(H − T)⁺. H less that maximum is E min(T, H), which no route's mean is below.
"""

from dataclasses import dataclass
from math import inf

from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.scouting import least_possible_time
from planner.routing.search import Search, mean_goal


@dataclass
class _LeastMean:
    best: Candidate
    margin: float
    horizon: int = 0
    # The horizon that every route seen needs, for what lies past it to be negligible.
    needed_horizon: int = 0

    @property
    def bar(self) -> float:
        if self.needed_horizon > self.horizon:
            return inf
        return self.horizon - self.best.time.mean * (1 - ROUNDING) + self.margin

    def offer(self, candidate: Candidate) -> None:
        if candidate.time.mean < self.best.time.mean:
            self.best = candidate
        if candidate.time.horizon(self.margin / 4) > self.horizon:
            self.needed_horizon = max(self.needed_horizon, candidate.time.horizon(self.margin / 16))


def least_mean(search: Search, first: Candidate, tolerance: float) -> Outcome:
    contest, bound = _LeastMean(first, tolerance), 0.0
    contest.offer(first)
    while contest.needed_horizon > contest.horizon:
        contest.horizon = contest.needed_horizon
        bound = max(bound, contest.horizon - search.run(mean_goal(contest.horizon), contest))
    mean = contest.best.time.mean
    return Outcome(contest.best, mean, min(bound or least_possible_time(search.trip, contest.horizon), mean))
