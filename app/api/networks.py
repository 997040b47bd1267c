"""Create, list, export and delete networks."""

from typing import Annotated

from fastapi import APIRouter, File, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.api.context import MAX_UPLOAD_BYTES, App, NetworkReference, saved
from app.api.openapi import json_content, own_body
from app.schemas.networks import DownloadRequest, FileOptions, NetworkList, NetworkSummary
from planner.export import json_chunks
from planner.readers.definition import read_json

router = APIRouter(prefix="/v1/networks", tags=["networks"])


class ImportForm(FileOptions):
    file: UploadFile


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES, openapi_extra=own_body("NetworkDefinition"))
async def create_network(request: Request, app: App) -> NetworkSummary:
    """Store a network given as JSON. It never changes; a name used again gets a new version."""
    body = await request.body()
    return await run_in_threadpool(lambda: app.services.networks.add(read_json(body)))


@router.post("/import", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def import_network(form: Annotated[ImportForm, File()], app: App) -> NetworkSummary:
    """Store a network read from OpenStreetMap, GraphML, JSON, a GIS layer, a table, GMNS, NPMRDS or TNTP."""
    with saved(form.file) as path:
        return app.services.networks.import_file(path, form.file.filename or "", form)


@router.post("/download", status_code=201)
def download_network(area: DownloadRequest, app: App) -> NetworkSummary:
    """Store the roads of a place or a box, fetched from OpenStreetMap."""
    return app.services.networks.download(area)


@router.get("")
def list_networks(app: App) -> NetworkList:
    """All stored networks, the newest first."""
    return NetworkList(networks=app.services.networks.summaries())


@router.get("/{network}")
def get_network(network: NetworkReference, app: App) -> NetworkSummary:
    return app.services.networks.summary(network)


@router.delete("/{network}", status_code=204)
def delete_network(network: NetworkReference, app: App) -> None:
    """Delete one version. A name then means the version before it, if there is one."""
    app.services.networks.remove(network)


@router.get(
    "/{network}/export",
    response_class=StreamingResponse,
    responses={200: {"content": json_content("NetworkDefinition")}},
)
def export_network(network: NetworkReference, app: App) -> StreamingResponse:
    """The network in the JSON form, which can be stored again."""
    chunks = json_chunks(app.services.networks.network(network))
    return StreamingResponse(chunks, media_type="application/json")
