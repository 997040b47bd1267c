"""What a route query asks for: its objective, and the times that go with that."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

from planner.routing.context import QueryContext
from planner.routing.query import DEFAULT_CONFIDENCE, ObjectiveName, RouteQuery
from planner.search.branch_and_bound import Search
from planner.search.objectives.cvar import Cvar
from planner.search.objectives.frontier import Frontier
from planner.search.objectives.leave_by import LeaveBy
from planner.search.objectives.mean import Mean
from planner.search.objectives.objective import Objective, Solution
from planner.search.objectives.on_time import OnTime
from planner.search.objectives.quantile import Quantile

_NEARLY_SURE = 1 - 1e-6


class _LeaveByLastWindow(LeaveBy):
    """Advice whose deadline is only nominal. Its certificate counts back from the last window's close."""

    def __init__(self, deadline: datetime, confidence: float, last_due: datetime, step_s: int) -> None:
        super().__init__(deadline, confidence)
        self._spare_s, self._step_s = (deadline - last_due).total_seconds(), step_s

    def default_tolerance(self, value: float) -> float:
        return super().default_tolerance(value - self._spare_s / self._step_s)

    def solve(
        self, search: Search, tolerance: float | None = None, max_routes: int | None = None
    ) -> Solution:
        routes, certificate = super().solve(search, tolerance, max_routes)
        value, bound = (
            max((each or 0.0) - self._spare_s, 0.0) for each in (certificate.value, certificate.bound)
        )
        return Solution(routes, replace(certificate, value=value, bound=bound))


@dataclass(frozen=True)
class Goal:
    name: ObjectiveName
    confidence: float
    start: datetime  # the departure or, where that is to be advised, a guess at it
    arrive_by: datetime | None
    last_due: datetime | None  # `arrive_by` or, without it, when the last window closes
    step_s: int

    @classmethod
    def read(cls, context: QueryContext, query: RouteQuery) -> Self:
        name, arrive_by = (
            query.chosen_objective,
            query.arrive_by and context.instant(query.arrive_by, "arrive_by"),
        )
        closings, last_due = (
            query.closings(context.metric.model.zone),
            query.last_due(context.metric.model.zone),
        )
        if name == "leave_by" and last_due:
            dwell = timedelta(seconds=sum(visit.dwell_s for visit in query.visits))
            start = min([last_due - dwell, *closings]) - timedelta(seconds=context.options.usual_duration_s)
        else:
            start = context.instant(query.depart_at, "depart_at")
        return cls(
            name,
            query.confidence or DEFAULT_CONFIDENCE,
            start,
            arrive_by,
            last_due,
            context.metric.model.step_s,
        )

    def objective(self, deadline: datetime | None) -> Objective:
        match self.name:
            case "leave_by" if deadline and self.last_due and not self.arrive_by:
                return _LeaveByLastWindow(deadline, self.confidence, self.last_due, self.step_s)
            case "leave_by" if deadline:
                return LeaveBy(deadline, self.confidence)
            case "on_time" if deadline:
                return OnTime(deadline)
            case "quantile":
                return Quantile(self.confidence)
            case "cvar":
                return Cvar(self.confidence)
            case "frontier":
                return Frontier()
        return Mean()

    def deadline(self, search: Search) -> datetime | None:
        """`arrive_by` or, for an objective that needs one, a time that no punctual vehicle would miss.

        That is a whole number of steps after the last window closes, so advice is counted back from there.
        """
        if self.arrive_by or not self.last_due or self.name not in ("leave_by", "on_time"):
            return self.arrive_by
        stops, first = search.trip.scenario.stops, search.trip.evaluate(search.initial.path)
        last = max(number for number, stop in enumerate(stops) if stop.latest)
        rest = first.time.quantile(_NEARLY_SURE) - first.stop_times[last].quantile(0.5)
        return self.last_due + timedelta(seconds=2 * rest * self.step_s)
