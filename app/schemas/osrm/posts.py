"""The JSON bodies of POSTs to OSRM's services."""
# Each body takes its service's options, and gives some of them another type.
# mypy: disable-error-code="assignment, misc"

from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictInt

from app.schemas.osrm.options import (
    MAX_COORDINATES,
    Annotation,
    MatrixOptions,
    NearestOptions,
    RouteOptions,
    TraceOptions,
    TripOptions,
)
from planner.fields import Document, Model, Number, parse

_EACH = Field(max_length=MAX_COORDINATES)
_Pair = Annotated[list[Number], Field(min_length=2, max_length=2)]
_WITH_COMMAS = ("exclude", "annotations")
# An address spells out true and false for these.
_WORDS = ("alternatives", "annotations", "continue_straight")


class Posted(Document):
    """In a POST, the options that an address packs into text are JSON lists."""

    coordinates: Annotated[list[_Pair], _EACH] | str = Field(description="`[lon, lat]`, or `polyline(...)`.")
    radiuses: Annotated[list[Number | Literal["unlimited"] | None], _EACH] = Field([])
    bearings: Annotated[list[_Pair | None], _EACH] = Field([])
    approaches: Annotated[list[Literal["curb", "opposite", "unrestricted"] | None], _EACH] = Field([])
    exclude: Annotated[list[str], _EACH] = Field([])
    hints: Annotated[list[str | None], _EACH] = Field([])
    format: Literal["json"] = "json"

    def as_address(self, kind: type[Model]) -> tuple[str, Model]:
        """The coordinates and the options as a GET would give them, so that one reader serves both."""
        given = {name: getattr(self, name) for name in self.model_fields_set - {"coordinates", "format"}}
        options = {
            name: _packed(value, "," if name in _WITH_COMMAS else ";")
            if isinstance(value, list) or name in _WORDS
            else value
            for name, value in given.items()
            if value != []
        }
        return _packed(self.coordinates, ";"), parse(kind, options)


class PostedRoute(Posted, RouteOptions):
    alternatives: StrictBool | StrictInt = False
    annotations: StrictBool | Annotated[list[Annotation], _EACH] = False
    continue_straight: StrictBool | Literal["default"] = "default"


class PostedTrip(Posted, TripOptions):
    annotations: StrictBool | Annotated[list[Annotation], _EACH] = False


class PostedTable(Posted, MatrixOptions):
    sources: Annotated[list[int], _EACH] = Field([])
    destinations: Annotated[list[int], _EACH] = Field([])
    annotations: Annotated[list[Literal["duration", "distance"]], _EACH] = Field([])


class PostedTrace(Posted, TraceOptions):
    timestamps: Annotated[list[StrictInt], _EACH] = Field([])
    waypoints: Annotated[list[StrictInt], _EACH] = Field([])
    annotations: StrictBool | Annotated[list[Annotation], _EACH] = False


class PostedNearest(Posted, NearestOptions):
    pass


def _packed(value: Any, separator: str) -> str:
    if isinstance(value, list):
        return separator.join(_packed(part, ",") for part in value)
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
