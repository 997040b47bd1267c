"""What a map of a network asks: its roads, its places by name, and sample tables."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from app.api.context import App, NetworkReference
from app.schemas.places import PlaceQuery
from app.schemas.roads import MapPoint, Roads, RoadsQuery, RoadWeek
from app.services.roads.figures import road_week
from app.services.roads.lines import packed_roads
from app.services.tables.samples import SampleKind, sample_table
from planner.geocoding.results import PlacesReply

router = APIRouter(prefix="/v1/networks/{network}", tags=["networks"])


@router.get("/roads")
def get_roads(network: NetworkReference, query: Annotated[RoadsQuery, Query()], app: App) -> Roads:
    """The roads as lines to draw, true to about a metre. The two directions of a road make one line."""
    return packed_roads(app.services.networks.router(network), query)


@router.get("/roads/week")
def get_road_week(network: NetworkReference, point: Annotated[MapPoint, Query()], app: App) -> RoadWeek:
    """The usual times of the road nearest to a point, hour by hour, beside what a fit observed on it."""
    return road_week(app.services.networks.router(network), point)


@router.get("/places")
def find_places(network: NetworkReference, query: Annotated[PlaceQuery, Query()], app: App) -> PlacesReply:
    """Streets, addresses and places by name, whatever the case, accents and abbreviations."""
    return app.services.networks.router(network).geocoder.search(query.text, query.near, query.limit)


@router.get("/samples/{kind}", response_class=PlainTextResponse)
def get_sample_table(network: NetworkReference, kind: SampleKind, app: App) -> str:
    """A few rows of CSV that run on this network: the `trips` of a batch job, or the `stops` of a round."""
    return sample_table(app.services.networks.router(network), kind)
