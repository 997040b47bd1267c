"""OSRM's match service."""

from typing import Annotated

from fastapi import APIRouter, Query

from app.api.context import App, NetworkReference
from app.api.osrm import Coordinates, FailingAsOsrm
from app.schemas.osrm import OsrmFault
from app.schemas.osrm_matching import OsrmMatches, PostedTrace, TraceOptions
from app.services.osrm.match import answer_trace

router = APIRouter(tags=["osrm"], route_class=FailingAsOsrm, responses={400: {"model": OsrmFault}})


@router.get("/match/v1/{network}/{coordinates}")
async def osrm_match(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[TraceOptions, Query()], app: App
) -> OsrmMatches:
    """The roads that a trace of GPS pings was sent from."""
    return await app.ask(network, lambda planner: answer_trace(planner, coordinates, options))


@router.post("/match/v1/{network}")
async def osrm_post_match(network: NetworkReference, body: PostedTrace, app: App) -> OsrmMatches:
    """As the GET, with the coordinates and the options in JSON."""
    return await osrm_match(network, *body.as_address(TraceOptions), app)
