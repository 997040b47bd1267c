"""The options and reply of OSRM's match service."""
# A POST's body takes the service's options, and gives some of them another type.
# mypy: disable-error-code="assignment, misc"

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictBool, StrictInt

from app.schemas.osrm import Annotation, OsrmRoute, OsrmWaypoint, ShapeOptions
from app.schemas.osrm_posts import Posted

_Integers = Annotated[list[StrictInt], Field(max_length=2000)]


class TraceOptions(ShapeOptions):
    timestamps: str = Field("", description="Unix seconds for each coordinate.")
    radiuses: str | None = Field(None, description="The GPS error at each. Default: estimated.")
    gaps: Literal["split", "ignore"] = Field(
        "split", description="`ignore` cuts the trace at no stop or gap."
    )
    tidy: bool = Field(False, description="Ignored: a trace is always tidied.")
    waypoints: str = Field("all", description="The indices of the coordinates at which legs end.")


class PostedTrace(Posted, TraceOptions):
    timestamps: _Integers = Field([])
    waypoints: _Integers = Field([])
    annotations: StrictBool | Annotated[list[Annotation], Field(max_length=2000)] = False


class OsrmTracepoint(OsrmWaypoint):
    matchings_index: int
    waypoint_index: int | None = Field(description="Null where no leg ends.")
    alternatives_count: int = Field(0, description="Always 0.")


class OsrmMatching(OsrmRoute):
    confidence: float = Field(description="The share of its coordinates that lie where its path puts them.")


class OsrmMatches(BaseModel):
    code: Literal["Ok"] = "Ok"
    matchings: list[OsrmMatching]
    tracepoints: list[OsrmTracepoint | None]
