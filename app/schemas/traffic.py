"""Requests and replies about today's traffic."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec
from pydantic import BaseModel, Field

from planner.errors import TooLargeError
from planner.feeding.collector import IntakeReport
from planner.feeding.documents import MAX_DOCUMENTS, Reading, ReadingList
from planner.fields import Document, Instant, LocalTime, Text, parse
from planner.live.incidents import Drawing
from planner.live.state import Counts
from planner.live.status import TrafficStatus
from planner.readers.text import as_utf8, decode_json
from planner.routing.results import LineString

_FlatObjects = list[dict[str, str | int | float | bool | None]]


@dataclass
class ReadingsReply(IntakeReport):
    traffic_version: int = 0  # the first that holds them, or a later one
    readings: Counts = field(default_factory=Counts)  # what became of those that were accepted


class MultiLineString(BaseModel):
    type: Literal["MultiLineString"]
    coordinates: list[list[list[float]]]


class IncidentReply(BaseModel):
    id: str
    start: LocalTime
    end: LocalTime
    closed: bool
    speed_kph: float | None
    description: str | None
    geometry: Drawing | None = Field(description="As it was given.")
    edges: list[str] = Field(description="Those that it covers on this network.")
    roads: MultiLineString = Field(description="The lines of those edges.")
    traffic_version: int = Field(description="The version since which it has been as it is.")


class IncidentList(BaseModel):
    traffic_version: int
    incidents: list[IncidentReply]


@dataclass(frozen=True)
class TrafficReport(TrafficStatus):
    """`coverage` is, by confidence, the share of recent journeys that took no longer than was foretold."""

    feed_age_s: float | None  # from the newest reading until now
    stored_readings: int
    retention_days: float


class SlowRoadsQuery(Document):
    at: Instant | None = Field(None, description="Default: now.")
    min_factor: float = Field(1.2, ge=1, le=1000)
    limit: int = Field(5000, ge=1, le=100_000)


class SlowRoadProperties(BaseModel):
    edge_id: str
    name: str | None
    factor: float = Field(description="How many times as long as usual the edge takes.")


class SlowRoad(BaseModel):
    type: Literal["Feature"]
    geometry: LineString | None
    properties: SlowRoadProperties


class SlowRoads(BaseModel):
    """GeoJSON, the slowest first."""

    type: Literal["FeatureCollection"]
    traffic_version: int
    at: LocalTime
    total: int = Field(description="Before `limit`.")
    features: list[SlowRoad]


class RefitRequest(Document):
    name: Text | None = Field(None, description="Default: the network's own, as its newest version.")
    holidays: Text | None = Field(None, description="As for `fit`.")


def read_readings(body: bytes) -> list[Reading]:
    """Those of a `ReadingList`. One that is too long, or nested, is refused before it is decoded."""
    body = as_utf8(body, "the body")
    if body.count(b"{") > 2 * MAX_DOCUMENTS or body.count(b",") > 10 * MAX_DOCUMENTS:
        raise _too_many_readings()
    parts = decode_json(body, dict[str, msgspec.Raw], "the body")
    given = decode_json(parts.pop("readings", b"null"), _FlatObjects | None, "readings")
    if len(given or ()) > MAX_DOCUMENTS:
        raise _too_many_readings()
    return parse(ReadingList, dict.fromkeys(parts) | {"readings": given}).readings


def _too_many_readings() -> TooLargeError:
    return TooLargeError(f"readings: there may be {MAX_DOCUMENTS:,}; send them in parts, or as a file")
