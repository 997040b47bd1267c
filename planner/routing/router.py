"""The entry to routing: ask questions of one network, from any number of threads."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from planner.fields import parse
from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.routing.consistency import Consistency, check_consistency
from planner.routing.departures import answer_departures
from planner.routing.engine import Engine
from planner.routing.evaluation import answer_evaluation
from planner.routing.matrix import answer_matrix
from planner.routing.planning import answer_route
from planner.routing.policy import answer_policy
from planner.routing.query import (
    DeparturesQuery,
    EvaluateQuery,
    MatrixQuery,
    PolicyQuery,
    ReachQuery,
    RouteQuery,
)
from planner.routing.reach import answer_reach
from planner.routing.results import (
    DeparturesReply,
    EvaluatedRoute,
    MatrixReply,
    PolicyReply,
    ReachReply,
    RouteReply,
)

Fields = Mapping[str, Any]


class Router:
    """Answers queries on a network. A query is a model from `planner.routing.query`, or its fields.

    An end that is not on the network raises `UnknownNodeError` or `OffNetworkError`, and ends that no
    route joins raise `NoRouteError`. A search that runs out of time still answers, as `stopped`.
    """

    def __init__(self, network: Network) -> None:
        self.network, self._engine = network, Engine(network)
        self.model = self._engine.model

    @property
    def regimes(self) -> dict[str, float]:
        """Each regime's probability. A network with independent edges has a single regime."""
        probabilities = self.model.regime_probabilities.round(12).tolist()
        return dict(zip(self.model.regime_names, probabilities, strict=True))

    def consistency(self) -> Consistency:
        with self._engine.workspace() as workspace:
            return check_consistency(self.network, self.model, workspace)

    def route(self, query: RouteQuery | Fields) -> RouteReply:
        """The best route for the query's objective, with a certificate."""
        _load_search()
        return answer_route(self._engine, parse(RouteQuery, query))

    def evaluate(self, query: EvaluateQuery | Fields) -> EvaluatedRoute:
        """The exact figures of a given route or tour and, with `max_states`, bounds on its CDF."""
        return answer_evaluation(self._engine, parse(EvaluateQuery, query))

    def departures(self, query: DeparturesQuery | Fields) -> DeparturesReply:
        """The best route's chance and quantiles for each of a span of departures."""
        _load_search()
        return answer_departures(self._engine, parse(DeparturesQuery, query))

    def matrix(self, query: MatrixQuery | Fields) -> MatrixReply:
        """The least mean or quantile from each origin to each destination."""
        _load_matrix()
        return answer_matrix(self._engine, parse(MatrixQuery, query))

    def reach(self, query: ReachQuery | Fields) -> ReachReply:
        """The edges and areas that are reached within each budget, with a given confidence."""
        return answer_reach(self._engine, parse(ReachQuery, query))

    def policy(self, query: PolicyQuery | Fields) -> PolicyReply:
        """The next edge by node and clock time, and how much that gains over the best fixed route."""
        _load_policy()
        return answer_policy(self._engine, parse(PolicyQuery, query))


# Each of these compiles some kernels, or loads them from the cache, so that no time limit pays for that.
_TINY_TRIP = {
    "origin": {"lon": 0.001, "lat": 0},
    "destination": "b",
    "depart_at": "2027-01-01T00:00",
    "time_limit_s": 600,
}


@cache
def load_kernels() -> None:
    """All of them. A query loads only those that it needs."""
    _load_policy()
    _load_matrix()
    _tiny_router().consistency()


@cache
def _load_search() -> None:
    """A tour in changing traffic uses every kernel that a route can."""
    tour = _TINY_TRIP | {"confidence": 0.95, "via": [{"at": "b"}]}
    answer_route(_tiny_router()._engine, parse(RouteQuery, tour))


@cache
def _load_policy() -> None:
    _load_search()
    answer_policy(
        _tiny_router()._engine, parse(PolicyQuery, _TINY_TRIP | {"arrive_by": "2027-01-01T00:00:40"})
    )


@cache
def _load_matrix() -> None:
    _load_search()
    query = {"origins": ["a"], "destinations": ["b"], "prove": False}
    answer_matrix(_tiny_router()._engine, parse(MatrixQuery, query))


def _tiny_router() -> Router:
    steady = {"kind": "constant", "seconds": 60}
    risky = {"kind": "pmf", "seconds": [30, 200], "probabilities": [0.9, 0.1]}
    nodes = [{"id": "a", "lon": 0, "lat": 0}, {"id": "b", "lon": 0.01, "lat": 0}]
    periods = [{"start": "00:00", "distribution": risky}, {"start": "00:00:30", "distribution": steady}]
    edges = [{"from": "a", "to": "b"} | times for times in ({"distribution": steady}, {"periods": periods})]
    return Router(read_definition({"nodes": nodes, "edges": edges}))
