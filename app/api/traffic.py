"""Today's traffic: readings, incidents, and how well the promises hold."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Query, Request
from fastapi.concurrency import run_in_threadpool

from app.api.capacity import take_turn_to_feed
from app.api.context import MAX_READINGS_BYTES, MAX_UPLOAD_BYTES, App, NetworkReference, saved_sources
from app.api.openapi import own_body
from app.schemas.fitting import ReadingsForm, holiday_options
from app.schemas.networks import NetworkSummary
from app.schemas.traffic import (
    IncidentList,
    IncidentReply,
    ReadingsReply,
    RefitRequest,
    SlowRoads,
    SlowRoadsQuery,
    TrafficReport,
    read_readings,
)
from app.services.traffic.refitting import refit
from planner.fields import Instant
from planner.live.incidents import Incident

router = APIRouter(
    prefix="/v1/networks/{network}", tags=["traffic"], dependencies=[Depends(take_turn_to_feed)]
)


@router.post("/readings", max_body_size=MAX_READINGS_BYTES, openapi_extra=own_body("ReadingList"))
async def add_readings(network: NetworkReference, request: Request, app: App) -> ReadingsReply:
    """What was just observed. A reading that is impossible, or from the future, is rejected alone."""
    body, traffic = await request.body(), app.services.traffic
    return await run_in_threadpool(lambda: traffic.add_readings(network, read_readings(body), prepare=True))


@router.post("/readings/import", max_body_size=MAX_UPLOAD_BYTES)
def import_readings(
    network: NetworkReference, form: Annotated[ReadingsForm, File()], app: App
) -> ReadingsReply:
    """The same from files in any layout that `fit` reads, GPS pings and OSRM's speeds among them."""
    with saved_sources(form.file) as files:
        return app.services.traffic.import_readings(
            network, files, form.options(), prepare=True, executor=app.request.state.matching_executor
        )


@router.delete("/readings", status_code=204)
def delete_readings(network: NetworkReference, app: App) -> None:
    """Delete all readings, and forget what was learned from them. Incidents and fits stay."""
    app.services.traffic.clear_readings(network, prepare=True)


@router.post("/refit", status_code=201)
async def refit_network(
    network: NetworkReference, app: App, body: RefitRequest | None = None
) -> NetworkSummary:
    """Store a new network, fitted to the stored readings that this one's fit does not hold yet."""
    given, executor = body or RefitRequest(), app.request.state.matching_executor
    options = holiday_options(given.holidays) | {"name": given.name, "executor": executor}
    async with app.capacity.uploads:
        return await run_in_threadpool(refit, app.services, network, **options)


@router.put("/incidents/{incident_id:path}")
def put_incident(network: NetworkReference, incident_id: str, incident: Incident, app: App) -> IncidentReply:
    """Close roads, or set their speed, for a span of time. It replaces any incident with this id."""
    return app.services.incidents.put(network, incident_id, incident, prepare=True)


@router.get("/incidents")
def list_incidents(
    network: NetworkReference,
    app: App,
    ends_after: Annotated[
        Instant | None, Query(description="Leaves out those that are over by then.")
    ] = None,
) -> IncidentList:
    """Past, present and future ones, by their start."""
    return app.services.incidents.listed(network, ends_after)


@router.get("/incidents/{incident_id:path}")
def get_incident(network: NetworkReference, incident_id: str, app: App) -> IncidentReply:
    return app.services.incidents.get(network, incident_id)


@router.delete("/incidents/{incident_id:path}", status_code=204)
def delete_incident(network: NetworkReference, incident_id: str, app: App) -> None:
    app.services.incidents.remove(network, incident_id, prepare=True)


@router.get("/traffic")
def get_traffic(network: NetworkReference, app: App) -> TrafficReport:
    """The feed's age, and how often recent promises have held."""
    return app.services.traffic.report(network)


@router.get("/traffic/roads")
def get_slow_roads(
    network: NetworkReference, query: Annotated[SlowRoadsQuery, Query()], app: App
) -> SlowRoads:
    """The roads that the readings show to be slower than usual."""
    return app.services.traffic.slow_roads(network, query)
