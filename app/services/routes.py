"""Answer queries that may bring evidence, for the API, batch jobs and the command line alike."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from pydantic import InstanceOf

from app.schemas.routes import (
    DeparturesRequest,
    EvaluateRequest,
    MatrixRequest,
    PolicyRequest,
    ReachRequest,
    RegimeEvidence,
    RouteRequest,
)
from app.services.models import ModelService
from planner import Router
from planner.errors import InvalidInputError
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.forecast import Forecast, from_evidence, from_readings
from planner.inference.models import Model
from planner.inference.routing import (
    Reply,
    answer_on,
    as_regimes,
    departures_on,
    has_derived_regimes,
    route_on,
)
from planner.network.zones import to_utc
from planner.routing.results import DeparturesReply, RouteReply


class ResolvedRequest(RouteRequest):
    """Carries what the model made of the evidence, and so can be answered without a database."""

    forecast: InstanceOf[Forecast]


def resolve_evidence(
    models: ModelService, router: Router, request: RouteRequest, now: datetime | None = None
) -> RouteRequest:
    """`now` is when the request was made, which is the default time of its last reading."""
    if not (given := request.regimes_from):
        return request
    forecast = _regimes(models, router, given, request.latest_departure(router.model.zone), now)
    fields: dict[str, Any] = dict(request) | {"regimes_from": None, "forecast": forecast}
    return ResolvedRequest.model_construct(request.model_fields_set, **fields)


def answer_route(models: ModelService | None, router: Router, request: RouteRequest) -> RouteReply:
    """Only a request whose evidence is not yet resolved needs the models."""
    if request.regimes_from:
        assert models, "the evidence must be resolved where there is a database"
        request = resolve_evidence(models, router, request)
    if isinstance(request, ResolvedRequest):
        return route_on(router, request, request.forecast)
    return router.route(request)


def answer_departures(models: ModelService, router: Router, request: DeparturesRequest) -> DeparturesReply:
    if not request.regimes_from:
        return router.departures(request)
    until = to_utc(request.depart_until, router.model.zone, "depart_until")
    return departures_on(router, request, _regimes(models, router, request.regimes_from, until))


def answer_query(
    models: ModelService,
    router: Router,
    ask: Callable[[Any], Reply],
    request: EvaluateRequest | MatrixRequest | PolicyRequest | ReachRequest,
) -> Reply:
    """`ask` is the router's method for a question that has one departure."""
    query = request.with_route() if isinstance(request, EvaluateRequest) else request
    if not request.regimes_from:
        return ask(query)
    departure = to_utc(query.depart_at or datetime.now(UTC), router.model.zone, "depart_at")
    return answer_on(ask, query, _regimes(models, router, request.regimes_from, departure), departure)


def _regimes(
    models: ModelService, router: Router, given: RegimeEvidence, until: datetime, now: datetime | None = None
) -> Forecast:
    model = models.model(given.model)
    try:
        forecast = _forecast(model, given, router, now or datetime.now(UTC), until)
        return as_regimes(router, forecast, model, given.variable, given.fastest_first)
    except InvalidInputError as error:
        raise InvalidInputError(f"regimes_from: {error}") from None


def _forecast(
    model: Model, given: RegimeEvidence, router: Router, now: datetime, until: datetime
) -> Forecast:
    if not isinstance(model, Fhhmm):
        if given.readings or given.read_at:
            raise InvalidInputError("readings and read_at are for an FHHMM; give this model evidence")
        return from_evidence(model, given.variable, given.evidence)
    *earlier, last = given.readings or [{}]
    if clashes := [name for name, state in given.evidence.items() if last.get(name) not in (None, state)]:
        raise InvalidInputError(f"evidence: the last reading gives {clashes[0]!r:.80} another state")
    read_at = to_utc(given.read_at or now, router.model.zone, "read_at")
    model = model.settled if has_derived_regimes(router) else model
    return from_readings(model, given.variable, [*earlier, {**last, **given.evidence}], read_at, until)
