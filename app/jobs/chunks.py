"""What a worker does: answer a chunk of rows. It needs no database and no shared disk."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from pydantic import TypeAdapter

from app.errors import OUTAGES, problem
from app.jobs.workers import JobFiles
from app.schemas.jobs import RowLabels
from app.schemas.routes import RouteRequest
from app.services.jobs.inputs import FAULT
from app.services.models import ModelService
from app.services.prepared import open_router
from app.services.routes import answer_route, resolve_evidence
from app.settings import Settings
from app.storage.jobs import Answer, compress
from planner import Router
from planner.errors import InvalidInputError, PlannerError
from planner.fields import parse
from planner.live.state import LiveState
from planner.routing.results import RouteReply, StepCdf
from planner.traffic.memory import SEARCH_MEMORY

# A chunk hands back the rows that it has not reached by then, so progress shows and workers stay even.
CHUNK_LIMIT_S = 1.0
_KEPT_ROUTERS = 4
_REPLY = TypeAdapter(RouteReply)
_log = logging.getLogger(__name__)

network_files: dict[str, JobFiles] = {}  # by job


class Row(NamedTuple):
    position: int
    query: bytes
    resolved: RouteRequest | PlannerError | None = None  # what came of the evidence, if it gives any


@dataclass(frozen=True)
class JobContext:
    """What all rows of a job share."""

    job_id: str
    defaults: dict[str, Any]
    submitted_at: datetime
    figures_only: bool


class Answers(NamedTuple):
    """The answers to a chunk's first rows."""

    rows: list[Answer]
    elapsed_s: float


def receive_network(job_id: str, files: JobFiles) -> None:
    network_files[job_id] = files


def forget_network(job_id: str) -> None:
    network_files.pop(job_id, None)


def answer_chunk(context: JobContext, rows: list[Row]) -> Answers:
    router, answers, start = _router(network_files[context.job_id]), [], time.monotonic()
    for row in rows:
        answers.append(answer_row(router, context, row))
        if time.monotonic() - start > CHUNK_LIMIT_S:
            break
    return Answers(answers, time.monotonic() - start)


def read_row(context: JobContext, row: Row) -> tuple[dict[str, str], RouteRequest]:
    """A row's labels, and its query with the job's defaults."""
    given, fields = _split(row)
    labels = _labels(row, given)
    if FAULT in fields:
        raise InvalidInputError(f"{fields[FAULT]!s:.300}")
    if isinstance(row.resolved, PlannerError):
        raise row.resolved
    request = row.resolved or parse(RouteRequest, context.defaults | fields)
    if request.depart_at is None and request.chosen_objective != "leave_by":
        # "Now" is fixed, or a row's answer would depend on when it ran.
        request = request.model_copy(update={"depart_at": context.submitted_at})
    return labels, request


def with_evidence(models: ModelService, router: Router, context: JobContext, row: Row) -> Row:
    """Workers have no database, so a row's evidence goes through its stored model before they get it."""
    try:
        request = read_row(context, row)[1]
        return row._replace(resolved=resolve_evidence(models, router, request, context.submitted_at))
    except OUTAGES:
        raise
    except PlannerError as error:
        return row._replace(resolved=error)


def failure(row: Row, code: str, detail: str) -> Answer:
    try:
        labels = _labels(row, _split(row)[0])
    except InvalidInputError:
        labels = _labels(row, {})
    line = msgspec.json.encode({**labels, "error": problem(code, detail).model_dump()})
    return Answer(row.position, True, compress(line))


def answer_row(router: Router, context: JobContext, row: Row) -> Answer:
    try:
        labels, request = read_row(context, row)
        reply = answer_route(None, router, request)
    except PlannerError as error:
        return failure(row, error.code, str(error))
    except Exception:
        _log.exception("row %d of %s failed", row.position + 1, context.job_id)
        return failure(row, "internal_error", "this row failed; the worker's log has the cause")
    result = msgspec.Raw(_REPLY.dump_json(_figures(reply) if context.figures_only else reply))
    return Answer(row.position, False, compress(msgspec.json.encode({**labels, "result": result})))


def _figures(reply: RouteReply) -> RouteReply:
    emptied: dict[str, Any] = {"nodes": [], "edges": [], "geometry": None, "travel_time": StepCdf([], [])}
    return replace(reply, routes=[replace(route, **emptied) for route in reply.routes])


def _split(row: Row) -> tuple[dict[str, Any], dict[str, Any]]:
    try:
        fields = msgspec.json.decode(row.query, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"row {row.position + 1} is not a route query: {error}") from None
    return {name: fields.pop(name) for name in RowLabels.model_fields if name in fields}, fields


def _labels(row: Row, given: dict[str, Any]) -> dict[str, str]:
    return {"id": str(row.position + 1)} | parse(RowLabels, given).model_dump(exclude_none=True)


@lru_cache(_KEPT_ROUTERS)
def _router(files: JobFiles) -> Router:
    weekly = _weekly_router(files.network_id, files.network)
    return weekly.with_live(LiveState.from_bytes(files.traffic)) if files.traffic else weekly


@lru_cache(_KEPT_ROUTERS)
def _weekly_router(network_id: str, file: bytes) -> Router:
    SEARCH_MEMORY.limit_bytes = Settings().search_memory_mb << 20
    return open_router(network_id, lambda: file)
