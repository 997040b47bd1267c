"""The options and replies of OSRM's route and table services."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from planner.fields import Document
from planner.routing.query import DepartAt
from planner.routing.results import LineString
from planner.search.certificate import Certificate

Geometry = str | LineString


class Options(Document):
    depart_at: DepartAt = None
    confidence: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None, description="Durations are then kept with this chance. Without it they are means."
    )
    radiuses: str | None = Field(None, description="Metres or `unlimited` for each place. Default: 1000.")
    skip_waypoints: bool = False
    bearings: str = Field("", description="Refused, unless each is empty.")
    approaches: str = Field("", description="Refused, unless each is empty or `unrestricted`.")
    exclude: str = Field("", description="Refused, unless empty.")
    hints: str = Field("", description="Ignored.")
    generate_hints: bool = Field(True, description="Ignored.")
    snapping: Literal["default", "any"] = Field("default", description="Ignored.")


class RouteOptions(Options):
    alternatives: str = Field("false", pattern=r"^(true|false|[0-9])$")
    steps: bool = False
    geometries: Literal["polyline", "polyline6", "geojson"] = "polyline"
    overview: Literal["simplified", "full", "false"] = "simplified"
    annotations: str = Field("false", description="Refused, unless `false`.")
    continue_straight: Literal["default", "true", "false"] = Field(
        "default", description="`true` is refused where there are stops."
    )


class MatrixOptions(Options):
    sources: str = "all"
    destinations: str = "all"
    annotations: Literal["duration", "distance", "duration,distance", "distance,duration"] = "duration"
    prove: bool | None = Field(None, description="Default: only for tables of up to 100 cells.")


class OsrmWaypoint(BaseModel):
    name: str
    location: list[float]
    distance: float
    hint: str = ""


class OsrmManeuver(BaseModel):
    type: Literal["depart", "arrive"]
    location: list[float]
    bearing_before: int
    bearing_after: int


class OsrmStep(BaseModel):
    name: str
    mode: Literal["driving"] = "driving"
    geometry: Geometry
    maneuver: OsrmManeuver
    distance: float = 0
    duration: float = 0
    weight: float = 0
    intersections: list[dict[str, object]] = []


class OsrmLeg(BaseModel):
    summary: str
    distance: float
    duration: float
    weight: float
    steps: list[OsrmStep]


class OsrmRoute(BaseModel):
    geometry: Geometry | None = Field(None, exclude_if=lambda geometry: geometry is None)
    distance: float
    duration: float
    weight: float
    weight_name: Literal["duration"] = "duration"
    legs: list[OsrmLeg]


class OsrmRoutes(BaseModel):
    code: Literal["Ok"] = "Ok"
    routes: list[OsrmRoute]
    waypoints: list[OsrmWaypoint] | None = Field(None, exclude_if=lambda waypoints: waypoints is None)
    certificate: Certificate
    notes: list[str]


class OsrmTable(BaseModel):
    code: Literal["Ok"] = "Ok"
    durations: list[list[float | None]] | None = Field(None, exclude_if=lambda cells: cells is None)
    distances: list[list[float | None]] | None = Field(None, exclude_if=lambda cells: cells is None)
    sources: list[OsrmWaypoint] | None = Field(None, exclude_if=lambda waypoints: waypoints is None)
    destinations: list[OsrmWaypoint] | None = Field(None, exclude_if=lambda waypoints: waypoints is None)
    proven: bool
    notes: list[str]


class OsrmFault(BaseModel):
    code: str = Field(examples=["NoRoute"])
    message: str
