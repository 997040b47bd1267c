"""The greatest chance of arriving by a deadline."""

from dataclasses import dataclass, replace
from datetime import datetime

from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.search.branch_and_bound import Search
from planner.search.certificate import TOLERANCE_USED
from planner.search.objectives.mean import Mean
from planner.search.objectives.objective import PROBABILITY_TOLERANCE, ROUNDING, Optimum, ScalarObjective
from planner.search.objectives.spare_time import run_on_time
from planner.search.options import SearchOptions
from planner.traffic.evaluation import Candidate

_FLAT = 1e-9


@dataclass
class _MostLikely:
    best: Candidate
    deadline: int
    margin: float

    def __post_init__(self) -> None:
        self.chance = self.best.chance(self.deadline)

    @property
    def cutoff(self) -> float:
        return self.chance * (1 + ROUNDING) + self.margin

    def offer(self, candidate: Candidate) -> None:
        gain = candidate.chance(self.deadline) - self.chance
        is_tie = abs(gain) <= ROUNDING * self.chance
        if candidate.time.mean < self.best.time.mean if is_tie else gain > 0:
            self.best, self.chance = candidate, candidate.chance(self.deadline)


@dataclass(frozen=True)
class OnTime(ScalarObjective):
    arrive_by: datetime

    def guiding_confidence(self, options: SearchOptions) -> float:
        return options.usual_chance

    def unit(self, search: Search) -> float:
        return 1.0

    def default_tolerance(self, value: float) -> float:
        return PROBABILITY_TOLERANCE

    def cost(self, candidate: Candidate) -> float:
        return -candidate.chance(candidate.scenario.grid.step_by(self.arrive_by))

    def optimise(self, search: Search, first: Candidate, tolerance: float) -> Optimum:
        trip, margin = search.trip, tolerance * TOLERANCE_USED
        deadline = min(trip.scenario.grid.step_by(self.arrive_by), MAX_TRIP_STEPS)
        incumbent = _MostLikely(first, deadline, margin)
        strict = (
            replace(search, trip=replace(trip, must_meet_windows=True)) if trip.scenario.stops else search
        )
        bound = max(run_on_time(strict, deadline, incumbent), incumbent.chance)

        # A tie goes to the least mean. That costs another search, so it is sought only where ties happen.
        best, is_small = incumbent.best, trip.is_small
        is_flat = best.chance(deadline + 1) - best.chance(deadline - 1) < _FLAT
        is_proven = bound <= incumbent.cutoff
        if is_small or (is_proven and is_flat) or not margin < incumbent.chance < 1 - margin:
            mean = Mean()
            quickest = mean.optimise(
                search, best, 0.0 if is_small else mean.default_tolerance(best.time.mean)
            ).best
            chance = quickest.chance(deadline)
            if chance >= min(incumbent.chance * (1 - ROUNDING), bound - margin):
                return Optimum(quickest, chance, max(bound, chance))
        return Optimum(best, incumbent.chance, bound)
