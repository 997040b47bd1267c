"""Requests to make a batch job, and what is told of one."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from app.schemas.problems import Problem
from app.schemas.routes import RouteRequest
from app.schemas.tables import TableLayout
from planner.fields import Document, Id, LocalTime, Text
from planner.routing.query import Point
from planner.routing.results import RouteReply

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ResultFormat = Literal["jsonl", "csv", "xlsx", "parquet", "geojson"]


def _optional_route_fields() -> dict[str, Any]:
    """With no default, since a generated client would send it, and it would beat the job's own."""
    return {
        name: (field.rebuild_annotation(), Field(default_factory=lambda: None, description=field.description))
        for name, field in RouteRequest.model_fields.items()
    }


class RowLabels(Document):
    """The caller's names for a row. They come back with its result."""

    id: Id | None = Field(None, description="Default: the row's number, from 1.")
    origin_id: Id | None = Field(None, description="Only a label.")
    destination_id: Id | None = Field(None, description="Only a label.")


RouteDefaults = create_model(
    "RouteDefaults",
    __base__=Document,
    __doc__="Fields of a route query, for the rows that leave them out.",
    **_optional_route_fields(),
)
JobQuery = create_model(
    "JobQuery", __base__=(RouteDefaults, RowLabels), __doc__="A route query. An invalid one fails alone."
)


class NamedPoint(Point):
    id: Id | None = Field(None, description="Default: its number in the list, from 1.")


class JobOptions(Document):
    network: Text = Field(description="An id, or a name. The job keeps the version that it begins with.")
    name: Text | None = None
    figures_only: bool = Field(
        False, description="Leave each route's nodes, edges, geometry and distribution empty, to save space."
    )


class TableOptions(TableLayout, JobOptions):
    defaults: str = Field(
        "{}", description="A `RouteDefaults` in JSON.", examples=['{"depart_at": "2027-03-02T08:00"}']
    )


class JobRequest(JobOptions):
    """Give `queries`, or `origins` and `destinations` for a row for every pair."""

    defaults: RouteDefaults | None = None
    queries: list[JobQuery] | None = None
    origins: list[Id | NamedPoint] | None = None
    destinations: list[Id | NamedPoint] | None = None


class Job(BaseModel):
    id: str
    name: str | None
    network_id: str
    traffic_version: int = Field(description="That of its submission, which all its rows use.")
    figures_only: bool
    status: JobStatus
    detail: str | None = Field(description="Why the job failed, or what it is waiting for.")
    total: int
    done: Annotated[int, Field(description="Finished rows, the failed among them.")]
    failed: int
    created_at: LocalTime
    finished_at: LocalTime | None
    notes: list[str]

    @property
    def is_finished(self) -> bool:
        return self.status not in ("queued", "running")


class JobList(BaseModel):
    jobs: list[Job]


class JobFailure(BaseModel):
    id: str
    code: str
    detail: str


class JobFailures(BaseModel):
    failures: list[JobFailure]


class JobResult(BaseModel):
    """One line of a job's results. It has either `result` or `error`."""

    id: str
    origin_id: str | None = None
    destination_id: str | None = None
    result: RouteReply | None = None
    error: Problem | None = None
