"""The greatest chance of arriving by a deadline."""

from dataclasses import dataclass, replace

from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.routing.departure import Candidate
from planner.routing.objectives.mean import least_mean
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.search import Search, on_time_goal

_FLAT = 1e-9
# A tie for the best chance is looked for whenever the network is at most this large.
_SMALL_NETWORK_VERTICES = 500


@dataclass
class _MostLikely:
    best: Candidate
    deadline: int
    margin: float

    def __post_init__(self) -> None:
        self.chance = self.best.chance(self.deadline)

    @property
    def bar(self) -> float:
        return self.chance * (1 + ROUNDING) + self.margin

    def offer(self, candidate: Candidate) -> None:
        gain = candidate.chance(self.deadline) - self.chance
        is_tie = abs(gain) <= ROUNDING * self.chance
        if candidate.time.mean < self.best.time.mean if is_tie else gain > 0:
            self.best, self.chance = candidate, candidate.chance(self.deadline)


def most_likely(search: Search, first: Candidate, deadline: int, tolerance: float) -> Outcome:
    deadline = min(deadline, MAX_TRIP_STEPS)
    contest = _MostLikely(first, deadline, tolerance)
    strict = replace(search, trip=replace(search.trip, misses_count=True)) if search.trip.pauses else search
    bound = max(strict.run(on_time_goal(deadline), contest), contest.chance)
    # Finding the route of least mean costs another search, so it is done only where ties happen.
    best, is_small = contest.best, search.trip.graph.vertex_count <= _SMALL_NETWORK_VERTICES
    is_flat = best.chance(deadline + 1) - best.chance(deadline - 1) < _FLAT
    if is_small or is_flat or not tolerance < contest.chance < 1 - tolerance:
        quickest = least_mean(search, best, 0.0 if is_small else 1.0).best
        chance = quickest.chance(deadline)
        if chance >= min(contest.chance * (1 - ROUNDING), bound - tolerance):
            return Outcome(quickest, chance, max(bound, chance))
    return Outcome(best, contest.chance, bound)
