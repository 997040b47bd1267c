"""Reliability reports."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Response

from app.api.capacity import take_turn_to_upload
from app.api.context import MAX_UPLOAD_BYTES, App, NetworkReference, saved_sources
from app.schemas.reliability import ReliabilityForm
from app.services.exports.reliability import MEDIA_TYPES, check_view, write_report
from planner.analysis.reliability import reliability
from planner.analysis.reports import ReliabilityReport

router = APIRouter(prefix="/v1/networks/{network}", tags=["analysis"])

_FILES: dict[str, Any] = {
    media_type: {
        "schema": {"type": "object"} if name == "geojson" else {"type": "string", "format": "binary"}
    }
    for name, media_type in MEDIA_TYPES.items()
    if name != "json"
}


@router.post(
    "/reliability",
    max_body_size=MAX_UPLOAD_BYTES,
    dependencies=[Depends(take_turn_to_upload)],
    response_model=ReliabilityReport,
    responses={200: {"content": _FILES}},
)
def report_reliability(
    network: NetworkReference, form: Annotated[ReliabilityForm, File()], app: App
) -> Response:
    """LOTTR and TTTR from observations, a corridor's indices by hour, and before against after."""
    check_view(form, form)
    roads = app.services.networks.network(network)
    with saved_sources(form.file) as files:
        report = reliability(roads, files, executor=app.request.state.matching_executor, **form.options())
    # A table has no room for these.
    headers = {"X-Unmatched-Rows": str(report.unmatched), "X-Rejected-Rows": str(report.rejected)}
    return Response(write_report(report, roads, form), headers=headers, media_type=MEDIA_TYPES[form.format])
