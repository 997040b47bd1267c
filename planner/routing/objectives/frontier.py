"""Routes among which one is nearly the best, whatever the deadline.

A route covers another if that one's CDF is nowhere more than the tolerance above its own. Whatever the
first route does not cover beats it at some deadline, so a search for each deadline finds the few edges
that such routes use. On those edges alone, the forward search then lists all routes that are not led.
"""

from math import inf

import numpy as np

from planner.arrays import Flags, Floats, Ints
from planner.kernels.search.value_function import DONE
from planner.routing.departure import Candidate
from planner.routing.objectives.outcome import ROUNDING
from planner.routing.prospects import Prospect
from planner.routing.rounds import Round, rules_of_rounds
from planner.routing.search import FixedBar, Search, mean_goal, on_time_goal

# Over a run of deadlines, the base route's CDF rises by at most this share of the tolerance,
_RISE_SHARE = 0.4
# or by this much once its rivals are many.
_CROWDED_RISE = 0.002
_RIVAL_LABELS = 10_000
_FEW_EDGES, _MOST_BASES = 300, 4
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


def find_frontier(search: Search, first: Candidate, tolerance: float) -> tuple[list[Candidate], bool]:
    """The routes by their means, and whether it is proven that they cover all others."""
    listing = _Listing(first, tolerance)
    bases, is_proven, edge_count = list[Candidate](), True, inf
    # A route that no listed one covers is a rival of each, so while rivals are many, each narrows the edges.
    while edge_count > _FEW_EDGES and len(bases) < _MOST_BASES:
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
    edges = np.zeros(len(search.trip.departure.model.edge_profile), np.bool_)
    cdf, step, is_whole, is_crowded = base.time.cdf, 0, True, False
    while cdf[step] + tolerance + _EXCESS < 1:
        # One search, for the last of a run of deadlines and the bar of the first, serves them all.
        rise = max(_CROWDED_RISE * is_crowded, _RISE_SHARE * tolerance)
        deadline = min(int(cdf.searchsorted(cdf[step] + rise, side="right")), len(cdf) - 1) - 1
        contest = FixedBar(
            float(cdf[step]) * (1 + ROUNDING) + tolerance + _EXCESS, (1 - _RISE_SHARE) * tolerance
        )
        elsewhere, prospect = search.survey(on_time_goal(deadline), contest)
        step, is_whole = deadline + 1, is_whole and elsewhere <= contest.bar
        if prospect:
            found = None if is_crowded else _edges_above(search, prospect, contest, listing)
            if found is None:  # rivals too many to follow for one deadline are so for the next too
                found, is_crowded = prospect.corridor.arcs["edge"][prospect.utilities.is_useful], True
            edges[found[found >= 0]] = True
    return edges, is_whole


def _edges_above(search: Search, prospect: Prospect, contest: FixedBar, listing: _Listing) -> Ints | None:
    """The edges of the routes above the bar, unless those routes are too many to follow."""
    rules = next(
        rules_of_rounds(prospect, contest.margin, len(search.scouting.path.edges), search.max_states)
    )
    round_ = Round(search.trip, prospect, rules, _RIVAL_LABELS)
    # Only the best for this deadline is listed now, so that a search cut short has it.
    if round_.advance(contest.bar, contest.bar):
        if not listing.covers((best := search.trip.candidate(round_.path)).time.cdf):
            listing.add(best)
        while round_.advance(contest.bar, contest.bar):
            pass
    round_.finish(search.counters)
    return round_.edges_above(contest.bar) if round_.status == DONE else None


def _list_all(search: Search, listing: _Listing, tolerance: float) -> bool:
    # One step more than every listed route needs, since an arrival at the horizon itself is worth nothing.
    horizon = max(route.time.quantile(1 - tolerance / 4) for route in listing.routes) + 1
    elsewhere, prospect = search.survey(mean_goal(horizon), FixedBar(0.0, tolerance * horizon))
    if not prospect:
        return elsewhere < horizon
    for rules in rules_of_rounds(prospect, tolerance * horizon, 0, search.max_states):
        if rules.group_cost and not search.max_states:
            continue
        is_covered, spent = True, rules.window_allowance / horizon
        round_ = Round(search.trip, prospect, rules._replace(group_cost=0.0, leeway=0.0))
        while round_.advance(rules.window_allowance, rules.window_allowance):
            # A walk stands for the routes that it led too, so its upper CDF is what must be covered.
            if not listing.covers(upper := round_.upper_cdf[:horizon], spent):
                candidate = search.trip.candidate(round_.path)
                if not (rules.is_simple and listing.covers(candidate.time.cdf)):
                    listing.add(candidate)
                is_covered &= rules.is_simple or listing.covers(upper, spent)
        round_.finish(search.counters)
        if round_.status == DONE and is_covered:
            return True
    return False
