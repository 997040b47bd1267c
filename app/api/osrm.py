"""A door for OSRM's clients. The network stands where OSRM has the profile."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from app.api.context import App, NetworkReference
from app.errors import problem
from app.schemas.osrm import MatrixOptions, OsrmFault, OsrmRoutes, OsrmTable, RouteOptions
from app.services.osrm.route import answer_routes
from app.services.osrm.table import answer_table
from planner.errors import PlannerError
from planner.fields import describe_faults

_CODES = {
    "invalid_request": "InvalidValue",
    "not_found": "InvalidValue",
    "off_network": "NoSegment",
    "no_route": "NoRoute",
    "too_large": "TooBig",
}
Coordinates = Annotated[str, Path(description="`lon,lat;lon,lat`, `polyline(...)` or `polyline6(...)`.")]


class _FailingAsOsrm(APIRoute):
    """The caller's faults get OSRM's codes and the status 400. The service's own stay problem documents."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_faults(request: Request) -> Response:
            try:
                return await handle(request)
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


router = APIRouter(tags=["osrm"], route_class=_FailingAsOsrm, responses={400: {"model": OsrmFault}})


@router.get("/route/v1/{network}/{coordinates}")
async def osrm_route(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[RouteOptions, Query()], app: App
) -> OsrmRoutes:
    """The route of least mean or, with `confidence`, of the least time that is kept with that chance."""
    return await app.ask(network, lambda planner: answer_routes(planner, coordinates, options))


@router.get("/table/v1/{network}/{coordinates}")
async def osrm_table(
    network: NetworkReference, coordinates: Coordinates, options: Annotated[MatrixOptions, Query()], app: App
) -> OsrmTable:
    """The same durations between many places."""
    return await app.ask(network, lambda planner: answer_table(planner, coordinates, options))
