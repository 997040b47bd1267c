"""Find the routes that are worth more than a bar, and bound all the rest.

A corridor is cut, the backward pass bounds what each vertex can still offer, and rounds of the
forward search follow, each more exact than the last, until no route can be above the bar.
"""

from dataclasses import dataclass, replace
from math import inf
from typing import Protocol

from planner.arrays import Flags
from planner.errors import TooLargeError
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.corridor import SOURCE, Corridor
from planner.kernels.time.weights import Goal, worth_of_lengths
from planner.routing.departure import Candidate
from planner.routing.lanes import OutOfTimeError
from planner.routing.narrowing import Narrowing
from planner.routing.places import Path
from planner.routing.prospects import WINDOW_SHARE, Prospect, find_prospect
from planner.routing.results import SearchCounters
from planner.routing.rounds import Round, rules_of_rounds
from planner.routing.scouting import Scouting
from planner.routing.trip import Trip, surcharges_for

# Routes better than the best so far by this share of the margin are sought, though they need not be.
# The rest of the margin is left to the approximations.
_AIM_SHARE = 0.1
# Not so in a thin corridor along a long route, where they are rare and the seeking is much of the work.
_LONG_ROUTE_EDGES, _THIN_VERTICES_PER_EDGE = 30, 10


class Contest(Protocol):
    """An objective's side of a search: it judges the routes found, and says what is still of use."""

    @property
    def bar(self) -> float:
        """Routes worth at most this need not be found. It never falls; infinity ends the search."""

    @property
    def margin(self) -> float:
        """How far the bar lies above the best route so far, which approximations may use up."""

    def offer(self, candidate: Candidate) -> None: ...


@dataclass(frozen=True)
class FixedBar:
    """For a caller who wants the edges on which routes above the bar lie, more than the routes."""

    bar: float
    margin: float

    def offer(self, candidate: Candidate) -> None:
        pass


def on_time_goal(deadline: int) -> Goal:
    return Goal(deadline, 1.0, deadline)


def mean_goal(horizon: int) -> Goal:
    return Goal(0, float(horizon), horizon)


@dataclass(frozen=True)
class Search:
    trip: Trip
    scouting: Scouting
    max_states: int | None
    counters: SearchCounters

    def confined_to(self, edges: Flags) -> "Search":
        return replace(self, trip=replace(self.trip, surcharges=surcharges_for(~edges)))

    def run(self, goal: Goal, contest: Contest) -> float:
        """Offer routes to the contest, and return the most that one not offered can be worth."""
        elsewhere, prospect = self.survey(goal, contest)
        return max(elsewhere, self.explore(prospect, contest)) if prospect else elsewhere

    def survey(self, goal: Goal, contest: Contest) -> tuple[float, Prospect | None]:
        """What remains to be explored, if anything, and the most that any other route can be worth."""
        trip = self.trip
        if contest.bar >= goal.top or is_over(trip.timer):
            return goal.top, None
        try:
            narrowed = Narrowing(trip, self.scouting, goal, contest.bar, WINDOW_SHARE * contest.margin).cut()
        except OutOfTimeError:
            return goal.top, None
        _offer(contest, trip, narrowed.shortest)
        inside = worth_of_lengths(goal, trip.probabilities, narrowed.potentials.to_sink[SOURCE])
        inside += narrowed.allowance
        if inside <= contest.bar:
            return max(inside, narrowed.outside), None
        aim = self._aim(contest, narrowed.corridor)
        skipped, prospect = find_prospect(trip, narrowed, goal, aim, contest.bar, contest.margin)
        return max(min(skipped, inside), narrowed.outside), prospect

    def explore(self, prospect: Prospect, contest: Contest, start: int = 0, may_wait: bool = False) -> float:
        """Search forward from step `start`, and return the most that a route not offered can be worth.

        With `may_wait`, the bound holds for every later departure too, though it may stay above the bar.
        """
        bound, trip = prospect.goal.top, self.trip
        if start:
            trip = trip.leaving_at(trip.departure.instant(start))
        for rules in rules_of_rounds(
            prospect, contest.margin, len(self.scouting.path.edges), self.max_states
        ):
            if may_wait and rules.is_simple:
                break
            round_ = Round(self.trip, prospect, rules._replace(start=start, may_wait=may_wait))
            # A walk that arrives stands also for the routes that it led, so its key stays in the bound.
            arrived = 0.0
            while round_.advance(
                max(min(self._aim(contest, prospect.corridor) + round_.allowance, contest.bar), arrived),
                max(contest.bar, arrived),
            ):
                if not (_offer(contest, trip, round_.path) and rules.is_simple):
                    arrived = max(arrived, round_.key)
            bound = min(bound, max(arrived, round_.finish(self.counters)))
            if bound <= contest.bar or is_over(trip.timer):
                break
        return bound

    def _aim(self, contest: Contest, corridor: Corridor) -> float:
        edges = len(self.scouting.path.edges)
        is_thin = edges > _LONG_ROUTE_EDGES and len(corridor.to_sink) < _THIN_VERTICES_PER_EDGE * edges
        if is_thin or contest.bar == inf:
            return contest.bar
        return contest.bar - (1 - _AIM_SHARE) * contest.margin


def _offer(contest: Contest, trip: Trip, path: Path) -> bool:
    """Say whether the path could be evaluated. One that waits out a closure of months cannot."""
    try:
        contest.offer(trip.candidate(path))
    except TooLargeError:
        return False
    return True
