"""Faults that only the service can have, and each fault's status. The rest are in `planner.errors`."""

import errno
from http import HTTPStatus

from app.schemas.problems import Problem
from planner.errors import PlannerError

# Any other code has the status 422.
STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "too_large": 413,
    "internal_error": 500,
    "worker_crashed": 500,
    "download_failed": 502,
    "overloaded": 503,
    "database_unavailable": 503,
    "storage_full": 507,
}


class NotFoundError(PlannerError):
    code = "not_found"


class ConflictError(PlannerError):
    """The request clashes with something stored."""

    code = "conflict"


class OverloadedError(PlannerError):
    code = "overloaded"


class DatabaseUnavailableError(PlannerError):
    code = "database_unavailable"


class StorageFullError(PlannerError):
    code = "storage_full"

    def __str__(self) -> str:
        return "the disk is full, so nothing was changed; free some space and try again"


OUTAGES = (DatabaseUnavailableError, StorageFullError)  # these pass, so a job waits them out


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def problem(code: str, detail: str) -> Problem:
    status = HTTPStatus(STATUSES.get(code, 422))
    encodable = detail.encode(errors="backslashreplace").decode()
    return Problem(title=status.phrase, status=status.value, code=code, detail=encodable)
