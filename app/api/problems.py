"""Turn every failure into a problem document."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.context import MAX_QUERY_BYTES, MAX_READINGS_BYTES, MAX_UPLOAD_BYTES
from app.errors import STATUSES, StorageFullError, is_disk_full, problem
from app.services.jobs.inputs import MAX_JSON_BYTES
from planner.errors import PlannerError
from planner.fields import describe_faults

MEDIA_TYPE = "application/problem+json"
_CODES = {STATUSES[code]: code for code in ("not_found", "method_not_allowed", "too_large")}
_RETRY_AFTER_S = 2
TOO_LARGE = (
    f"the body is too large: a query may have {MAX_QUERY_BYTES >> 20} MB, "
    f"readings in JSON {MAX_READINGS_BYTES >> 20} MB, "
    f"a job in JSON {MAX_JSON_BYTES >> 20} MB and an upload {MAX_UPLOAD_BYTES >> 20} MB"
)

DOCUMENTED_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {
        "description": HTTPStatus(status).phrase,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
    for status in (401, 403, 404, 409, 413, 422, 503, 507)
}


def problem_reply(code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    document = problem(code, detail)
    reply = Response(json.dumps(document.model_dump()), document.status, headers, MEDIA_TYPE)
    if document.status == HTTPStatus.SERVICE_UNAVAILABLE:
        reply.headers["Retry-After"] = str(_RETRY_AFTER_S)
    return reply


def reply_with_problems(app: FastAPI) -> None:
    @app.exception_handler(PlannerError)
    async def refused(_: Request, error: PlannerError) -> Response:
        return problem_reply(error.code, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return problem_reply("invalid_request", _describe(error))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        if is_disk_full(error.__cause__):  # FastAPI blames the client for any fault in saving an upload
            return await refused(request, StorageFullError())
        if isinstance(error.__cause__, RecursionError):
            return problem_reply("invalid_request", "the body is nested too deeply")
        detail = f"{error.detail}: {request.method} {request.url.path:.200}; see /docs"
        code = _CODES.get(error.status_code, "invalid_request")
        return problem_reply(code, TOO_LARGE if code == "too_large" else detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, __: ClientDisconnect) -> Response:
        return problem_reply("invalid_request", "the client hung up before it had sent the whole body")

    @app.exception_handler(OSError)
    async def unwritable(request: Request, error: OSError) -> Response:
        if not is_disk_full(error):
            raise error
        return await refused(request, StorageFullError())


def _describe(error: RequestValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return f"the body is not valid JSON: {first['ctx']['error']} at character {first['loc'][1]}"
    if isinstance(error.body, bytes):
        return "send the body as JSON, with the header Content-Type: application/json"
    is_bare = first["loc"] == ("body",) and first["type"] != "value_error"
    return describe_faults(fault | {"loc": fault["loc"][not is_bare :]} for fault in error.errors())
