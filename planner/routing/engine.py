"""A network prepared for searching, and the reading of the fields that all queries share."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise

import numpy as np

from planner.arrays import Flags, Floats
from planner.errors import InvalidInputError, NoRouteError
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.routing.departure import Departure, Stop
from planner.routing.ends import Locator
from planner.routing.graph import SearchGraph
from planner.routing.landmarks import Landmarks
from planner.routing.lending import Lender
from planner.routing.model import build_model
from planner.routing.places import Place, stage_between
from planner.routing.query import Dwelling, Journey, World
from planner.routing.results import SearchCounters
from planner.routing.scouting import scout
from planner.routing.search import Search
from planner.routing.trip import Trip, surcharges_for
from planner.routing.workspace import Workspace


class Engine:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.model = build_model(network)
        self.graph = SearchGraph(network, self.model.edge_profile)
        self.locator = Locator(network, self.graph)
        self._landmarks = Landmarks(self.graph, self.model)
        self.workspace = Lender(partial(Workspace, self.model, self.graph)).lend

    def instant(self, given: datetime | None, field: str) -> datetime:
        """In UTC; now if none is given."""
        return to_utc(given or datetime.now(UTC).replace(microsecond=0), self.model.zone, field)

    def departure(
        self,
        workspace: Workspace,
        start: datetime,
        world: World,
        stops: Sequence[Dwelling] = (),
        field: str = "via",
    ) -> Departure:
        pauses = [self._stop(stop, f"{field}[{number}]") for number, stop in enumerate(stops)]
        return Departure(
            self.model, workspace, start, self._probabilities(world), pauses, self._closures(world)
        )

    def deadline(self, departure: Departure, arrive_by: datetime | None) -> int | None:
        """The whole steps from a departure to `arrive_by`."""
        if arrive_by is None:
            return None
        deadline = departure.step_by(self.instant(arrive_by, "arrive_by"))
        if deadline < 0:
            raise InvalidInputError(
                f"arrive_by: it is before the departure, {departure.local_time().isoformat()}"
            )
        return deadline

    def begin(
        self,
        journey: Journey,
        departure: Departure,
        timer: Floats,
        confidence: float | None,
        max_states: int | None = None,
    ) -> tuple[Sequence[Place], Search]:
        """Place a journey's ends and stops so that some route joins them, and scout it."""
        avoided = self.locator.avoided(journey.avoid_edges)
        stops = {f"via[{number}]": visit.at for number, visit in enumerate(journey.visits)}
        ends = {"origin": journey.origin, **stops, "destination": journey.destination}
        for places in self.locator.placings(ends, journey.snap_radius_m, avoided):
            if search := self.search_between(places, departure, avoided, timer, confidence, max_states):
                return places, search
        barriers = "avoid_edges, " if journey.avoid_edges else ""
        raise NoRouteError(
            f"no route leads from the origin{' by way of the stops' if stops else ''} to the destination; "
            f"check {barriers}one-way roads, turn restrictions and gaps in the network"
        )

    def search_between(
        self,
        places: Sequence[Place],
        departure: Departure,
        avoided: Flags,
        timer: Floats,
        confidence: float | None,
        max_states: int | None = None,
    ) -> Search | None:
        stages = [stage_between(self.graph, self.model, *ends) for ends in pairwise(places)]
        trip = Trip(
            departure, self.graph, self._landmarks, stages, surcharges_for(avoided), timer, confidence
        )
        scouting = scout(trip)
        return Search(trip, scouting, max_states, SearchCounters()) if scouting else None

    def _probabilities(self, world: World) -> Floats:
        given, names = world.regime_probabilities, self.model.regime_names
        if given is None:
            return self.model.regime_probabilities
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

    def _closures(self, world: World) -> dict[int, list[tuple[datetime, datetime]]]:
        closures = defaultdict(list)
        for number, closure in enumerate(world.closures):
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
