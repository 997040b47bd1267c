"""The least expected travel time.

The search maximises E(H − T)⁺, with a horizon H for each regime. The mean of H less that maximum is
E min(T, H), which no route's mean is below.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Longs
from planner.kernels.search.utility import linear_utility
from planner.search.branch_and_bound import Search
from planner.search.certificate import TOLERANCE_USED
from planner.search.cuts import BLEND_SPREAD
from planner.search.objectives.objective import ROUNDING, Optimum, ScalarObjective
from planner.search.options import SearchOptions
from planner.search.shortest_paths import least_possible_time
from planner.traffic.evaluation import Candidate


@dataclass
class _LeastMean:
    best: Candidate
    margin: float
    horizons: Longs
    mean_horizon: float
    most_past: float  # the mean time that a route may spend past the horizons
    overrunning: Candidate | None = None  # a route that needs later horizons

    @property
    def cutoff(self) -> float:
        return (
            inf
            if self.overrunning
            else self.mean_horizon - self.best.time.mean * (1 - ROUNDING) + self.margin
        )

    def offer(self, candidate: Candidate) -> None:
        if candidate.time.mean < self.best.time.mean:
            self.best = candidate
        past = np.maximum(np.arange(candidate.masses.shape[1]) - self.horizons[:, None], 0)
        if (candidate.masses * past).sum() > self.most_past:
            self.overrunning = candidate


def _room_to_blend(search: Search, route: Candidate) -> Longs:
    """Horizons that leave a blend of the regimes tight: past what its caps allow a route like this one."""
    probabilities = search.trip.probabilities
    if search.trip.scenario.stops or np.count_nonzero(probabilities) == 1:
        return np.zeros(len(probabilities), np.int64)
    means = route.masses @ np.arange(route.masses.shape[1]) / np.maximum(probabilities, 1e-300)
    most = np.maximum(BLEND_SPREAD * means, route.time.mean)
    return (most + np.minimum(most, search.trip.options.blend_room_steps)).astype(np.int64)


class Mean(ScalarObjective):
    def guiding_confidence(self, options: SearchOptions) -> None:
        return None

    def cost(self, candidate: Candidate) -> float:
        return candidate.time.mean

    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum:
        best, bound, probabilities, margin = first, 0.0, search.trip.probabilities, tolerance * TOLERANCE_USED
        horizons, most_past = _room_to_blend(search, first), search.trip.options.shares.horizons * margin
        overrunning: Candidate | None = first
        while overrunning:
            # A quarter of what is allowed, so that a somewhat slower route needs no new search.
            horizons = np.maximum(horizons, overrunning.horizons(most_past / 4))
            incumbent = _LeastMean(best, margin, horizons, float(probabilities @ horizons), most_past)
            utility = linear_utility(int(horizons.max()))._replace(shortening=horizons.max() - horizons)
            bound = max(bound, incumbent.mean_horizon - search.run(utility, incumbent))
            best, overrunning = incumbent.best, incumbent.overrunning
        bound = bound or least_possible_time(search.trip, int(horizons.max()))
        return Optimum(best, best.time.mean, min(bound, best.time.mean))
