"""Answer a route request, for the API, batch jobs and the command line alike."""

from app.schemas.routes import RouteRequest
from app.storage.database import Database
from planner import Router
from planner.routing.results import RouteReply


def answer_route(database: Database, router: Router, request: RouteRequest) -> RouteReply:
    return router.route(request)
