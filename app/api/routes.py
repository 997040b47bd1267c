"""Questions about routes."""

from fastapi import APIRouter

from app.api.context import App, NetworkReference
from app.schemas.routes import (
    DeparturesRequest,
    EvaluateRequest,
    MatrixRequest,
    PolicyRequest,
    ReachRequest,
    RouteRequest,
)
from app.services.routes import answer_departures, answer_query, answer_route
from planner.routing.results import (
    DeparturesReply,
    EvaluatedRoute,
    MatrixReply,
    PolicyReply,
    ReachReply,
    RouteReply,
)

router = APIRouter(prefix="/v1/networks/{network}", tags=["routes"])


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
