"""Faults that only the service can have. The rest are in `planner.errors`."""

from planner.errors import PlannerError


class NotFoundError(PlannerError):
    code = "not_found"
