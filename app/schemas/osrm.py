"""The options and replies of OSRM's route, trip, table and nearest services."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field

from planner.fields import Document
from planner.guidance.bearings import Modifier
from planner.guidance.turns import ManeuverType
from planner.network.roads import Size, VehicleKind
from planner.routing.query import DepartAt
from planner.routing.results import LineString
from planner.search.certificate import Certificate

Geometry = str | LineString
Annotation = Literal["duration", "distance", "speed", "weight", "nodes", "datasources"]
_Measure = Annotated[float, Field(gt=0)]
_NAMES = "|".join(get_args(Annotation))


def _if_any(**details: Any) -> Any:
    """OSRM leaves out what it has not got, where the rest of the API says null."""
    return Field(None, exclude_if=lambda value: value is None, **details)


class PlaceOptions(Document):
    radiuses: str | None = Field(None, description="Metres for each place. Default: `unlimited`.")
    bearings: str = Field("", description="`degrees,range` or nothing for each place.")
    approaches: str = Field("", description="`curb`, `unrestricted` or nothing for each place.")
    exclude: str = Field("", description="Any of `toll`, `ferry` and `motorway`, with commas between.")
    vehicle: VehicleKind = "car"
    height_m: _Measure | None = None
    width_m: _Measure | None = None
    length_m: _Measure | None = None
    weight_t: _Measure | None = None
    max_kph: _Measure | None = None
    skip_waypoints: bool = False
    hints: str = Field("", description="Ignored.")
    generate_hints: bool = Field(True, description="Ignored.")
    snapping: Literal["default", "any"] = Field("default", description="Ignored.")

    @property
    def vehicle_fields(self) -> dict[str, Any]:
        measures = self.model_dump(include={*Size.model_fields, "max_kph"}, exclude_none=True)
        return {"kind": self.vehicle} | measures


class NearestOptions(PlaceOptions):
    number: int = Field(1, ge=1, le=100)


class Options(PlaceOptions):
    depart_at: DepartAt = None
    live: bool = Field(True, description="Whether to use today's readings and incidents.")
    confidence: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None, description="Durations are then kept with this chance. Without it they are means."
    )


class ShapeOptions(Options):
    """What is told of a route."""

    steps: bool = False
    geometries: Literal["polyline", "polyline6", "geojson"] = "polyline"
    overview: Literal["simplified", "full", "by_legs", "false"] = "simplified"
    annotations: str = Field("false", pattern=rf"^(true|false|({_NAMES})(,({_NAMES}))*)$")


class RouteOptions(ShapeOptions):
    alternatives: str = Field("false", pattern=r"^(true|false|[0-9])$")
    continue_straight: Literal["default", "true", "false"] = Field(
        "default", description="`true` forbids turning round at a stop, and `false` allows it."
    )


class TripOptions(ShapeOptions):
    roundtrip: bool = Field(True, description="Whether the trip returns to where it began.")
    source: Literal["any", "first"] = "any"
    destination: Literal["any", "last"] = "any"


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
