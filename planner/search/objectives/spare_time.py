"""Leave out of a search the last legs of a trip, if they have time to spare.

Every route is in time for such legs, so their corridors would be the whole map. No route's chance is above
that of meeting the windows before them, which is what is then searched for.
"""

from dataclasses import dataclass, replace

from planner.errors import TooLargeError
from planner.graph.paths import Path
from planner.kernels.search.utility import on_time_utility
from planner.search.branch_and_bound import Incumbent, Search
from planner.search.initial_solution import find_initial_solution
from planner.search.trip import LegEnds, Trip
from planner.traffic.evaluation import Candidate


def run_on_time(search: Search, deadline: int, incumbent: Incumbent) -> float:
    """As `Search.run` for the chance of meeting every window and the deadline."""
    last = _last_window_that_matters(search, deadline, incumbent.margin * search.trip.options.shares.horizons)
    if last is None:
        return search.run(on_time_utility(deadline), incumbent)
    trip, scenario = search.trip, search.trip.scenario
    origin, stop_place = trip.legs[last].places
    shorter = replace(scenario, stops=scenario.stops[:last])
    legs = [*trip.legs[:last], LegEnds(shorter, origin, replace(stop_place, keeps_direction=False))]
    initial = replace(search.initial, path=Path(search.initial.path.legs[: last + 1]))
    completing = _Completing(trip, incumbent, scenario.stops[last].closes(scenario.grid))
    to_the_window = replace(search, trip=replace(trip, scenario=shorter, legs=legs), initial=initial)
    return max(to_the_window.run(on_time_utility(completing.closes), completing), completing.best_chance)


def _last_window_that_matters(search: Search, deadline: int, negligible: float) -> int | None:
    """The first stop after whose window the initial solution loses next to nothing, if there is one."""
    trip, scenario = search.trip, search.trip.scenario
    if not any(stop.latest for stop in scenario.stops):
        return None
    try:
        route = trip.evaluate(search.initial.path)
    except TooLargeError:
        return None
    for number, (stop, chance) in enumerate(zip(scenario.stops, route.punctual_so_far, strict=True)):
        if (
            stop.latest
            and 0 <= stop.closes(scenario.grid) <= deadline
            and chance - route.chance(deadline) <= negligible
        ):
            return number
    return None


@dataclass
class _Completing:
    """An incumbent for a trip's first legs, which adds good last legs to each route and passes it on."""

    trip: Trip
    incumbent: Incumbent
    closes: int
    best_chance: float = 0.0
    best: None = None

    @property
    def cutoff(self) -> float:
        return self.incumbent.cutoff

    @property
    def margin(self) -> float:
        return self.incumbent.margin

    def offer(self, candidate: Candidate) -> None:
        self.best_chance = max(self.best_chance, candidate.chance(self.closes))
        trip, driven = self.trip, candidate.path.legs
        stop_place, next_place = trip.legs[len(driven)].places
        if stop_place.keeps_direction:
            arrived_on = trip.metric.graph.edge[driven[-1].arcs[-1:]]
            on_edges = tuple(point for point in stop_place.on_edges if point.edge in arrived_on)
            stop_place = replace(stop_place, on_edges=on_edges, keeps_direction=False)
            if not on_edges:
                return
        scenario = trip.scenario.leaving_at(trip.scenario.grid.instant(self.closes))
        scenario = replace(scenario, stops=scenario.stops[len(driven) :])
        legs = [LegEnds(scenario, stop_place, next_place), *trip.legs[len(driven) + 1 :]]
        if rest := find_initial_solution(
            replace(trip, scenario=scenario, legs=legs), trip.options.usual_chance
        ):
            self.incumbent.offer(trip.evaluate(Path(driven + rest.path.legs)))
