"""Submit batch jobs, follow them and fetch their results."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Header, Query, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app.api.context import MAX_UPLOAD_BYTES, App, saved
from app.api.openapi import own_body
from app.schemas.jobs import Job, JobFailures, JobList, ResultFormat, TableOptions
from app.services.exports.jobs import EXPORTS
from app.services.jobs.inputs import MAX_JSON_BYTES, read_request

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_FILE: dict[str, Any] = {"schema": {"type": "string", "format": "binary"}}
# Client generators go by the first media type, and take this one for a file.
_RESULTS = {"application/octet-stream": _FILE} | {export.media_type: _FILE for export in EXPORTS.values()}
_RESULTS[EXPORTS["geojson"].media_type] = {"schema": {"type": "object"}}

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=256, description="Sending a job again under the same key gives the first one back."),
]


class QueriesForm(TableOptions):
    file: UploadFile


class PairsForm(TableOptions):
    origins: UploadFile
    destinations: UploadFile


@router.post("", status_code=202, max_body_size=MAX_JSON_BYTES, openapi_extra=own_body("JobRequest"))
async def create_job(request: Request, app: App, idempotency_key: IdempotencyKey = None) -> Job:
    """Answer many route queries in the background. A row that is invalid or has no route fails alone."""
    body = await request.body()
    return await run_in_threadpool(lambda: app.services.jobs.submit(*read_request(body), idempotency_key))


@router.post("/import", status_code=202, max_body_size=MAX_UPLOAD_BYTES)
def import_job(form: Annotated[QueriesForm, File()], app: App, idempotency_key: IdempotencyKey = None) -> Job:
    """A job from a CSV, XLSX or Parquet table, with any field of a route query as a column."""
    with saved(form.file) as path:
        return app.services.jobs.submit_table(form, path, idempotency_key)


@router.post("/import-pairs", status_code=202, max_body_size=MAX_UPLOAD_BYTES)
def import_pairs_job(
    form: Annotated[PairsForm, File()], app: App, idempotency_key: IdempotencyKey = None
) -> Job:
    """A job for all pairs of two tables of places, with the columns `id`, `lon` and `lat`."""
    with saved(form.origins) as origins, saved(form.destinations) as destinations:
        return app.services.jobs.submit_pairs(form, origins, destinations, idempotency_key)


@router.get("")
def list_jobs(
    app: App,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[str | None, Query(description="A job's id. Lists those that are older.")] = None,
) -> JobList:
    """The newest first."""
    return JobList(jobs=app.services.jobs.newest(limit, before))


@router.get("/{job_id}")
def get_job(job_id: str, app: App) -> Job:
    return app.services.jobs.get(job_id)


@router.get("/{job_id}/failures")
def get_job_failures(job_id: str, app: App, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> JobFailures:
    """The first rows that failed, and why."""
    return JobFailures(failures=app.services.jobs.failures(job_id, limit))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, app: App) -> Job:
    """Stop a job and keep its finished rows. One that has ended stays as it is."""
    return app.services.jobs.cancel(job_id)


@router.post("/{job_id}/resume")
def resume_job(job_id: str, app: App) -> Job:
    """Queue a job that was cancelled or has failed, for the rows that it lacks. Any other stays as it is."""
    return app.services.jobs.resume(job_id)


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, app: App) -> None:
    """Stop a job if it is running, and delete it with its results."""
    app.services.jobs.remove(job_id)


@router.get("/{job_id}/results", response_class=StreamingResponse, responses={200: {"content": _RESULTS}})
def get_job_results(
    job_id: str,
    app: App,
    format: ResultFormat = "jsonl",
    plain_csv: Annotated[
        bool, Query(description="Commas and decimal points, whatever the job's table had.")
    ] = False,
) -> StreamingResponse:
    """The rows finished so far, in input order. Each line of `jsonl` is a `JobResult`."""
    pieces = app.services.jobs.results(job_id, format, plain_csv)
    headers = {"Content-Disposition": f'attachment; filename="{job_id}.{format}"'}
    return StreamingResponse(pieces, headers=headers, media_type=EXPORTS[format].media_type)
