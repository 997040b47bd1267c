"""Routes among which one is nearly the best, whatever the deadline.

A route covers another if that one's CDF is nowhere more than the tolerance above its own. Whatever the
first route does not cover beats it at some deadline, so a search for each deadline finds the few edges
that such routes use. On those edges alone, the forward search then lists all undominated routes.
"""

from contextlib import suppress
from math import inf

import numpy as np

from planner.arrays import Flags, Floats, Ints
from planner.kernels.runtime.timer import is_over
from planner.kernels.search.utility import linear_utility, on_time_utility
from planner.kernels.search.value_function import DONE
from planner.search.branch_and_bound import FixedCutoff, Search
from planner.search.certificate import TOLERANCE_USED, Certificate, Limit
from planner.search.distances import OutOfTimeError
from planner.search.label_setting import Round
from planner.search.objectives.mean import Mean
from planner.search.objectives.objective import PROBABILITY_TOLERANCE, ROUNDING, Solution
from planner.search.options import SearchOptions
from planner.search.value_function import Relaxation
from planner.traffic.evaluation import Candidate
from planner.traffic.memory import OutOfBudgetError

_DEFAULT_ROUTES = 20
_EXCESS = 1e-7  # trimmed tails move a CDF by less


class _Listing:
    def __init__(self, first: Candidate, tolerance: float) -> None:
        self.routes, self._tolerance = [first], tolerance

    def covers(self, cdf: Floats, spent: float = 0.0) -> bool:
        """Whether one listed route covers a CDF that may be 1 from its end on."""
        allowed = self._tolerance - spent + _EXCESS
        return any(_excess(np.append(cdf, 1.0), route.time.cdf) <= allowed for route in self.routes)

    def add(self, candidate: Candidate) -> None:
        cdf = candidate.time.cdf
        if all(_excess(cdf, route.time.cdf) > _EXCESS for route in self.routes):
            self.routes = [route for route in self.routes if _excess(route.time.cdf, cdf) > _EXCESS]
            self.routes.append(candidate)


class _SharedCorridors:
    """Bounds rising deadlines at rising cutoffs, so that one corridor can serve several."""

    def __init__(self, search: Search, base: Candidate) -> None:
        self._search, self._last_deadline, scenario = search, -1, search.trip.scenario
        # Stops and waits have bounds of their own, which no other deadline can share.
        self._is_plain = not scenario.stops and (
            scenario.closures.is_empty or not scenario.closed_by(len(base.time.masses), base.path.arcs).any()
        )

    def bound(self, deadline: int, incumbent: FixedCutoff) -> tuple[float, Relaxation | None]:
        search, utility = self._search, on_time_utility(deadline)
        if self._is_plain and not is_over(search.trip.timer):
            with suppress(OutOfTimeError, OutOfBudgetError):
                if deadline > self._last_deadline:
                    self._last_deadline = deadline + search.trip.options.frontier_shared_steps
                    extraction = search.cut(on_time_utility(self._last_deadline), incumbent, utility)
                    self._extracted = extraction.measured()
                return search.bound_within(self._extracted, utility, incumbent)
        self._is_plain = False
        return search.bound(utility, incumbent)


class Frontier:
    def guiding_confidence(self, options: SearchOptions) -> None:
        return None

    def solve(
        self, search: Search, tolerance: float | None = None, max_routes: int | None = None
    ) -> Solution:
        tolerance = float(PROBABILITY_TOLERANCE if tolerance is None else tolerance)
        routes, is_proven = _find_frontier(search, Mean().first_candidate(search), tolerance * TOLERANCE_USED)
        listed = routes[: max_routes or _DEFAULT_ROUTES]
        if is_proven and len(listed) == len(routes):
            return Solution(listed, Certificate("proven", None, None, tolerance))
        limit: Limit = "max_routes" if is_proven else search.limit_met
        return Solution(listed, Certificate("stopped", None, None, tolerance, limit))


def _find_frontier(search: Search, first: Candidate, tolerance: float) -> tuple[list[Candidate], bool]:
    """The routes by their means, and whether it is proven that they cover all others."""
    listing, options = _Listing(first, tolerance), search.trip.options
    bases, is_proven, edge_count = list[Candidate](), True, inf
    # A route that no listed one covers is a rival of each, so while rivals are many, each narrows the edges.
    while edge_count > options.frontier_few_edges and len(bases) < options.frontier_bases:
        unused = [route for route in listing.routes if all(route is not base for base in bases)]
        if not unused:
            break
        bases.append(unused[-1])
        edges, is_whole = _edges_of_rivals(search, bases[-1], listing, tolerance)
        search, is_proven, edge_count = search.confined_to(edges), is_proven and is_whole, edges.sum()
    if edge_count:
        is_proven &= _list_all(search, listing, tolerance)
    return sorted(listing.routes, key=lambda route: route.time.mean), is_proven


def _excess(cdf: Floats, other: Floats) -> float:
    """The most by which one CDF is above another. Both end at 1."""
    shared = min(len(cdf), len(other))
    return float((cdf[:shared] - other[:shared]).max())


def _edges_of_rivals(
    search: Search, base: Candidate, listing: _Listing, tolerance: float
) -> tuple[Flags, bool]:
    """Edges that hold all routes which `base` does not cover, and whether that is proven."""
    options, edges = search.trip.options, search.edges_of(np.empty(0, np.int32))
    cdf, step, is_whole, is_crowded = base.time.cdf, 0, True, False
    corridors = _SharedCorridors(search, base)
    while cdf[step] + tolerance + _EXCESS < 1:
        # One search, for the last of a run of deadlines and the cutoff of the first, serves them all.
        rise = max(options.frontier_crowded_rise * is_crowded, options.frontier_rise_share * tolerance)
        deadline = min(int(cdf.searchsorted(cdf[step] + rise, side="right")), len(cdf) - 1) - 1
        incumbent = FixedCutoff(
            float(cdf[step]) * (1 + ROUNDING) + tolerance + _EXCESS,
            (1 - options.frontier_rise_share) * tolerance,
            base,
        )
        ruled_out, relaxation = corridors.bound(deadline, incumbent)
        step, is_whole = deadline + 1, is_whole and ruled_out <= incumbent.cutoff
        if relaxation:
            found = None if is_crowded else _arcs_above(search, relaxation, incumbent, listing)
            if found is None:  # rivals too many to follow for one deadline are so for the next too
                found, is_crowded = relaxation.useful_arcs, True
            edges |= search.edges_of(found)
    return edges, is_whole


def _arcs_above(
    search: Search, relaxation: Relaxation, incumbent: FixedCutoff, listing: _Listing
) -> Ints | None:
    """The arcs of the routes above the cutoff, unless those routes are too many to follow."""
    settings = next(search.rounds(relaxation, incumbent.margin))
    round_ = Round(search.trip, relaxation, settings, search.trip.options.frontier_crowded_labels)
    # Only the best for this deadline is listed now, so that a search cut short has it.
    if round_.advance(incumbent.cutoff, incumbent.cutoff):
        if not listing.covers((best := search.trip.evaluate(round_.path)).time.cdf):
            listing.add(best)
        while round_.advance(incumbent.cutoff, incumbent.cutoff):
            pass
    round_.finish(search.counters)
    return round_.arcs_above(incumbent.cutoff) if round_.status == DONE else None


def _list_all(search: Search, listing: _Listing, tolerance: float) -> bool:
    # One step more than every listed route needs, since an arrival at the horizon itself has no utility.
    horizon = max(route.time.quantile(1 - tolerance / 4) for route in listing.routes) + 1
    ruled_out, relaxation = search.bound(linear_utility(horizon), FixedCutoff(0.0, tolerance * horizon))
    if not relaxation:
        return ruled_out < horizon
    for settings in search.rounds(relaxation, tolerance * horizon):
        if settings.group_cost and not search.max_states:
            continue
        is_covered, spent = True, settings.allowance / horizon
        round_ = Round(search.trip, relaxation, settings._replace(group_cost=0.0, queue_slack=0.0))
        while round_.advance(settings.allowance, settings.allowance):
            # A label stands for those that it dominated too, so its upper CDF is what must be covered.
            if not listing.covers(upper := round_.upper_cdf[:horizon], spent):
                candidate = search.trip.evaluate(round_.path)
                if not (settings.is_simple and listing.covers(candidate.time.cdf)):
                    listing.add(candidate)
                is_covered &= settings.is_simple or listing.covers(upper, spent)
        round_.finish(search.counters)
        if round_.status == DONE and is_covered:
            return True
    return False
