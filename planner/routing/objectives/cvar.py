"""The least mean of the slowest trips (conditional value at risk).

If a route's quantile lies in [a, b], its trips past b are among the slowest and the rest of those take
at least a. So its CVaR is at least a + E[(T − a); T > b] / (1 − confidence), and one search bounds that
for all routes. Such intervals are laid end to end, from the best CVaR so far down to 0.
"""

from dataclasses import dataclass
from math import ceil, inf

import numpy as np

from planner.kernels.runtime.timer import is_over
from planner.kernels.time.weights import Goal
from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.objectives.quantile import least_quantile
from planner.routing.scouting import least_possible_time
from planner.routing.search import Search

# The share of the tolerance that goes to making intervals wide, and so few. The rest is each search's margin.
_WIDENING_SHARE = 0.8


@dataclass
class _Interval:
    """The goal's worth is `most` less the expectation above, with times cut at each regime's horizon."""

    seen: list[Candidate]
    confidence: float
    tolerance: float
    high: int

    def __post_init__(self) -> None:
        tail = 1 - self.confidence
        self.value = min(candidate.time.tail_mean(self.confidence) for candidate in self.seen)
        horizons = [candidate.horizons(self.tolerance * tail / 16) for candidate in self.seen]
        self.horizons = np.maximum(np.max(horizons, axis=0), self.high)
        # The interval reaches as far down as leaves every route seen clear of the bar.
        self.low, target = 0, self.value - _WIDENING_SHARE * self.tolerance
        for chance, moment in map(self._beyond, self.seen):
            if chance < tail:
                self.low = max(self.low, min(ceil((target * tail - moment) / (tail - chance)), self.high))
        horizon = int(self.horizons.max())
        self.goal = Goal(self.high, float(horizon - self.low), horizon, horizon - self.horizons)
        self.most = float(self.seen[0].departure.probabilities @ self.horizons) - self.low
        self.best_worth = max(map(self._worth, self.seen))
        self.is_too_wide = False

    @property
    def bar(self) -> float:
        floor = self.value * (1 - ROUNDING) - self.tolerance
        return inf if self.is_too_wide else self.most - (floor - self.low) * (1 - self.confidence)

    @property
    def margin(self) -> float:
        return max(self.bar - self.best_worth, 0.0)

    def offer(self, candidate: Candidate) -> None:
        if all(candidate is not other for other in self.seen):
            self.seen.append(candidate)
            self.value = min(self.value, candidate.time.tail_mean(self.confidence))
            self.best_worth = max(self.best_worth, self._worth(candidate))
            self.is_too_wide |= self.best_worth > self.bar

    def floor_at(self, worth: float) -> float:
        return self.low + (self.most - worth) / (1 - self.confidence)

    def _beyond(self, candidate: Candidate) -> tuple[float, float]:
        masses = candidate.masses[:, self.high + 1 :]
        steps = np.minimum(self.high + 1 + np.arange(masses.shape[1]), self.horizons[:, None])
        return float(masses.sum()), float((masses * steps).sum())

    def _worth(self, candidate: Candidate) -> float:
        chance, moment = self._beyond(candidate)
        return self.most - (moment - self.low * chance)


def least_cvar(search: Search, first: Candidate, confidence: float, tolerance: float) -> Outcome:
    if confidence == 1:
        return least_quantile(search, first, confidence, tolerance)
    seen = [first]
    # A route whose quantile is above this has a CVaR that is too.
    high = ceil(first.time.tail_mean(confidence) - tolerance) - 1
    bound = high + 1.0
    while high >= 0:
        if is_over(search.trip.timer):
            bound = min(bound, least_possible_time(search.trip, high))
            break
        interval = _Interval(seen, confidence, tolerance, high)
        worth = search.run(interval.goal, interval)
        if not interval.is_too_wide:
            bound, high = min(bound, max(interval.floor_at(worth), interval.low)), interval.low - 1
        high = min(high, ceil(interval.value) - 1)
    best = min(seen, key=lambda candidate: candidate.time.tail_mean(confidence))
    value = best.time.tail_mean(confidence)
    return Outcome(best, value, max(min(bound, value), 0.0))
