"""Questions about routes."""

from datetime import date as Day
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from app.api.context import App, NetworkReference, saved
from app.schemas.advice import Advice
from app.schemas.routes import (
    DeparturesRequest,
    EvaluateRequest,
    MatrixRequest,
    PolicyRequest,
    ReachRequest,
    RouteRequest,
)
from app.schemas.tables import StopList, TableLayout
from app.services.routes import answer_departures, answer_query, answer_route
from app.services.wording.advice import advise
from app.services.wording.timetables import timetable_words
from planner import Router
from planner.routing.results import (
    DeparturesReply,
    EvaluatedRoute,
    MatrixReply,
    PolicyReply,
    ReachReply,
    RouteReply,
)

router = APIRouter(prefix="/v1/networks/{network}", tags=["routes"])


class StopsForm(TableLayout):
    file: UploadFile
    date: Day | None = Field(None, description="Of the times that have none. Default: today.")


@router.post("/route")
async def find_route(network: NetworkReference, query: RouteRequest, app: App) -> RouteReply:
    """The best route for an objective, with a certificate that no route is much better."""
    return await app.ask(network, lambda planner: answer_route(app.services.models, planner, query))


@router.post("/evaluate")
async def evaluate_route(network: NetworkReference, query: EvaluateRequest, app: App) -> EvaluatedRoute:
    """The exact travel time of a given route and, with `max_states`, bounds on it."""
    return await app.ask(
        network, lambda planner: answer_query(app.services.models, planner, planner.evaluate, query)
    )


@router.post("/departures")
async def find_departures(network: NetworkReference, query: DeparturesRequest, app: App) -> DeparturesReply:
    """For each of a span of departures, the best route's chance of being on time and its quantiles."""
    return await app.ask(network, lambda planner: answer_departures(app.services.models, planner, query))


@router.post("/matrix")
async def find_matrix(network: NetworkReference, query: MatrixRequest, app: App) -> MatrixReply:
    """The least mean or quantile from each origin to each destination."""
    return await app.ask(
        network, lambda planner: answer_query(app.services.models, planner, planner.matrix, query)
    )


@router.post("/reach")
async def find_reach(network: NetworkReference, query: ReachRequest, app: App) -> ReachReply:
    """What can be reached within each budget with a given confidence, as edges and as polygons."""
    return await app.ask(
        network, lambda planner: answer_query(app.services.models, planner, planner.reach, query)
    )


@router.post("/policy")
async def find_policy(network: NetworkReference, query: PolicyRequest, app: App) -> PolicyReply:
    """The next edge by node and clock time, and how much that gains over the best fixed route."""
    return await app.ask(
        network, lambda planner: answer_query(app.services.models, planner, planner.policy, query)
    )


@router.post("/stops")
def read_stop_table(network: NetworkReference, form: Annotated[StopsForm, File()], app: App) -> StopList:
    """The stops of a table, as a route query takes them. Nothing is stored."""
    from app.services.tables.stops import read_stops  # slow to import

    now = datetime.now(app.services.networks.zone(network))
    with saved(form.file) as path:
        stops, notes = read_stops(path, form, form.date or now.date(), now)
    return StopList(
        stops=[stop.model_dump(mode="json", exclude_defaults=True) for stop in stops], notes=notes
    )


@router.post("/advice")
async def find_advice(network: NetworkReference, query: RouteRequest, app: App) -> Advice:
    """What `route` answers, together with its meaning in plain words."""

    def answer(planner: Router) -> Advice:
        advice = advise(planner.network, query, answer_route(app.services.models, planner, query))
        advice.timetable = timetable_words(query, advice.result.routes[0]) if query.via else None
        return advice

    return await app.ask(network, answer)
