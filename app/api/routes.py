"""Questions about routes."""

from fastapi import APIRouter

from app.api.context import App, NetworkReference
from app.schemas.routes import RouteRequest
from app.services.routes import answer_route
from planner.routing.query import EvaluateQuery
from planner.routing.results import EvaluatedRoute, RouteReply

router = APIRouter(prefix="/v1/networks/{network}", tags=["routes"])


@router.post("/route")
async def find_route(network: NetworkReference, query: RouteRequest, app: App) -> RouteReply:
    """The best route for an objective, with a certificate that no route is much better."""
    return await app.ask(network, lambda planner: answer_route(app.services.database, planner, query))


@router.post("/evaluate")
async def evaluate_route(network: NetworkReference, query: EvaluateQuery, app: App) -> EvaluatedRoute:
    """The exact travel time of a given route and, with `max_states`, bounds on it."""
    return await app.ask(network, lambda planner: planner.evaluate(query))
