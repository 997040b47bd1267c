"""The latest departure that is on time with a given confidence.

A lead is the number of steps from a departure to the deadline. Leaving earlier need not be safer, so
leads are never bisected. One search, in which the vehicle may wait, bounds all leads shorter than the
best so far; only if that is not enough are they searched singly.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import floor, inf

import numpy as np

from planner.errors import NoRouteError
from planner.kernels.runtime.timer import is_over
from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING, Outcome
from planner.routing.objectives.quantile import just_short_of
from planner.routing.places import Path
from planner.routing.scouting import least_possible_time
from planner.routing.search import Search, on_time_goal
from planner.routing.trip import Trip
from planner.units import DAY_S

_MAX_TRIES = 40


class Leads:
    """Trips, and routes on them, by their lead."""

    def __init__(self, trip: Trip, arrive_by: datetime, confidence: float) -> None:
        self._trip, self._arrive_by, self.bar = trip, arrive_by, just_short_of(confidence)
        self._confidence, self._trips = confidence, dict[int, Trip]()

    def trip(self, lead: int) -> Trip:
        if lead not in self._trips:
            start = self._arrive_by - timedelta(seconds=lead * self._trip.departure.model.step_s)
            self._trips[lead] = replace(self._trip, misses_count=True).leaving_at(start)
        return self._trips[lead]

    def of(self, candidate: Candidate) -> int:
        return candidate.departure.step_by(self._arrive_by)

    def chance(self, candidate: Candidate) -> float:
        return candidate.chance(self.of(candidate))

    def fit(self, path: Path, lead: int) -> Candidate:
        """A path at a short lead that is enough or, if none is found, at the one with the best chance."""
        tried: dict[int, Candidate] = {}
        enough, short, stride = inf, -1, 1
        while len(tried) < _MAX_TRIES and lead not in tried:
            candidate = tried[lead] = self.trip(lead).candidate(path)
            needed = lead + self._lateness(candidate)
            if self.chance(candidate) > self.bar:
                enough = lead
            else:
                short, needed, stride = lead, max(needed, lead + stride), 2 * stride
            if enough < inf:
                is_settled = enough - short <= 1 or needed == lead == enough
                lead = lead if is_settled else needed if short < needed < enough else int(enough + short) // 2
            elif (needed - min(tried)) * candidate.departure.model.step_s <= 7 * DAY_S:
                lead = needed
        return tried[int(enough)] if enough < inf else max(tried.values(), key=self.chance)

    def _lateness(self, candidate: Candidate) -> int:
        """By how many steps the worst deadline is missed at the confidence; negative if all are met."""
        departure = candidate.departure
        deadlines = [*(stop.latest for stop in departure.stops), self._arrive_by]
        pairs = zip([*candidate.stop_times, candidate.time], deadlines, strict=True)
        return max(time.quantile(self._confidence) - departure.step_by(due) for time, due in pairs if due)


@dataclass
class _InTime:
    """Ends the search as soon as some route is on time with the confidence."""

    leads: Leads
    margin: float
    found: Candidate | None = None

    @property
    def bar(self) -> float:
        return inf if self.found else self.leads.bar

    def offer(self, candidate: Candidate) -> None:
        if not self.found and self.leads.chance(candidate) > self.leads.bar:
            self.found = candidate


def latest_departure(search: Search, leads: Leads, first: Candidate, tolerance: float) -> Outcome:
    """`first` need not be on time. A tolerance of one step is not used, so that advice is monotone."""
    best, bound = first, 0
    allowed = floor(tolerance + ROUNDING) if tolerance > 1 else 0
    while True:
        is_enough = leads.chance(best) > leads.bar
        longest = leads.of(best) - (allowed + 1 if is_enough else 0)
        if longest < 0:
            break
        at_longest = replace(search, trip=leads.trip(longest))
        contest = _InTime(leads, _margin(leads, best, longest))
        bound = _shortest_lead(at_longest, contest, longest)
        if not contest.found:
            break
        best, lead = contest.found, leads.of(contest.found)
        if lead - bound <= allowed:
            break
        best, bound = min(best, leads.fit(best.path, lead), key=leads.of), 0
    if leads.chance(best) <= leads.bar:
        raise NoRouteError(
            f"no departure was found that meets every window with this confidence (the best chance found is "
            f"{leads.chance(best):.3g}); widen the windows or lower the confidence"
        )
    lead = leads.of(best)
    return Outcome(best, lead, min(bound or least_possible_time(leads.trip(lead), lead), lead))


def _margin(leads: Leads, best: Candidate, lead: int) -> float:
    """About how far the best route falls short of the bar at a lead, without evaluating it again."""
    chance = (
        best.chance(lead) if best.punctual is None else leads.chance(leads.trip(lead).candidate(best.path))
    )
    return min(max(leads.bar - chance, 0.0), 0.01)


def _shortest_lead(search: Search, contest: _InTime, longest: int) -> int:
    """Offer a route for the shortest lead that has one. Return a lead below which none has, or 0."""
    elsewhere, prospect = search.survey(on_time_goal(longest), contest)
    if contest.found or elsewhere > contest.bar:
        return 0
    if not prospect or search.explore(prospect, contest, may_wait=True) <= contest.bar < inf:
        return longest + 1
    if contest.found:
        return 0
    # Waiting would help somewhere, so each departure that the backward pass leaves open is searched alone.
    unsettled, timer = longest + 1, search.trip.timer
    best_worths = prospect.best_by_departure(search.trip.probabilities)[: longest + 1]
    for start in np.flatnonzero(best_worths > contest.bar)[::-1].tolist():
        if is_over(timer) or search.explore(prospect, contest, start) > contest.bar or contest.found:
            unsettled = min(unsettled, longest - start)
        if contest.found or is_over(timer):
            break
    return unsettled
