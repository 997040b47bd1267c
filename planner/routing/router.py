"""The entry to routing: ask questions of one network, from any number of threads."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from planner.arrays import Floats, Longs, Records
from planner.fields import parse
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.interop.values import given_fields, plain
from planner.live.layer import Forecasting
from planner.live.state import LiveState
from planner.live.status import TrafficStatus, status_of
from planner.live.version import TrafficVersion
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.rounds.day import FreeEnd
from planner.routing.context import QueryContext
from planner.routing.departures import answer_departures
from planner.routing.evaluate import answer_evaluation
from planner.routing.matrix import answer_matrix
from planner.routing.named_ends import with_names_located
from planner.routing.nearest import answer_nearest
from planner.routing.ordering import answer_order
from planner.routing.policy import answer_policy
from planner.routing.query import (
    DeparturesQuery,
    EvaluateQuery,
    MatrixQuery,
    NearestQuery,
    PolicyQuery,
    ReachQuery,
    RouteQuery,
    ScenarioFields,
)
from planner.routing.reach import answer_reach
from planner.routing.results import (
    DeparturesReply,
    EvaluatedRoute,
    MatrixReply,
    NearPlace,
    PolicyReply,
    ReachReply,
    RouteReply,
)
from planner.routing.route import answer_route
from planner.routing.traffic import answer_today
from planner.routing.warming import load_matrix, load_ordering, load_policy, load_search
from planner.search.options import SearchOptions
from planner.traffic.consistency import Consistency, check_consistency
from planner.traffic.incidents import NO_INCIDENTS, EdgeIncident, Incidents
from planner.traffic.metric import Metric, Metrics
from planner.traffic.model import build_model
from planner.traffic.pool import WorkspacePool
from planner.traffic.prepared import Prepared
from planner.traffic.workspace import Workspace

if TYPE_CHECKING:
    from planner.geocoding.geocoder import Geocoder

Fields = Mapping[str, Any]
Query = TypeVar("Query", bound=ScenarioFields)
Reply = TypeVar("Reply")
_DEFAULT_OPTIONS = SearchOptions()


class Router:
    """Answers queries on a network, from any number of threads.

    A query is the fields in docs/routes.md as keywords, a mapping or a DataFrame's row, or else a model from
    `planner.routing.query`. An end that is not on the network raises `UnknownNodeError` or `OffNetworkError`,
    and ends that no route joins raise `NoRouteError`. A search that runs out of time still answers, as
    `stopped`.

    Args:
        network: The roads and their travel times, as from `read_network` or `fit`, or another router's
            `prepared()`.
        options: The search's heuristics. They change its speed, and never the truth of a certificate.
    """

    def __init__(self, network: Network | Prepared, options: SearchOptions = _DEFAULT_OPTIONS) -> None:
        prepared, self._options = network if isinstance(network, Prepared) else None, options
        self.topology = network.access.topology if isinstance(network, Prepared) else Topology(network)
        self.network, self.model = self.topology.network, build_model(self.topology.network)
        self._metrics = Metrics(self.topology, self.model, prepared)
        self._workspaces = WorkspacePool(partial(Workspace, self.model, self.topology.graph, options.memory))
        self._traffic = TrafficVersion(Forecasting(self.network, self.model), self._metrics, LiveState())
        self._geocoder = cache(partial(_build_geocoder, self._metrics))  # shared with later versions

    @property
    def regimes(self) -> dict[str, float]:
        """Each regime's probability. A network with independent edges has a single regime."""
        probabilities = self.model.regime_probabilities.round(12).tolist()
        return dict(zip(self.model.regime_names, probabilities, strict=True))

    def prepared(self) -> Prepared:
        """The network with all that was derived from it, which a file can keep."""
        with self._workspaces.borrow() as workspace:
            return self._metrics.for_vehicle(CAR).prepared(workspace)

    @property
    def geocoder(self) -> "Geocoder":
        """Its `search` finds streets, addresses and places by name."""
        return self._geocoder()

    @property
    def live(self) -> LiveState:
        """Today's traffic as this router has it."""
        return self._traffic.state

    @property
    def traffic_version(self) -> int:
        """It is 0 until the first reading or incident."""
        return self.live.version

    def updated(
        self,
        readings: Records | None = None,
        incidents: Sequence[EdgeIncident] | None = None,
        version: int | None = None,
    ) -> Self:
        """A router for the next version of today's traffic. This one keeps its own.

        Args:
            readings: New ones, as `LIVE_READING` records. Repeated and absurd ones are left out.
            incidents: All that are to hold, in place of those so far.
            version: Its number. Default: one more.
        """
        state = self.live if readings is None else self._traffic.plus(readings, self._workspaces)
        return self.with_live(
            replace(
                state,
                version=state.version + 1 if version is None else version,
                incidents=state.incidents if incidents is None else tuple(incidents),
            )
        )

    def with_live(self, state: LiveState) -> Self:
        """A router that shares all but today's traffic with this one.

        Args:
            state: The `live` of a router on the same network.
        """
        router = copy(self)
        router._traffic = self._traffic.with_state(state)
        return router

    def prepare(self) -> None:
        """Do now what the first query on this version of the traffic would."""
        if not self._traffic.is_empty:
            newest = self.traffic_status().newest_reading or datetime.now(UTC)
            self._traffic.metric(self._metrics.for_vehicle(CAR), newest.timestamp())

    def traffic_status(self) -> TrafficStatus:
        """The newest reading, and how recent promises have fared."""
        return status_of(self.live, self.model)

    def slow_roads(self, at: datetime) -> tuple[Longs, Floats]:
        """The numbers of the edges that today's traffic changes, and the factor on each one's mean time.

        Args:
            at: When they are entered. Without an offset it is local time.
        """
        return self._traffic.levels(to_utc(at, self.model.zone, "at").timestamp())

    def consistency(self) -> Consistency:
        """The edges on which entering later can mean leaving sooner, and by how much."""
        with self._workspaces.borrow() as workspace:
            return check_consistency(self.network, self.model, workspace)

    def route(self, query: RouteQuery | Fields | None = None, **fields: Any) -> RouteReply:
        """The best route for the query's objective, with a certificate.

        Args:
            query: `origin` and `destination`, each a node id, a name or `{"lon", "lat"}`, and any of
                `depart_at`, `arrive_by`, `confidence`, `objective`, `via` and the rest of `RouteQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        query = parse(RouteQuery, _merged(query, fields))
        (load_ordering if query.optimize_order else load_search)()
        return self._answer(answer_route, RouteQuery, query)

    def order(
        self, query: RouteQuery | Fields | None = None, free_end: FreeEnd | None = None, **fields: Any
    ) -> list[int]:
        """The positions in `via`, in the order that `optimize_order` would choose, without the route.

        Args:
            query: As for `route`.
            free_end: `origin` or `destination`, if the round may begin or end at any stop in place of that.
            fields: The same as keywords, which outrank those of `query`.
        """
        load_ordering()
        return self._answer(partial(answer_order, free_end=free_end), RouteQuery, _merged(query, fields))

    def evaluate(self, query: EvaluateQuery | Fields | None = None, **fields: Any) -> EvaluatedRoute:
        """The exact figures of a given route or tour and, with `max_states`, bounds on its CDF.

        Args:
            query: `edges` or a whole `route`, and any of `depart_at`, `arrive_by`, `stops` and the rest of
                `EvaluateQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        query = parse(EvaluateQuery, _merged(query, fields)).with_route()
        return self._answer(answer_evaluation, EvaluateQuery, query)

    def departures(self, query: DeparturesQuery | Fields | None = None, **fields: Any) -> DeparturesReply:
        """The best route's chance and quantiles for each of a span of departures.

        Args:
            query: `origin`, `destination`, `depart_from` and `depart_until`, and any of `every_s`,
                `arrive_by`, `confidence` and the other fields of `DeparturesQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        load_search()
        return self._answer(answer_departures, DeparturesQuery, _merged(query, fields))

    def matrix(self, query: MatrixQuery | Fields | None = None, **fields: Any) -> MatrixReply:
        """The least mean or quantile from each origin to each destination.

        Args:
            query: `origins` and `destinations`, and any of `depart_at`, `confidence`, `prove` and the
                other fields of `MatrixQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        load_matrix()
        return self._answer(answer_matrix, MatrixQuery, _merged(query, fields))

    def reach(self, query: ReachQuery | Fields | None = None, **fields: Any) -> ReachReply:
        """The edges and areas that are reached within each budget, with a given confidence.

        Args:
            query: `origin` and `budgets_s`, and any of `depart_at`, `confidence` and the other fields of
                `ReachQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        return self._answer(answer_reach, ReachQuery, _merged(query, fields))

    def policy(self, query: PolicyQuery | Fields | None = None, **fields: Any) -> PolicyReply:
        """The next edge by node and clock time, and how much that gains over the best fixed route.

        Args:
            query: `origin`, `destination` and `arrive_by`, and any of `depart_at` and the other fields of
                `PolicyQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        load_policy()
        return self._answer(answer_policy, PolicyQuery, _merged(query, fields))

    def nearest(self, query: NearestQuery | Fields | None = None, **fields: Any) -> list[NearPlace]:
        """The nearest place on each of the roads nearest to a point, which the vehicle may use.

        Args:
            query: `point`, and any of `count`, `vehicle` and the other fields of `NearestQuery`.
            fields: The same as keywords, which outrank those of `query`.
        """
        return self._answer(answer_nearest, NearestQuery, _merged(query, fields))

    def _answer(
        self, answer: Callable[[QueryContext, Query], Reply], kind: type[Query], given: Query | Fields
    ) -> Reply:
        query, notes = with_names_located(parse(kind, given), self.network.nodes, lambda: self.geocoder)
        weekly = self._metrics.for_vehicle(query.vehicle, query.avoid)
        if query.live_regimes:
            chances = self._traffic.regimes_at(query.latest_departure(self.model.zone).timestamp()).tolist()
            by_name = dict(zip(self.model.regime_names, chances, strict=True))
            query = query.model_copy(update={"regime_probabilities": by_name, "live_regimes": False})

        def under(metric: Metric, incidents: Incidents) -> Reply:
            with self._workspaces.borrow() as workspace, workspace.arena:
                context = QueryContext(metric, workspace, self._options, incidents, weekly, self._workspaces)
                return answer(context, query)

        reply = (
            answer_today(self._traffic, weekly, query, under) if query.live else under(weekly, NO_INCIDENTS)
        )
        getattr(reply, "notes", []).extend(notes)
        return reply


def _build_geocoder(metrics: Metrics) -> "Geocoder":
    from planner.geocoding.geocoder import Geocoder  # slow to import

    access = metrics.for_vehicle(CAR).access
    is_served = access.snappable & access.components.leads_in & access.components.leads_out
    return Geocoder(access.topology.network, is_served)


def _merged(query: Query | Fields | None, fields: Fields) -> Query | Fields:
    if isinstance(query, ScenarioFields):
        if not fields:
            return query
        query = {name: getattr(query, name) for name in query.model_fields_set}
    given = given_fields(query) if hasattr(query, "iloc") else plain(query)
    return (given or {}) | plain(fields) if fields or query is None else given
