"""What a question is answered with, and the reading of the fields that all queries share."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError, NoRouteError
from planner.graph.places import Place
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.routing.locating import Locator
from planner.routing.query import Dwelling, Journey, ScenarioFields
from planner.search.branch_and_bound import Search
from planner.search.objectives.objective import Objective
from planner.search.options import SearchOptions
from planner.search.trip import LegEnds, Trip
from planner.traffic.clock import TimeGrid
from planner.traffic.metric import Metric
from planner.traffic.scenario import Scenario, Spans, Stop
from planner.traffic.workspace import Workspace


@dataclass(frozen=True)
class QueryContext:
    metric: Metric
    workspace: Workspace
    options: SearchOptions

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
        read_stops = [self._stop(stop, f"{field}[{number}]") for number, stop in enumerate(stops)]
        grid = TimeGrid(start, model.step_s, model.zone)
        return Scenario(self.metric, grid, self._probabilities(fields), read_stops, self._closures(fields))

    def trip(self, scenario: Scenario, places: Sequence[Place], locator: Locator, timer: Floats) -> Trip:
        legs = [LegEnds(self.metric, *ends) for ends in pairwise(places)]
        return Trip(scenario, legs, locator.surcharges, self.workspace, timer, self.options)

    def start_search(
        self,
        journey: Journey,
        scenario: Scenario,
        timer: Floats,
        objective: Objective,
        max_states: int | None = None,
    ) -> tuple[Sequence[Place], Search]:
        """Place a journey's ends and stops so that some route joins them."""
        locator, confidence = (
            Locator(self.metric.topology, journey),
            objective.guiding_confidence(self.options),
        )
        stops = {f"via[{number}]": visit.at for number, visit in enumerate(journey.visits)}
        for places in locator.placings(
            {"origin": journey.origin, **stops, "destination": journey.destination}
        ):
            if search := Search.start(self.trip(scenario, places, locator, timer), confidence, max_states):
                return places, search
        barriers = "avoid_edges, " if journey.avoid_edges else ""
        raise NoRouteError(
            f"no route leads from the origin{' by way of the stops' if stops else ''} to the destination; "
            f"check {barriers}one-way roads, turn restrictions and gaps in the network"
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

    def _stop(self, stop: Dwelling, field: str) -> Stop:
        earliest = stop.earliest and self.instant(stop.earliest, f"{field}.earliest")
        latest = stop.latest and self.instant(stop.latest, f"{field}.latest")
        if earliest and latest and latest < earliest:
            raise InvalidInputError(f"{field}: latest is before earliest")
        return Stop(stop.dwell_s, earliest, latest)

    def _closures(self, fields: ScenarioFields) -> dict[int, Spans]:
        closures = defaultdict(list)
        for number, closure in enumerate(fields.closures):
            field = f"closures[{number}]"
            if closure.edge not in self.network.edges.numbers:
                raise InvalidInputError(f"{field}: the network has no edge {closure.edge!r}")
            start, end = (
                self.instant(closure.start, f"{field}.start"),
                self.instant(closure.end, f"{field}.end"),
            )
            if end < start:
                raise InvalidInputError(f"{field}: end is before start")
            closures[self.network.edges.numbers[closure.edge]].append((start, end))
        return dict(closures)


def check_deadline(grid: TimeGrid, arrive_by: datetime | None) -> None:
    if arrive_by and arrive_by < grid.start:
        raise InvalidInputError(f"arrive_by: it is before the departure, {grid.local_time().isoformat()}")
