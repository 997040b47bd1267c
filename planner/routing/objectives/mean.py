"""The least expected travel time.

The search maximises E(H − T)⁺, with a horizon H for each regime. The mean of H less that maximum is
E min(T, H), which no route's mean is below.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Longs
from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.scouting import least_possible_time
from planner.routing.search import Search, mean_goal

# The shares of the margin that the time past the horizons is given, and may grow to for a later route.
_PAST_HORIZONS, _MOST_PAST_HORIZONS = 1 / 16, 1 / 4


@dataclass
class _LeastMean:
    best: Candidate
    margin: float
    horizons: Longs
    mean_horizon: float
    overrunning: Candidate | None = None  # a route that needs later horizons

    @property
    def bar(self) -> float:
        return (
            inf
            if self.overrunning
            else self.mean_horizon - self.best.time.mean * (1 - ROUNDING) + self.margin
        )

    def offer(self, candidate: Candidate) -> None:
        if candidate.time.mean < self.best.time.mean:
            self.best = candidate
        past = np.maximum(np.arange(candidate.masses.shape[1]) - self.horizons[:, None], 0)
        if (candidate.masses * past).sum() > _MOST_PAST_HORIZONS * self.margin:
            self.overrunning = candidate


def least_mean(search: Search, first: Candidate, tolerance: float) -> Outcome:
    best, bound, probabilities = first, 0.0, search.trip.probabilities
    horizons = np.zeros(len(probabilities), np.int64)
    overrunning: Candidate | None = first
    while overrunning:
        horizons = np.maximum(horizons, overrunning.horizons(_PAST_HORIZONS * tolerance))
        contest = _LeastMean(best, tolerance, horizons, float(probabilities @ horizons))
        goal = mean_goal(int(horizons.max()))._replace(cut=horizons.max() - horizons)
        bound = max(bound, contest.mean_horizon - search.run(goal, contest))
        best, overrunning = contest.best, contest.overrunning
    bound = bound or least_possible_time(search.trip, int(horizons.max()))
    return Outcome(best, best.time.mean, min(bound, best.time.mean))
