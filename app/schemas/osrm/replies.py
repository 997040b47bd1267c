"""The replies of OSRM's services."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from planner.guidance.bearings import Modifier
from planner.guidance.turns import ManeuverType
from planner.routing.results import LineString
from planner.search.certificate import Certificate

Geometry = str | LineString


def _if_any(**details: Any) -> Any:
    """OSRM leaves out what it has not got, where the rest of the API says null."""
    return Field(None, exclude_if=lambda value: value is None, **details)


class OsrmWaypoint(BaseModel):
    name: str
    location: list[float]
    distance: float
    hint: str = ""
    moved_m: float | None = _if_any(description="How far it was moved from the nearest road, if it was.")
    nodes: list[int] | None = _if_any(description="From `nearest`: the OpenStreetMap nodes on either side.")


class OsrmManeuver(BaseModel):
    type: ManeuverType
    modifier: Modifier | None = _if_any()
    exit: int | None = _if_any()
    location: list[float]
    bearing_before: int
    bearing_after: int
    instruction: str


class OsrmIntersection(BaseModel):
    location: list[float]
    bearings: list[int]
    entry: list[bool]
    way_in: int | None = _if_any(serialization_alias="in")
    out: int | None = _if_any()
    classes: list[str] | None = _if_any()


class OsrmStep(BaseModel):
    name: str
    ref: str | None = _if_any()
    destinations: str | None = _if_any()
    exits: str | None = _if_any()
    mode: Literal["driving", "ferry"]
    driving_side: Literal["right", "left"]
    geometry: Geometry
    maneuver: OsrmManeuver
    distance: float
    duration: float
    weight: float
    intersections: list[OsrmIntersection]


class OsrmAnnotation(BaseModel):
    """A figure for each segment of the leg's full line, and a node for each of its points."""

    duration: list[float] | None = _if_any()
    distance: list[float] | None = _if_any()
    speed: list[float] | None = _if_any()
    weight: list[float] | None = _if_any()
    nodes: list[int] | None = _if_any()
    datasources: list[int] | None = _if_any()
    metadata: dict[str, list[str]] | None = _if_any()


class OsrmLeg(BaseModel):
    summary: str
    distance: float
    duration: float
    weight: float
    steps: list[OsrmStep]
    geometry: Geometry | None = _if_any()
    annotation: OsrmAnnotation | None = _if_any()


class OsrmRoute(BaseModel):
    geometry: Geometry | None = _if_any()
    distance: float
    duration: float
    weight: float
    weight_name: Literal["duration"] = "duration"
    legs: list[OsrmLeg]


class OsrmRoutes(BaseModel):
    code: Literal["Ok"] = "Ok"
    routes: list[OsrmRoute]
    waypoints: list[OsrmWaypoint] | None = _if_any()
    certificate: Certificate
    notes: list[str]
    traffic_version: int


class OsrmTripWaypoint(OsrmWaypoint):
    trips_index: int = 0
    waypoint_index: int = Field(description="Its position in the trip.")


class OsrmTrips(BaseModel):
    code: Literal["Ok"] = "Ok"
    trips: list[OsrmRoute]
    waypoints: list[OsrmTripWaypoint] | None = _if_any(description="In the order of the coordinates.")
    certificate: Certificate
    notes: list[str]
    traffic_version: int


class OsrmTable(BaseModel):
    code: Literal["Ok"] = "Ok"
    durations: list[list[float | None]] | None = _if_any()
    distances: list[list[float | None]] | None = _if_any()
    sources: list[OsrmWaypoint] | None = _if_any()
    destinations: list[OsrmWaypoint] | None = _if_any()
    proven: bool
    notes: list[str]
    traffic_version: int


class OsrmNearest(BaseModel):
    code: Literal["Ok"] = "Ok"
    waypoints: list[OsrmWaypoint] | None = _if_any()


class OsrmFault(BaseModel):
    code: str = Field(examples=["NoRoute"])
    message: str


class OsrmTracepoint(OsrmWaypoint):
    matchings_index: int
    waypoint_index: int | None = Field(description="Null where no leg ends.")
    alternatives_count: int = Field(0, description="Always 0.")


class OsrmMatching(OsrmRoute):
    confidence: float = Field(description="The share of its coordinates that lie where its path puts them.")


class OsrmMatches(BaseModel):
    code: Literal["Ok"] = "Ok"
    matchings: list[OsrmMatching]
    tracepoints: list[OsrmTracepoint | None] | None = _if_any()
