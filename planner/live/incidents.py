"""Incidents as users state them, and the edges of a network that each one covers."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import AfterValidator, Field, StrictBool, model_validator

from planner.arrays import Flags, Longs
from planner.errors import InvalidInputError, OffNetworkError
from planner.fields import Document, Id, Instant, Number
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.traffic.incidents import EdgeIncident
from planner.units import DAY_S

if TYPE_CHECKING:
    from planner.live.drawings import RoadShapes
    from planner.readers.observations.named_edges import NamedEdges

MAX_INCIDENT_EDGES, MAX_CORNERS, MAX_RINGS = 100_000, 10_000, 20


def _in_degrees(position: list[float]) -> list[float]:
    if abs(position[0]) > 180 or abs(position[1]) > 90:
        raise ValueError("give a longitude and then a latitude, in degrees")
    return position[:2]


_Position = Annotated[list[Number], Field(min_length=2, max_length=3), AfterValidator(_in_degrees)]
_Ring = Annotated[list[_Position], Field(min_length=4, max_length=MAX_CORNERS)]


class DrawnLine(Document):
    """In the direction of travel."""

    type: Literal["LineString"]
    coordinates: Annotated[list[_Position], Field(min_length=2, max_length=MAX_CORNERS)]


class DrawnArea(Document):
    type: Literal["Polygon"]
    coordinates: Annotated[list[_Ring], Field(min_length=1, max_length=MAX_RINGS)]


Drawing = Annotated[DrawnLine | DrawnArea, Field(discriminator="type")]


class Incident(Document):
    """Roads that are closed, or driven at one speed, by a vehicle that enters them from `start` to `end`."""

    start: Instant
    end: Instant
    edges: Annotated[list[Id], Field(min_length=1, max_length=MAX_INCIDENT_EDGES)] | None = None
    geometry: Drawing | None = Field(None, description="GeoJSON, in place of `edges`.")
    closed: StrictBool = False
    speed_kph: Annotated[Number, Field(gt=0, le=250)] | None = None
    description: Annotated[str, Field(strict=True, max_length=1000, pattern=r"^[^\x00]*$")] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.edges is None) == (self.geometry is None):
            raise ValueError("give either edges or geometry")
        if self.closed == (self.speed_kph is not None):
            raise ValueError('give either "closed": true or speed_kph')
        return self

    def span(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        """In UTC."""
        start, end = to_utc(self.start, zone, "start"), to_utc(self.end, zone, "end")
        if end <= start:
            raise InvalidInputError("end: it must be after start")
        return start, end


class IncidentLocator:
    """Finds incidents on one network."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def locate(self, incident_id: str, incident: Incident) -> EdgeIncident:
        """Passes over what the network lacks, as befits an incident that was stated for an earlier map."""
        edges = self._found(incident)
        edges = edges[(edges >= 0) & self._can_take(edges, incident)]
        start, end = incident.span(ZoneInfo(self._network.settings.timezone))
        return EdgeIncident(incident_id, edges.astype(np.int32), start, end, incident.speed_kph)

    def check(self, incident: Incident) -> None:
        """Refuse an incident of which some part would have no effect."""
        ids, edges = self._network.edges.ids, self._found(incident)
        if incident.edges and (edges < 0).any():
            unknown = next(edge for edge in incident.edges if self._named.parts([edge]).values[0] < 0)
            raise InvalidInputError(f"edges: the network has no edge {unknown!r:.80}")
        if not len(edges):
            fault = "the area holds no road"
            if isinstance(incident.geometry, DrawnLine):
                fault = "no road runs along the line; draw it on the road, in the direction of travel"
            raise OffNetworkError(f"geometry: {fault}. Each point is a longitude and then a latitude")
        for edge in edges[~self._can_take(edges, incident)][:1]:
            fault = (
                "has no length_m" if np.isnan(self._network.edges.length_m[edge]) else "would take over a day"
            )
            raise InvalidInputError(f"speed_kph: the edge {ids[edge]!r:.80} {fault}; close it instead")

    def _can_take(self, edges: Longs, incident: Incident) -> Flags:
        if incident.speed_kph is None:
            return np.ones(len(edges), np.bool_)
        return np.asarray(3.6 * self._network.edges.length_m[edges] <= incident.speed_kph * DAY_S)

    def _found(self, incident: Incident) -> Longs:
        match incident.geometry:
            case DrawnLine(coordinates=line):
                return self._shapes.along(np.array(line))
            case DrawnArea(coordinates=rings):
                return self._shapes.within(list(map(np.array, rings)))
        named = self._named.parts(incident.edges or []).values
        return np.array(list(dict.fromkeys(named.tolist())), np.int64)

    @cached_property
    def _named(self) -> "NamedEdges":
        from planner.readers.observations.named_edges import NamedEdges  # slow to import

        return NamedEdges(self._network)

    @cached_property
    def _shapes(self) -> "RoadShapes":
        from planner.live.drawings import RoadShapes  # slow to import

        return RoadShapes(self._network)
