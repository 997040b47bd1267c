"""The least mean of the slowest trips (conditional value at risk: Rockafellar and Uryasev 2000).

If a route's quantile lies in [a, b], its trips past b are among the slowest and the rest of those take
at least a. So its CVaR is at least a + E[(T − a); T > b] / (1 − confidence), and one search bounds that
for all routes. Such intervals are laid end to end, from the best CVaR so far down to 0.
"""

from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from planner.kernels.runtime.timer import is_over
from planner.kernels.search.utility import Utility
from planner.search.branch_and_bound import Search
from planner.search.certificate import TOLERANCE_USED
from planner.search.objectives.objective import ROUNDING, Optimum, ScalarObjective
from planner.search.objectives.quantile import Quantile
from planner.search.options import SearchOptions
from planner.search.shortest_paths import least_possible_time
from planner.traffic.evaluation import Candidate


@dataclass
class _Interval:
    """An incumbent. The expected utility is `most` less E[(T − low); T > high], up to the horizons."""

    seen: list[Candidate]
    confidence: float
    tolerance: float
    high: int
    widening: float  # the part of the tolerance that goes to making the interval wide

    def __post_init__(self) -> None:
        tail = 1 - self.confidence
        self.value = min(candidate.time.tail_mean(self.confidence) for candidate in self.seen)
        horizons = [candidate.horizons(self.tolerance * tail / 16) for candidate in self.seen]
        self.horizons = np.maximum(np.max(horizons, axis=0), self.high)
        # The interval reaches as far down as leaves every route seen below the cutoff.
        self.low, target = 0, self.value - self.widening
        for chance, moment in map(self._beyond, self.seen):
            if chance < tail:
                self.low = max(self.low, min(ceil((target * tail - moment) / (tail - chance)), self.high))
        horizon = int(self.horizons.max())
        self.utility = Utility(self.high, float(horizon - self.low), horizon, horizon - self.horizons)
        self.most = float(self.seen[0].scenario.probabilities @ self.horizons) - self.low
        self.best_expected = max(map(self._expected_utility, self.seen))
        self.is_too_wide = False

    @property
    def best(self) -> Candidate:
        return max(self.seen, key=self._expected_utility)

    @property
    def cutoff(self) -> float:
        floor = self.value * (1 - ROUNDING) - self.tolerance
        return inf if self.is_too_wide else self.most - (floor - self.low) * (1 - self.confidence)

    @property
    def margin(self) -> float:
        return max(self.cutoff - self.best_expected, 0.0)

    def offer(self, candidate: Candidate) -> None:
        if all(candidate is not other for other in self.seen):
            self.seen.append(candidate)
            self.value = min(self.value, candidate.time.tail_mean(self.confidence))
            self.best_expected = max(self.best_expected, self._expected_utility(candidate))
            self.is_too_wide |= self.best_expected > self.cutoff

    def floor_at(self, expected: float) -> float:
        return self.low + (self.most - expected) / (1 - self.confidence)

    def _beyond(self, candidate: Candidate) -> tuple[float, float]:
        masses = candidate.masses[:, self.high + 1 :]
        steps = np.minimum(self.high + 1 + np.arange(masses.shape[1]), self.horizons[:, None])
        return float(masses.sum()), float((masses * steps).sum())

    def _expected_utility(self, candidate: Candidate) -> float:
        chance, moment = self._beyond(candidate)
        return self.most - (moment - self.low * chance)


@dataclass(frozen=True)
class Cvar(ScalarObjective):
    confidence: float

    def guiding_confidence(self, options: SearchOptions) -> float:
        return self.confidence

    def cost(self, candidate: Candidate) -> float:
        return candidate.time.tail_mean(self.confidence)

    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum:
        trip, seen, margin = search.trip, [first], tolerance * TOLERANCE_USED
        if self.confidence == 1:
            return Quantile(1).optimise(search, first, margin)
        # A route whose quantile is above this has a CVaR that is too.
        high = ceil(self.cost(first) - margin) - 1
        bound = high + 1.0
        while high >= 0:
            if is_over(trip.timer):
                bound = min(bound, least_possible_time(trip, high))
                break
            interval = _Interval(seen, self.confidence, margin, high, trip.options.cvar_widening * margin)
            expected = search.run(interval.utility, interval)
            if not interval.is_too_wide:
                bound, high = min(bound, max(interval.floor_at(expected), interval.low)), interval.low - 1
            high = min(high, ceil(interval.value) - 1)
        best = min(seen, key=self.cost)
        return Optimum(best, self.cost(best), max(min(bound, self.cost(best)), 0.0))
