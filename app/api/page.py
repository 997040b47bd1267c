"""The map page, the API's docs, and the two questions that the page asks beyond the rest of the API."""

from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from app.api.context import App, NetworkReference
from app.schemas.advice import Advice
from app.schemas.roads import Roads
from app.schemas.routes import RouteRequest
from app.services.advice import advise
from app.services.roads import packed_roads
from app.services.routes import answer_route
from planner import Router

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
def get_roads(network: NetworkReference, app: App) -> Roads:
    """The roads as lines to draw, true to about a metre. The two directions of a road make one line."""
    return packed_roads(app.services.networks.network(network))


@router.post("/advice", tags=["routes"])
async def find_advice(network: NetworkReference, query: RouteRequest, app: App) -> Advice:
    """What `route` answers, together with its meaning in plain words."""

    def answer(planner: Router) -> Advice:
        return advise(planner.network, query, answer_route(app.services.models, planner, query))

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
