"""The options of OSRM's services, as an address gives them."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from planner.fields import Document
from planner.network.roads import Size, VehicleKind
from planner.routing.query import DepartAt

MAX_COORDINATES = 5000
Annotation = Literal["duration", "distance", "speed", "weight", "nodes", "datasources"]
_Measure = Annotated[float, Field(gt=0)]
_NAMES = "|".join(get_args(Annotation))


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


class TraceOptions(ShapeOptions):
    timestamps: str = Field("", description="Unix seconds for each coordinate.")
    radiuses: str | None = Field(None, description="The GPS error at each. Default: estimated.")
    gaps: Literal["split", "ignore"] = Field(
        "split", description="`ignore` cuts the trace at no stop or gap."
    )
    tidy: bool = Field(False, description="Ignored: a trace is always tidied.")
    waypoints: str = Field("all", description="The indices of the coordinates at which legs end.")


class MatrixOptions(Options):
    sources: str = "all"
    destinations: str = "all"
    annotations: Literal["duration", "distance", "duration,distance", "distance,duration"] = "duration"
    prove: bool | None = Field(None, description="Default: only for tables of up to 100 cells.")
