"""The entry to routing: ask questions of one network, from any number of threads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from math import copysign
from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.clock import to_utc
from planner.distribution import GridTime
from planner.errors import InvalidInputError, NoRouteError
from planner.fields import parse
from planner.kernels.timer import start_timer
from planner.network import Network
from planner.readers.definition import read_definition
from planner.routing import objectives
from planner.routing.bounds import cdf_bounds
from planner.routing.consistency import Consistency, check_consistency
from planner.routing.describe import caveats, describe_route, describe_snap
from planner.routing.ends import Locator
from planner.routing.graph import SearchGraph
from planner.routing.model import build_model
from planner.routing.narrowing import scout
from planner.routing.objectives import Outcome
from planner.routing.places import EMPTY_PATH, Place, are_same, link_ends
from planner.routing.query import Conditions, EvaluateQuery, RouteQuery
from planner.routing.results import Certificate, EvaluatedRoute, RouteReply, SearchCounters
from planner.routing.search import Search
from planner.routing.trip import EXACTLY, Candidate, Departure, Trip
from planner.routing.workspace import Workspace

DEFAULT_CONFIDENCE = 0.95
DEFAULT_PROBABILITY_TOLERANCE = 0.001
# Keeps a closed gap within the tolerance after rounding.
_TOLERANCE_USED = 1 - 1e-6
_ROUNDING = 1e-9


class Router:
    """Answers queries on a network. A query is a model from `planner.routing.query`, or its fields.

    >>> from planner import Router, read_definition
    >>> minute = {"kind": "constant", "seconds": 60}
    >>> router = Router(read_definition({"edges": [{"from": "a", "to": "b", "distribution": minute}]}))
    >>> router.route({"origin": "a", "destination": "b"}).routes[0].mean_s
    60.0
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.model = build_model(network)
        self.graph = SearchGraph(network, self.model.edge_profile)
        self.locator = Locator(network, self.graph)
        self._idle_workspaces: list[Workspace] = []

    @property
    def regimes(self) -> dict[str, float]:
        """Each regime's probability. A network with independent edges has a single regime."""
        probabilities = self.model.regime_probabilities.round(12).tolist()
        return dict(zip(self.model.regime_names, probabilities, strict=True))

    def consistency(self) -> Consistency:
        with self._workspace() as workspace:
            return check_consistency(self.network, self.model, workspace)

    def route(self, query: RouteQuery | Mapping[str, Any]) -> RouteReply:
        """The best route for the query's objective, with a certificate.

        Raises `UnknownNodeError` or `OffNetworkError` for an end that is not on the network, and
        `NoRouteError` if none joins them. A search that runs out of time still answers, as `stopped`.
        """
        load_kernels()
        return self._route(parse(RouteQuery, query))

    def _route(self, query: RouteQuery) -> RouteReply:
        timer, counters = start_timer(query.time_limit_s), SearchCounters()
        objective, step_s = query.chosen_objective, self.model.step_s
        confidence = query.confidence or DEFAULT_CONFIDENCE
        unit = 1 if objective == "on_time" else step_s
        default_tolerance = DEFAULT_PROBABILITY_TOLERANCE if objective == "on_time" else step_s
        tolerance = float(default_tolerance if query.tolerance is None else query.tolerance)

        with self._workspace() as workspace:
            departure, deadline = self._departure(query, workspace)
            ends, search = self._begin(query, departure, timer, counters)
            if search is None:
                value = 1 if objective == "on_time" else 0
                outcome = Outcome(Candidate(EMPTY_PATH, GridTime(np.ones(1))), value, value)
            else:
                first, margin = search.trip.candidate(search.scouting.path), tolerance / unit
                if objective == "quantile":
                    outcome = objectives.least_quantile(search, first, confidence, margin)
                elif objective == "on_time" and deadline is not None:
                    outcome = objectives.most_likely(search, first, deadline, margin * _TOLERANCE_USED)
                else:
                    outcome = objectives.least_mean(search, first, margin * _TOLERANCE_USED)

        depart_at = departure.start.astimezone(self.model.zone)
        route = describe_route(self.network, outcome.best, ends, depart_at, deadline, query.confidence)
        return RouteReply(
            objective=objective,
            routes=[route],
            certificate=_certify(outcome.value * unit, outcome.bound * unit, tolerance),
            search=counters,
            snapped_origin=describe_snap(ends[0]),
            snapped_destination=describe_snap(ends[1]),
            notes=caveats(self.network, [route]),
        )

    def evaluate(self, query: EvaluateQuery | Mapping[str, Any]) -> EvaluatedRoute:
        """The exact figures of a given route and, with `max_states`, bounds on its CDF."""
        query = parse(EvaluateQuery, query)
        path, edges = self.locator.path(query.edges), self.network.edges
        with self._workspace() as workspace:
            departure, deadline = self._departure(query, workspace)
            supports = departure.new_supports(path)
            time = departure.follow(path, EXACTLY, supports)
            bounds = None
            if query.max_states:
                bounds = cdf_bounds(departure, path, time, supports, query.max_states, query.grouping)
        ends = (Place(), Place())
        if query.edges:
            ends = (Place(int(edges.tail[path.edges[0]])), Place(int(edges.head[path.edges[-1]])))
        depart_at = departure.start.astimezone(self.model.zone)
        route = describe_route(self.network, Candidate(path, time), ends, depart_at, deadline)
        return EvaluatedRoute(**vars(route), bounds=bounds)

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            workspace = Workspace(self.model, self.graph)
        try:
            yield workspace
        finally:
            self._idle_workspaces.append(workspace)

    def _departure(self, query: Conditions, workspace: Workspace) -> tuple[Departure, int | None]:
        """The departure, and the whole steps from it to the deadline."""
        zone, deadline = self.model.zone, None
        start = to_utc(query.depart_at or datetime.now(UTC).replace(microsecond=0), zone, "depart_at")
        if query.arrive_by:
            allowed = to_utc(query.arrive_by, zone, "arrive_by") - start
            if allowed < timedelta(0):
                raise InvalidInputError(
                    f"arrive_by: it is before the departure, {start.astimezone(zone).isoformat()}"
                )
            deadline = allowed // timedelta(seconds=self.model.step_s)
        return Departure(self.model, workspace, start, self._probabilities(query)), deadline

    def _probabilities(self, query: Conditions) -> Floats:
        given, names = query.regime_probabilities, self.model.regime_names
        if given is None:
            return self.model.regime_probabilities
        if unknown := sorted(given.keys() - names):
            raise InvalidInputError(
                f"regime_probabilities: no regime is called {unknown[0]!r:.80}; choose from {names}"
            )
        return np.array([given.get(name, 0.0) for name in names]) / sum(given.values())

    def _begin(
        self, query: RouteQuery, departure: Departure, timer: Floats, counters: SearchCounters
    ) -> tuple[tuple[Place, Place], Search | None]:
        """The trip's ends and the search between them, or no search if they are one place."""
        avoided = self.locator.avoided(query.avoid_edges)
        pairs = self.locator.place_pairs(query.origin, query.destination, query.snap_radius_m, avoided)
        for ends in pairs:
            if are_same(*ends):
                return ends, None
            links = link_ends(self.network, self.graph, self.model, *ends)
            trip = Trip(departure, self.graph, links, avoided, timer)
            if scouting := scout(trip):
                return ends, Search(trip, scouting, query.max_states, counters)
        barriers = "avoid_edges, " if query.avoid_edges else ""
        raise NoRouteError(
            f"no route leads from the origin to the destination; check {barriers}one-way roads, "
            "turn restrictions and gaps in the network"
        )


@cache
def load_kernels() -> None:
    """Compile the search, or load it from the cache, so that no query's time limit pays for that."""
    steady = {"kind": "constant", "seconds": 60}
    risky = {"kind": "pmf", "seconds": [30, 200], "probabilities": [0.9, 0.1]}
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.01, "lat": 0}]
    edges = [{"from": "a", "to": "b", "distribution": times} for times in (steady, risky)]
    router = Router(read_definition({"nodes": nodes, "edges": edges}))
    query = {"origin": {"lon": 0.001, "lat": 0}, "destination": "b", "confidence": 0.95}
    router._route(parse(RouteQuery, query | {"time_limit_s": 600}))


def _certify(value: float, bound: float, tolerance: float) -> Certificate:
    is_proven = abs(value - bound) <= tolerance + _ROUNDING * max(value, 1.0)
    if is_proven and abs(value - bound) > tolerance:
        bound = value + copysign(tolerance * _TOLERANCE_USED, bound - value)
    return Certificate("proven" if is_proven else "stopped", value, bound, tolerance)
