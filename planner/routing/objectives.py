"""Each objective as a series of searches for one deadline."""

from dataclasses import dataclass
from math import floor, inf

from planner.distribution import QUANTILE_SLACK
from planner.kernels.tables import MAX_TRIP_STEPS
from planner.kernels.weights import Goal
from planner.routing.search import Search
from planner.routing.trip import Candidate

# Values that differ by less than this share are equal up to rounding.
ROUNDING = 1e-10
# Folded tails move an evaluated probability by up to this much.
_FOLDING = 1e-9
# A tie for the best chance is looked for whenever the network is at most this large.
_SMALL_NETWORK_VERTICES = 500


@dataclass(frozen=True)
class Outcome:
    """The best route found, its value, and a value that no route can beat. Times are in steps."""

    best: Candidate
    value: float
    bound: float


@dataclass
class _MostLikely:
    best: Candidate
    deadline: int
    margin: float

    @property
    def chance(self) -> float:
        return self.best.time.chance_within(self.deadline)

    @property
    def bar(self) -> float:
        return self.chance + self.margin + ROUNDING * self.chance

    def offer(self, candidate: Candidate) -> None:
        gain = candidate.time.chance_within(self.deadline) - self.chance
        is_tie = abs(gain) <= ROUNDING * self.chance
        if candidate.time.mean < self.best.time.mean if is_tie else gain > 0:
            self.best = candidate


def most_likely(search: Search, first: Candidate, deadline: int, tolerance: float) -> Outcome:
    """The greatest chance of arriving within `deadline` steps."""
    deadline = min(deadline, MAX_TRIP_STEPS)
    contest = _MostLikely(first, deadline, tolerance)
    bound = search.run(Goal(deadline, False), contest)
    bound = max(bound, contest.chance)
    # Finding the route of least mean costs another search, so it is done only where ties happen.
    time, is_small = contest.best.time, search.trip.graph.vertex_count <= _SMALL_NETWORK_VERTICES
    is_flat = time.chance_within(deadline + 1) - time.chance_within(deadline - 1) < _FOLDING
    if is_small or is_flat or not tolerance < contest.chance < 1 - tolerance:
        quickest = least_mean(search, contest.best, 0.0 if is_small else 1.0).best
        chance = quickest.time.chance_within(deadline)
        if chance >= min(contest.chance * (1 - ROUNDING), bound - tolerance):
            return Outcome(quickest, chance, max(bound, chance))
    return Outcome(contest.best, contest.chance, bound)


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
        return self.horizon * (1 + ROUNDING) - self.best.time.mean + self.margin

    def offer(self, candidate: Candidate) -> None:
        if candidate.time.mean < self.best.time.mean:
            self.best = candidate
        if candidate.time.horizon(self.margin / 2) > self.horizon:
            self.needed_horizon = max(self.needed_horizon, candidate.time.horizon(self.margin / 4))


def least_mean(search: Search, first: Candidate, tolerance: float) -> Outcome:
    """Maximise E(H − T)⁺. H less that maximum is E min(T, H), which no route's mean is below."""
    contest = _LeastMean(first, tolerance)
    contest.offer(first)
    bound = 0.0
    while contest.needed_horizon > contest.horizon:
        contest.horizon = contest.needed_horizon
        bound = max(bound, contest.horizon - search.run(Goal(contest.horizon, True), contest))
    mean = contest.best.time.mean
    return Outcome(contest.best, mean, min(bound, mean))


@dataclass
class _FirstToReach:
    """Ends the search as soon as some route meets the deadline with the confidence."""

    best: Candidate
    deadline: int
    confidence: float

    @property
    def bar(self) -> float:
        if self.best.time.quantile(self.confidence) <= self.deadline:
            return inf
        return max(self.confidence - QUANTILE_SLACK, 0.0) * (1 - ROUNDING)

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
        bound = search.run(Goal(contest.deadline, False), contest)
        best = contest.best
        if contest.bar < inf:
            least = contest.deadline + 1 if bound <= contest.bar else search.least_time()
            return Outcome(best, best.time.quantile(confidence), least)
