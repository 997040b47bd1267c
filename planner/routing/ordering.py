"""Choose the order of a round's stops: the likeliest to meet every window, and then the quickest.

`planner.rounds` proposes orders by estimates. Here each gets a route, which is evaluated exactly.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

from planner.arrays import Floats, Ints
from planner.cancel import start_timer, stop_if_cancelled
from planner.errors import NoRouteError, TooLargeError
from planner.kernels.runtime.timer import is_over
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.rounds.day import FreeEnd, tabulate_day
from planner.rounds.legs import Legs
from planner.rounds.proposals import Proposals
from planner.routing.context import QueryContext
from planner.routing.goals import Goal
from planner.routing.locating import Locator
from planner.routing.query import RouteQuery
from planner.search.branch_and_bound import Search
from planner.search.objectives.leave_by import LeaveBy
from planner.traffic.evaluation import Candidate
from planner.traffic.scenario import Scenario

SAME_CHANCE = 1e-4  # chances that differ by less are equal
_SAME_MISSES = 0.01
# Shares of the time limit, by which the table of legs, proposing and judging must end in turn.
_TIME_SHARES = (0.45, 0.55, 0.7)
_JUDGED_LEGS, _LEAST_JUDGED = 600, 4  # in all, over the orders that are judged
_FINALISTS = 6
_CHOSEN = (
    "The stops were reordered. The certificate is about the route for this order, and not about the order."
)
_CUT_SHORT = "The time limit cut the ordering short; a larger time_limit_s may give a better order."


@dataclass(frozen=True)
class Ordering:
    order: Sequence[int]  # positions in `via`
    notes: list[str] = field(default_factory=list)

    @classmethod
    def given(cls, query: RouteQuery) -> Self:
        return cls(range(len(query.via)))

    def applied(self, query: RouteQuery, scenario: Scenario) -> tuple[RouteQuery, Scenario]:
        return (
            query.model_copy(update={"via": [query.via[index] for index in self.order]}),
            replace(scenario, stops=[scenario.stops[index] for index in self.order]),
        )


def answer_order(context: QueryContext, query: RouteQuery, free_end: FreeEnd | None) -> list[int]:
    goal = Goal.read(context, query)
    scenario = context.scenario(goal.start, query, query.visits)
    return list(choose_order(context, query, goal, scenario, free_end).order)


def choose_order(
    context: QueryContext, query: RouteQuery, goal: Goal, scenario: Scenario, free_end: FreeEnd | None = None
) -> Ordering:
    if len(query.via) < 2:
        return Ordering.given(query)
    tabulating, proposing, judging = (start_timer(share * query.time_limit_s) for share in _TIME_SHARES)

    # The last placing has every point on a road that the others can be reached from.
    locator = Locator(context.metric.access, query, scenario)
    *_, places = locator.placings(query.ends, context.keeps_direction(query.turn_at_stops))
    legs = Legs(scenario, places, locator.surcharges, context.workspace, context.options)
    scenario, day = tabulate_day(
        scenario, legs, goal.arrive_by, goal.name == "leave_by", free_end, tabulating
    )
    proposals, is_cut_short = Proposals(day, proposing), is_over(tabulating)
    first, is_cut_short = proposals.first(), is_cut_short or is_over(proposing)

    judge = _Judge(context, query, goal, scenario, free_end, judging)
    budget = max(_JUDGED_LEGS // len(places), _LEAST_JUDGED)
    judge.judge_all(first, max(budget // 2, 3))
    while judge.best and judge.find_better(proposals.near(judge.best.places), budget):
        pass
    is_small = context.metric.graph.vertex_count <= context.options.small_graph_vertices
    if is_small and goal.name in ("on_time", "quantile", "cvar"):
        judge.search_finalists()
    order = judge.best.places if judge.best else first[0]  # if no order has a route, the search says why
    return Ordering(_positions(order), [_CHOSEN] + [_CUT_SHORT] * (is_cut_short or is_over(judging)))


def _positions(places: Ints) -> list[int]:
    return (places[1:-1] - 1).tolist()


@dataclass(frozen=True)
class _Verdict:
    """The exact figures of one order, on one route for it."""

    places: Ints
    goal: Goal
    search: Search
    candidate: Candidate

    @cached_property
    def chance(self) -> float:
        grid, arrive_by = self.candidate.scenario.grid, self.goal.arrive_by
        return self.candidate.chance(grid.step_by(arrive_by) if arrive_by else MAX_TRIP_STEPS)

    @cached_property
    def misses(self) -> float:
        """The expected number of windows that are missed."""
        scenario = self.candidate.scenario
        made = zip(scenario.stops, self.candidate.stop_times, strict=True)
        return sum(1 - time.chance_within(stop.closes(scenario.grid)) for stop, time in made)

    @cached_property
    def duration(self) -> tuple[float, float]:
        """From the departure that would be advised, if that is free."""
        goal, time = self.goal, self.candidate.time
        if goal.name == "leave_by" and self.chance >= goal.confidence and (due := goal.deadline(self.search)):
            time = LeaveBy(due, goal.confidence).evaluate(self.search, self.candidate.path).time
        if goal.name in ("quantile", "cvar"):
            return (time.quantile if goal.name == "quantile" else time.tail_mean)(goal.confidence), time.mean
        return time.mean, time.mean


class _Judge:
    def __init__(
        self,
        context: QueryContext,
        query: RouteQuery,
        goal: Goal,
        scenario: Scenario,
        free_end: FreeEnd | None,
        timer: Floats,
    ) -> None:
        self._context, self._query, self._goal, self._scenario = context, query, goal, scenario
        self._free_end, self._timer = free_end, timer
        self._tried: set[bytes] = set()
        self._verdicts: list[_Verdict] = []
        self.best: _Verdict | None = None

    def judge_all(self, orders: list[Ints], budget: int) -> None:
        while self.find_better(orders, budget):
            pass

    def find_better(self, orders: Iterable[Ints], budget: int) -> bool:
        """Judge new orders until one is the best so far, or `budget` have been judged in all."""
        new = (places for places in orders if places.tobytes() not in self._tried)
        for places in islice(new, max(budget - len(self._tried), 0)):
            stop_if_cancelled()
            if self.best and is_over(self._timer):
                break
            self._tried.add(places.tobytes())
            with suppress(NoRouteError, TooLargeError):
                self._offer(verdict := self._verdict(places))
                if self.best is verdict:
                    return True
        return False

    def search_finalists(self) -> None:
        """Initial solutions go by mean times, so a search may find a safer route for an order that lost."""
        finalists = sorted(self._verdicts, key=lambda each: (-round(each.chance, 4), each.duration))
        for verdict in finalists[:_FINALISTS]:
            if not is_over(self._timer):
                objective = self._goal.objective(self._goal.deadline(verdict.search))
                self._offer(replace(verdict, candidate=objective.solve(verdict.search).routes[0]))

    def _offer(self, verdict: _Verdict) -> None:
        self._verdicts.append(verdict)
        likeliest = max(each.chance for each in self._verdicts)
        tied = [each for each in self._verdicts if each.chance >= likeliest - SAME_CHANCE]
        if likeliest < SAME_CHANCE:  # some window is sure to be missed, so miss the fewest
            fewest = min(each.misses for each in tied)
            tied = [each for each in tied if each.misses <= fewest + _SAME_MISSES]
        self.best = min(tied, key=lambda each: each.duration) if len(tied) > 1 else tied[0]

    def _verdict(self, places: Ints) -> _Verdict:
        journey, scenario = Ordering(_positions(places)).applied(self._query, self._scenario)
        if self._free_end:
            stop = journey.visits[0 if self._free_end == "origin" else -1]
            journey = journey.model_copy(update={self._free_end: stop.at})
        guide = self._goal.objective(self._goal.last_due)
        _, search = self._context.start_search(journey, scenario, self._timer, guide)
        return _Verdict(places, self._goal, search, search.trip.evaluate(search.initial.path))
