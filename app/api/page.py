"""The map page, the API's docs, and what the page asks beyond the rest of the API."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, File, Query
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from app.api.context import App, NetworkReference, saved
from app.schemas.advice import Advice
from app.schemas.places import PlaceQuery, StopList, StopsForm
from app.schemas.roads import MapPoint, Roads, RoadsQuery, RoadWeek
from app.schemas.routes import RouteRequest
from app.services.advice import advise
from app.services.road_figures import road_week
from app.services.roads import packed_roads
from app.services.routes import answer_route
from app.services.samples import SampleKind, sample_table
from app.services.timetables import timetable_words
from planner import Router
from planner.geocoding.results import PlacesReply

_STATIC = Path(__file__).parents[1] / "static"
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: https://tile.openstreetmap.org; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
}

router = APIRouter(prefix="/v1/networks/{network}")


@router.get("/roads", tags=["networks"])
def get_roads(network: NetworkReference, query: Annotated[RoadsQuery, Query()], app: App) -> Roads:
    """The roads as lines to draw, true to about a metre. The two directions of a road make one line."""
    return packed_roads(app.services.networks.router(network), query)


@router.get("/roads/week", tags=["networks"])
def get_road_week(network: NetworkReference, point: Annotated[MapPoint, Query()], app: App) -> RoadWeek:
    """The usual times of the road nearest to a point, hour by hour, beside what a fit observed on it."""
    return road_week(app.services.networks.router(network), point)


@router.get("/places", tags=["networks"])
def find_places(network: NetworkReference, query: Annotated[PlaceQuery, Query()], app: App) -> PlacesReply:
    """Streets, addresses and places by name, whatever the case, accents and abbreviations."""
    return app.services.networks.router(network).geocoder.search(query.text, query.near, query.limit)


@router.get("/samples/{kind}", tags=["networks"], response_class=PlainTextResponse)
def get_sample_table(network: NetworkReference, kind: SampleKind, app: App) -> str:
    """A few rows of CSV that run on this network: the `trips` of a batch job, or the `stops` of a round."""
    return sample_table(app.services.networks.router(network), kind)


@router.post("/stops", tags=["routes"])
def read_stop_table(network: NetworkReference, form: Annotated[StopsForm, File()], app: App) -> StopList:
    """The stops of a table, as a route query takes them. Nothing is stored."""
    from app.services.stop_tables import read_stops  # slow to import

    today = datetime.now(app.services.networks.router(network).model.zone).date()
    with saved(form.file) as path:
        stops, notes = read_stops(path, form.date or today)
    return StopList(
        stops=[stop.model_dump(mode="json", exclude_defaults=True) for stop in stops], notes=notes
    )


@router.post("/advice", tags=["routes"])
async def find_advice(network: NetworkReference, query: RouteRequest, app: App) -> Advice:
    """What `route` answers, together with its meaning in plain words."""

    def answer(planner: Router) -> Advice:
        advice = advise(planner.network, query, answer_route(app.services.models, planner, query))
        advice.timetable = timetable_words(query, advice.result.routes[0]) if query.via else None
        return advice

    return await app.ask(network, answer)


def serve_pages(app: FastAPI) -> None:
    """Everything that the pages load is in the package, so they work without the internet."""
    app.mount("/static", GZipMiddleware(StaticFiles(directory=_STATIC), compresslevel=1))

    @app.get("/", include_in_schema=False)
    async def map_page() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_PAGE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs_page() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="Betimes API",
            swagger_js_url="static/vendor/swagger-ui/swagger-ui-bundle.js",
            swagger_css_url="static/vendor/swagger-ui/swagger-ui.css",
            swagger_favicon_url="static/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )
