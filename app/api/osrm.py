"""A door for OSRM's clients. The network stands where OSRM has the profile."""

import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from app.api.context import App, NetworkReference
from app.errors import problem
from app.schemas.osrm.options import MatrixOptions, NearestOptions, RouteOptions, TraceOptions, TripOptions
from app.schemas.osrm.posts import PostedNearest, PostedRoute, PostedTable, PostedTrace, PostedTrip
from app.schemas.osrm.replies import OsrmFault, OsrmMatches, OsrmNearest, OsrmRoutes, OsrmTable, OsrmTrips
from app.services.osrm.match import answer_trace
from app.services.osrm.nearest import answer_nearest
from app.services.osrm.route import answer_routes
from app.services.osrm.table import answer_table
from app.services.osrm.trip import answer_trip
from planner.errors import PlannerError
from planner.fields import describe_faults

_CODES = {
    "invalid_request": "InvalidValue",
    "not_found": "InvalidValue",
    "off_network": "NoSegment",
    "no_route": "NoRoute",
    "too_large": "TooBig",
}
_OPEN_POLYLINE = re.compile(r"polyline6?\([^)]*")
_REST_OF_POLYLINE = re.compile(rb"(.*?(?:\)|%29)(?:\.json)?)(?:\?(.*))?")
Coordinates = Annotated[str, Path(description="`lon,lat;lon,lat`, `polyline(...)` or `polyline6(...)`.")]


class FailingAsOsrm(APIRoute):
    """The caller's faults get OSRM's codes and the status 400. The service's own stay problem documents."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_faults(request: Request) -> Response:
            try:
                return await handle(_with_whole_polyline(request))
            except RequestValidationError as error:
                faults = describe_faults(fault | {"loc": fault["loc"][1:]} for fault in error.errors())
                document = problem("InvalidQuery", faults)
            except PlannerError as error:
                document = problem(error.code, str(error))
                if document.status >= 500:
                    raise
            fault = OsrmFault(code=_CODES.get(document.code, document.code), message=document.detail)
            return Response(fault.model_dump_json(), 400, media_type="application/json")

        return handle_faults


def _with_whole_polyline(request: Request) -> Request:
    """R's client does not escape a `?` inside a polyline, so the rest of it arrives as the query string."""
    start, query = request.path_params.get("coordinates", ""), request.scope["query_string"]
    if not (_OPEN_POLYLINE.fullmatch(start) and (rest := _REST_OF_POLYLINE.fullmatch(query))):
        return request
    coordinates, options = f"{start}?{unquote(rest[1])}", rest[2] or b""
    mended = {"path_params": request.path_params | {"coordinates": coordinates}, "query_string": options}
    return Request({**request.scope, **mended}, request.receive)


router = APIRouter(tags=["osrm"], route_class=FailingAsOsrm, responses={400: {"model": OsrmFault}})


@router.get("/route/v1/{network}/{coordinates}")
async def osrm_route(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[RouteOptions, Query()], app: App
) -> OsrmRoutes:
    """The route of least mean or, with `confidence`, of the least time that is kept with that chance."""
    return await app.ask(network, lambda planner: answer_routes(planner, coordinates, options))


@router.get("/trip/v1/{network}/{coordinates}")
async def osrm_trip(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[TripOptions, Query()], app: App
) -> OsrmTrips:
    """A route through all the coordinates, in the order that is quickest."""
    return await app.ask(network, lambda planner: answer_trip(planner, coordinates, options))


@router.get("/table/v1/{network}/{coordinates}")
async def osrm_table(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[MatrixOptions, Query()], app: App
) -> OsrmTable:
    """The same durations between many places."""
    return await app.ask(network, lambda planner: answer_table(planner, coordinates, options))


@router.get("/nearest/v1/{network}/{coordinates}")
async def osrm_nearest(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[NearestOptions, Query()], app: App
) -> OsrmNearest:
    """The nearest places on roads that the vehicle may use."""
    return await app.ask(network, lambda planner: answer_nearest(planner, coordinates, options))


@router.post("/route/v1/{network}")
async def osrm_post_route(network: NetworkReference, body: PostedRoute, app: App) -> OsrmRoutes:
    """As the GET, with the coordinates and the options in JSON."""
    return await osrm_route(network, *body.as_address(RouteOptions), app)


@router.post("/trip/v1/{network}")
async def osrm_post_trip(network: NetworkReference, body: PostedTrip, app: App) -> OsrmTrips:
    """As the GET, with the coordinates and the options in JSON."""
    return await osrm_trip(network, *body.as_address(TripOptions), app)


@router.post("/table/v1/{network}")
async def osrm_post_table(network: NetworkReference, body: PostedTable, app: App) -> OsrmTable:
    """As the GET, for more places than an address can hold."""
    return await osrm_table(network, *body.as_address(MatrixOptions), app)


@router.post("/nearest/v1/{network}")
async def osrm_post_nearest(network: NetworkReference, body: PostedNearest, app: App) -> OsrmNearest:
    """As the GET, with the coordinate and the options in JSON."""
    return await osrm_nearest(network, *body.as_address(NearestOptions), app)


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
