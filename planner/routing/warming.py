"""Compile kernels, or load them from the cache, by asking tiny questions, so that no time limit pays."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from planner.fields import parse
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.kernels.matching.viterbi import match_runs
from planner.kernels.rounds.orders import descend
from planner.kernels.search.one_to_many import follow_forest
from planner.kernels.time.evaluation import follow_path
from planner.readers.definition import read_definition
from planner.routing.compiling import compiling_beside
from planner.routing.context import QueryContext
from planner.routing.evaluate import answer_evaluation
from planner.routing.matrix import answer_matrix
from planner.routing.ordering import answer_order
from planner.routing.policy import answer_policy
from planner.routing.query import EvaluateQuery, MatrixQuery, PolicyQuery, RouteQuery, ScenarioFields
from planner.routing.route import answer_route
from planner.search.options import SearchOptions
from planner.traffic.consistency import check_consistency
from planner.traffic.metric import Metrics
from planner.traffic.model import build_model
from planner.traffic.workspace import Workspace

_STEADY = {"kind": "constant", "seconds": 60}
_TRIP = {
    "origin": {"lon": 0.001, "lat": 0},
    "destination": "b",
    "depart_at": "2027-01-01T00:00",
    "time_limit_s": 600,
}


@cache
def load_kernels() -> None:
    """All of them. A query loads only those that it needs."""
    loaders = {_load_evaluation: follow_path, _load_trees: follow_forest, _load_matcher: match_runs}
    with compiling_beside(loaders):
        _load_consistency()  # first, so that evaluation is in the cache by the time that a search needs it
        _run_searches()
    with compiling_beside({load_ordering: descend, _load_matcher: match_runs}):
        load_policy()
    load_matrix()
    load_ordering()
    _load_matcher()


@cache
def load_search() -> None:
    with compiling_beside({_load_evaluation: follow_path}):
        _run_searches()


@cache
def load_ordering() -> None:
    """With too many stops to enumerate their orders."""
    load_search()
    _ask(partial(answer_order, free_end=None), RouteQuery, _TRIP | {"via": 8 * ["b"]})


@cache
def load_policy() -> None:
    load_search()
    _ask(answer_policy, PolicyQuery, _TRIP | {"arrive_by": "2027-01-01T00:00:40"})


@cache
def load_matrix() -> None:
    load_search()
    _load_trees()


@cache
def _run_searches() -> None:
    """A tour in changing traffic, once proven and once stopped, uses every kernel that a route can."""
    stop = {"at": "b", "earliest": "2027-01-01T00:00:10", "service": _STEADY}
    tour = _TRIP | {"confidence": 0.95, "via": [stop]}
    _ask(answer_route, RouteQuery, tour)
    _ask(answer_route, RouteQuery, tour | {"time_limit_s": 0, "tolerance": 0})
    _ask(answer_route, RouteQuery, _TRIP, correlation=0.2)  # a mean blends the regimes


def _load_evaluation() -> None:
    _ask(answer_evaluation, EvaluateQuery, {"edges": ["back"]})


def _load_consistency() -> None:
    context = _tiny_context()
    check_consistency(context.network, context.metric.model, context.workspace)


def _load_trees() -> None:
    _ask(answer_matrix, MatrixQuery, {"origins": ["a"], "destinations": ["b"], "prove": False})


def _load_matcher() -> None:
    """A drive that ends at a stop."""
    # These are slow to import.
    from planner.matching.batches import match_batch
    from planner.matching.options import MatchOptions
    from planner.matching.roads import roads_of
    from planner.readers.pings.store import PING

    pings = np.zeros(5, PING)
    pings["lon"], pings["utc_s"] = (0.001, 0.004, 0.009, 0.009, 0.009), (0, 30, 60, 200, 400)
    roads = roads_of(_tiny_context().metric.topology)
    trips = match_batch(roads, pings, MatchOptions()).trips
    roads.lines(trips.edge, trips.from_share, trips.to_share, trips.first_edge)
    roads.points_at(trips.edge[trips.row], trips.share)


def _ask(
    answer: Callable[[QueryContext, Any], object],
    kind: type[ScenarioFields],
    fields: dict[str, Any],
    correlation: float = 0.0,
) -> None:
    answer(_tiny_context(correlation), parse(kind, fields))


def _tiny_context(correlation: float = 0.0) -> QueryContext:
    risky = {"kind": "pmf", "seconds": [30, 200], "probabilities": [0.9, 0.1]}
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.01, "lat": 0}]
    periods = [{"start": "00:00", "distribution": risky}, {"start": "00:00:30", "distribution": _STEADY}]
    edges = [{"from": "a", "to": "b"} | times for times in ({"distribution": _STEADY}, {"periods": periods})]
    sailing = {"kind": "arrival_cdf", "times": ["12:10"], "probabilities": [1], "timetabled": True}
    ferry = [{"start": "12:00", "distribution": sailing}, {"start": "12:05", "distribution": _STEADY}]
    back = {"id": "back", "from": "b", "to": "a", "periods": ferry}  # or there would be nothing to contract
    network = read_definition({"nodes": nodes, "edges": [*edges, back], "correlation": correlation})
    metric = Metrics(Topology(network), build_model(network)).for_vehicle(CAR)
    return QueryContext(metric, Workspace(metric.model, metric.graph), SearchOptions())
