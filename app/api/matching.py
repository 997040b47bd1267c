"""Map matching."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File
from fastapi.responses import StreamingResponse

from app.api.capacity import take_turn_to_upload
from app.api.context import MAX_UPLOAD_BYTES, App, NetworkReference, saved_sources
from app.api.openapi import json_content
from app.schemas.matching import MatchForm
from app.services.exports.trips import TRIP_EXPORTS
from planner.matching.reports import MatchReport
from planner.routing.match import MatchQuery, MatchReply, answer_match, match_files

router = APIRouter(prefix="/v1/networks/{network}", tags=["matching"])

_PIECE_BYTES = 1 << 20
_TRIPS: dict[str, Any] = {
    export.media_type: {"schema": {"type": "string", "format": "binary"}} for export in TRIP_EXPORTS.values()
} | json_content("MatchReply")


@router.post("/match")
async def match_trace(network: NetworkReference, query: MatchQuery, app: App) -> MatchReply:
    """The roads that one vehicle's GPS pings were sent from, cut into trips at its stops."""
    return await app.ask(network, lambda planner: answer_match(planner.topology, query))


@router.post(
    "/match/import",
    max_body_size=MAX_UPLOAD_BYTES,
    dependencies=[Depends(take_turn_to_upload)],
    response_class=StreamingResponse,
    responses={200: {"content": _TRIPS}},
)
def match_upload(
    network: NetworkReference, form: Annotated[MatchForm, File()], app: App
) -> StreamingResponse:
    """The same for files with the pings of many vehicles or trips."""
    topology, report = app.services.networks.router(network).topology, MatchReport()
    export, executor = TRIP_EXPORTS[form.format], app.request.state.matching_executor
    # All is written before any is sent, so that a fault late in a file still gets its status.
    with saved_sources(form.file) as files, ExitStack() as unless_sent:
        result = unless_sent.enter_context(TemporaryFile())
        batches = match_files(topology, files, report, executor=executor, **form.options())
        export.write((trips for _, trips in batches), report, result)
        unless_sent.pop_all()

    def pieces() -> Iterator[bytes]:
        with result:
            result.seek(0)
            while piece := result.read(_PIECE_BYTES):
                yield piece

    headers = {"X-Rejected-Pings": str(sum(report.rejected.values()))}  # a table has no room for the report
    return StreamingResponse(pieces(), headers=headers, media_type=export.media_type)
