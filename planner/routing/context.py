"""What a question is answered with, and the reading of the fields that all queries share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from math import inf

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, NoRouteError
from planner.graph.places import Place
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.routing.locating import Locator
from planner.routing.query import Dwelling, Journey, ScenarioFields
from planner.search.branch_and_bound import Search
from planner.search.initial_solution import find_initial_solution
from planner.search.objectives.objective import Objective
from planner.search.options import SearchOptions
from planner.search.trip import LegEnds, Trip
from planner.traffic.clock import EPOCH, TimeGrid
from planner.traffic.closures import NO_CLOSED_EDGES, ClosedEdges, ClosurePlan
from planner.traffic.incidents import NO_INCIDENTS, Incidents
from planner.traffic.metric import Metric
from planner.traffic.pool import WorkspacePool
from planner.traffic.scenario import LASTING_S, Scenario
from planner.traffic.services import service_masses
from planner.traffic.stops import Stop
from planner.traffic.workspace import Workspace

_USUAL_WAIT_S = 1800  # for a timed rule of the map
_MOST_NAMED = 3


@dataclass(frozen=True)
class QueryContext:
    metric: Metric
    workspace: Workspace
    options: SearchOptions
    incidents: Incidents = NO_INCIDENTS
    weekly: Metric | None = None  # the same vehicle's without today's traffic, if that is used
    workspaces: WorkspacePool | None = None  # for other threads

    @property
    def network(self) -> Network:
        return self.metric.topology.network

    def instant(self, given: datetime | None, field: str) -> datetime:
        """In UTC; now if none is given."""
        return to_utc(given or datetime.now(UTC).replace(microsecond=0), self.metric.model.zone, field)

    def scenario(
        self, start: datetime, fields: ScenarioFields, stops: Sequence[Dwelling] = (), field: str = "via"
    ) -> Scenario:
        model = self.metric.model
        grid, probabilities = TimeGrid(start, model.step_s, model.zone), self._probabilities(fields)
        closed = self._closures(fields)
        if self.incidents.all:
            closed = closed.joined(self.incidents.closed)
        scenario = Scenario(self.metric, grid, probabilities, ClosurePlan(self.metric, closed))
        read_stops = [self._stop(stop, f"{field}[{number}]", scenario) for number, stop in enumerate(stops)]
        return replace(scenario, stops=read_stops) if stops else scenario

    def trip(self, scenario: Scenario, places: Sequence[Place], locator: Locator, timer: Floats) -> Trip:
        scenario = with_restarts(scenario, places)
        legs = [LegEnds(scenario, *ends) for ends in pairwise(places)]
        return Trip(scenario, legs, locator.surcharges, self.workspace, timer, self.options)

    def keeps_direction(self, turn_at_stops: bool | None) -> bool:
        return not (self.network.settings.turns_at_stops if turn_at_stops is None else turn_at_stops)

    def longest_waits(self, scenario: Scenario) -> Iterator[float]:
        """In steps, to be tried in turn. A point moves a little rather than wait longer."""
        if self.metric.access.schedules:
            yield _USUAL_WAIT_S / scenario.grid.step_s
        if len(scenario.lasting_closures.edges):
            yield LASTING_S / scenario.grid.step_s
        yield inf

    def start_search(
        self,
        journey: Journey,
        scenario: Scenario,
        timer: Floats,
        objective: Objective,
        max_states: int | None = None,
    ) -> tuple[Sequence[Place], Search]:
        """Place a journey's ends and stops so that some route joins them."""
        locator = Locator(self.metric.access, journey, scenario)
        confidence = objective.guiding_confidence(self.options)
        for longest_wait in self.longest_waits(scenario):
            for places in locator.placings(journey.ends, self.keeps_direction(journey.turn_at_stops)):
                trip = self.trip(scenario, places, locator, timer)
                if search := Search.start(trip, confidence, max_states, longest_wait):
                    return places, search
        if closed := _closed_in_the_way(trip):
            raise NoRouteError(
                f"every route from the origin to the destination meets a long closure: {closed}"
            )
        given = [
            name
            for name in ("vehicle", "avoid", "avoid_edges", "closures")
            if name in journey.model_fields_set
        ]
        by_way_of = " by way of the stops" if journey.via else ""
        raise NoRouteError(
            f"no route leads from the origin{by_way_of} to the destination; "
            f"check {', '.join([*given, 'one-way roads'])}, turn restrictions and gaps in the network"
        )

    def _probabilities(self, fields: ScenarioFields) -> Floats:
        given, names = fields.regime_probabilities, self.metric.model.regime_names
        if given is None:
            return self.metric.model.regime_probabilities
        if unknown := sorted(given.keys() - names):
            raise InvalidInputError(
                f"regime_probabilities: no regime is called {unknown[0]!r:.80}; choose from {names}"
            )
        return np.array([given.get(name, 0.0) for name in names]) / sum(given.values())

    def _stop(self, stop: Dwelling, field: str, scenario: Scenario) -> Stop:
        earliest = stop.earliest and self.instant(stop.earliest, f"{field}.earliest")
        latest = stop.latest and self.instant(stop.latest, f"{field}.latest")
        if earliest and latest and latest < earliest:
            raise InvalidInputError(f"{field}: latest is before earliest")
        try:
            service = service_masses(stop.service, scenario.traffic(self.workspace)) if stop.service else None
        except ValueError as fault:
            raise InvalidInputError(f"{field}.service: {fault}") from None
        return Stop(stop.dwell_s, earliest, latest, service)

    def _closures(self, fields: ScenarioFields) -> ClosedEdges:
        if not fields.closures:
            return NO_CLOSED_EDGES
        rows, zone, numbers = [], self.metric.model.zone, self.network.edges.numbers
        for number, closure in enumerate(fields.closures):
            field = f"closures[{number}]"
            if (edge := numbers.get(closure.edge)) is None:
                raise InvalidInputError(f"{field}: the network has no edge {closure.edge!r}")
            start = to_utc(closure.start, zone, field + ".start")
            end = to_utc(closure.end, zone, field + ".end")
            if end < start:
                raise InvalidInputError(f"{field}: end is before start")
            rows.append((edge, start, end))
        return ClosedEdges.of(rows)


def _closed_in_the_way(trip: Trip) -> str | None:
    """Name the lasting closures on the route that would meet the fewest, if some route meets any."""
    scenario, lasting, graph = trip.scenario, trip.scenario.lasting_closures, trip.metric.graph
    if not len(lasting.edges):
        return None
    reopened = replace(scenario, closures=ClosurePlan(trip.metric, NO_CLOSED_EDGES))
    surcharges = graph.surcharged(trip.surcharges, lasting.edges.astype(np.int32), float(MAX_TRIP_STEPS))
    if not (found := find_initial_solution(replace(trip, scenario=reopened, surcharges=surcharges), None)):
        return None
    rows = np.flatnonzero(np.isin(lasting.edges, graph.edge[found.path.arcs]))[:_MOST_NAMED]
    ids, grid = trip.metric.topology.network.edges.ids, scenario.grid

    def shown(microseconds: int) -> str:
        return f"{(EPOCH + timedelta(microseconds=microseconds)).astimezone(grid.zone):%Y-%m-%d %H:%M}"

    return "; ".join(
        f"the edge {ids[edge]!r} is closed from {shown(start)} until {shown(end)}"
        for edge, (start, end) in zip(lasting.edges[rows], lasting.spans_us[rows].tolist(), strict=True)
    )


def with_restarts(scenario: Scenario, places: Sequence[Place]) -> Scenario:
    """A leg from a junction's approach has no first arc to bear its delay, so its stop does."""
    delay_s = scenario.metric.topology.network.settings.leg_delay_s
    if not (delay_s and scenario.stops):
        return scenario
    stops = [
        replace(stop, restart_s=delay_s) if any(point.share == 1 for point in place.on_edges) else stop
        for stop, place in zip(scenario.stops, places[1:-1], strict=True)
    ]
    return replace(scenario, stops=stops)


def check_deadline(grid: TimeGrid, arrive_by: datetime | None) -> None:
    if arrive_by and arrive_by < grid.start:
        raise InvalidInputError(f"arrive_by: it is before the departure, {grid.local_time().isoformat()}")
