"""Which roads were driven: the queries and replies of map matching (docs/matching.md)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from os import PathLike
from typing import Annotated, Any, Literal, NotRequired, cast
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, with_config
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from planner.arrays import Floats
from planner.errors import InvalidInputError, OffNetworkError
from planner.fields import Instant, Latitude, LocalTime, Longitude, parse
from planner.geometry import distances_m
from planner.graph.topology import Topology
from planner.interop.frames import Tabular, point_shape
from planner.interop.values import Frame, plain
from planner.matching.batches import Batch, add_to_report, match_batch
from planner.matching.options import MatchOptions
from planner.matching.reports import MatchReport, Verdict
from planner.matching.roads import Roads, roads_of
from planner.matching.stream import Executor, map_extent, match_pings
from planner.matching.trips import Trips
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.readers.pings.store import PING, TraceId
from planner.routing.results import LineString
from planner.routing.router import Router

MAX_POINTS = 100_000
_MAX_FIELDS = 100  # pydantic would report each unknown one
# Points without times are taken to be passed at this speed, by roads up to ten times the straight way.
_UNTIMED_KPH, _UNTIMED_OPTIONS = 36.0, {"max_kph": 360.0, "stop_s": 1e9}
Status = Literal["matched", "standing", "repeated", "impossible_speed", "off_map", "outlier", "isolated"]


# A model for each ping would take longer to make than the ping takes to match.
@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
class Ping(TypedDict):
    lon: Longitude
    lat: Latitude
    time: NotRequired[Instant | None]


def _refuse_many_fields(points: Any) -> Any:
    if type(points) is list and any(type(point) is dict and len(point) > _MAX_FIELDS for point in points):
        raise ValueError("a point has only lon, lat and time; remove its other fields")
    return points


class MatchQuery(MatchOptions):
    points: Annotated[
        list[Ping], Field(min_length=2, max_length=MAX_POINTS), BeforeValidator(_refuse_many_fields)
    ] = Field(description="One vehicle's pings. Give a time for all, in any order, or for none.")
    annotations: StrictBool = Field(False, description="Tell what became of each point.")


@dataclass(frozen=True)
class MatchedTrip:
    vehicle_id: str | None
    trip_id: str | None  # several trips share one if it was cut
    depart_at: LocalTime | None
    arrive_at: LocalTime | None
    duration_s: float | None
    distance_m: float
    ping_count: int
    noise_m: float
    starts_at_rest: bool
    ends_at_rest: bool
    edges: list[str]
    shares: list[float]  # of each edge, that was driven
    geometry: LineString


@dataclass(frozen=True)
class MatchedPoint:
    """Only a matched point has more than its status."""

    status: Status
    trip: int | None = None  # its position in `trips`
    edge: str | None = None
    lon: float | None = None
    lat: float | None = None
    offset_m: float | None = None  # from where it was sent
    along_m: float | None = None  # from the start of its trip


@dataclass(frozen=True, repr=False)
class MatchReply(Tabular):
    trips: list[MatchedTrip]
    report: MatchReport
    points: list[MatchedPoint] | None = None  # with `annotations`, one for each that was given

    def tables(self) -> dict[str, Iterable[Any]]:
        points = (vars(at) | {"geometry": point_shape(at.lon, at.lat)} for at in self.points or ())
        return {"trips": self.trips, "points": points}


def match(
    network: Network | Router,
    pings: Sequence[Mapping[str, Any]] | MatchQuery | Mapping[str, Any] | Source | list[Source],
    progress: Progress = no_progress,
    executor: Executor | None = None,
    **options: Any,
) -> MatchReply:
    """Find the roads that GPS pings were sent from, and cut them into trips.

    For files whose trips would not fit in memory, `planner.matching.stream.match_pings` gives arrays.

    Args:
        network: The roads. A `Router` keeps its index between calls, and so is quicker for many.
        pings: One vehicle's points, each `{"lon", "lat", "time"}`, or the fields of `MatchQuery`; or one or
            more DataFrames, or CSV, XLSX, Parquet or GPX files.
        progress: For files, is told the stage and the share of it that is done.
        executor: For files, where the work is done. Default: a thread for each core.
        options: `stop_s`, `noise_m` and `max_kph`. For points also `annotations`, and for files `columns`,
            `date_order` and `decimal_mark`.
    """
    topology = network.topology if isinstance(network, Router) else Topology(network)
    first = next(iter(pings), None) if isinstance(pings, list) else pings
    if isinstance(first, str | PathLike | Frame) or (
        isinstance(first, tuple) and isinstance(first[0], PathLike)
    ):
        report, files = MatchReport(), cast(list[Source], pings)
        batches = match_files(topology, files, report, progress, executor, **options)
        return MatchReply([trip for _, trips in batches for trip in trips], report)
    fields = dict(pings) if isinstance(pings, Mapping | MatchQuery) else {"points": pings}
    return answer_match(topology, parse(MatchQuery, plain(fields | options)))


def match_files(
    topology: Topology,
    files: Source | list[Source],
    report: MatchReport,
    progress: Progress = no_progress,
    executor: Executor | None = None,
    **options: Any,
) -> Iterator[tuple[Trips, list[MatchedTrip]]]:
    """Each batch as arrays and as replies. `report` is complete when the last has been taken."""
    reading = parse(
        ReadOptions, {name: options.pop(name) for name in ReadOptions.model_fields if name in options}
    )
    ids: list[TraceId] = []
    chosen = parse(MatchOptions, plain(options))
    for trips in match_pings(
        topology,
        files,
        report,
        reading=reading,
        options=chosen,
        progress=progress,
        executor=executor,
        trace_ids=ids,
    ):
        yield trips, _describe_trips(roads_of(topology), trips, ids, is_timed=True)


def answer_match(topology: Topology, query: MatchQuery) -> MatchReply:
    roads, report = roads_of(topology), MatchReport(traces=1)
    points = np.array([[point["lon"] for point in query.points], [point["lat"] for point in query.points]]).T
    utc_s = _unix_seconds([point.get("time") for point in query.points], roads.zone)
    batch, is_timed = match_points(roads, points, utc_s, query), utc_s is not None
    if (
        not len(batch.trips)
        and np.isin(batch.verdict, [Verdict.OFF_MAP, Verdict.REPEATED, Verdict.IMPOSSIBLE_SPEED]).all()
    ):
        raise OffNetworkError(f"points: none lies near a road; {map_extent(topology)}")
    add_to_report(report, batch, ["points"])
    report.examples, report.driven_s = [], report.driven_s * is_timed  # annotations tell of each point
    trips = _describe_trips(roads, batch.trips, [TraceId(None, None)], is_timed)
    return MatchReply(trips, report, _describe_points(roads, batch) if query.annotations else None)


def _unix_seconds(times: list[datetime | None], zone: ZoneInfo) -> Floats | None:
    if not any(times):
        return None
    if not all(times):
        raise InvalidInputError(f"points[{times.index(None)}].time: give a time for all points, or for none")
    aware = (at if at.tzinfo else to_utc(at, zone, f"points[{i}].time") for i, at in enumerate(times) if at)
    return np.array([at.timestamp() for at in aware])


def match_points(roads: Roads, points: Floats, utc_s: Floats | None, options: MatchOptions) -> Batch:
    """Match one trace. The `line` of each ping is its position in `points`."""
    if utc_s is None:
        utc_s = np.r_[0.0, np.cumsum(distances_m(points[:-1], points[1:]) * 3.6 / _UNTIMED_KPH + 1e-3)]
        options = options.model_copy(update=_UNTIMED_OPTIONS)
    pings = np.zeros(len(points), PING)
    pings["lon"], pings["lat"], pings["utc_s"], pings["line"] = *points.T, utc_s, np.arange(len(points))
    return match_batch(roads, pings, options)


def _describe_trips(roads: Roads, trips: Trips, ids: Sequence[TraceId], is_timed: bool) -> list[MatchedTrip]:
    lines = roads.lines(trips.edge, trips.from_share, trips.to_share, trips.first_edge)
    edge_ids, shares = roads.network.edges.ids, (trips.to_share - trips.from_share).round(6)
    lengths_m = trips.across(trips.along(roads.stated_length_m[trips.edge])).round(1).tolist()
    starts_at_rest, ends_at_rest, described = trips.starts_at_rest.tolist(), trips.ends_at_rest.tolist(), []
    for trip, (first, end) in enumerate(pairwise(trips.first_ping.tolist())):
        rows, (depart_s, arrive_s) = slice(*trips.first_edge[trip : trip + 2]), trips.utc_s[[first, end - 1]]
        described.append(
            MatchedTrip(
                **ids[int(trips.trace[trip])]._asdict(),
                depart_at=datetime.fromtimestamp(depart_s, roads.zone) if is_timed else None,
                arrive_at=datetime.fromtimestamp(arrive_s, roads.zone) if is_timed else None,
                duration_s=round(float(arrive_s - depart_s), 3) if is_timed else None,
                distance_m=lengths_m[trip],
                ping_count=end - first,
                noise_m=float(trips.noise_m[trip]),
                starts_at_rest=starts_at_rest[trip],
                ends_at_rest=ends_at_rest[trip],
                edges=[edge_ids[edge] for edge in trips.edge[rows].tolist()],
                shares=shares[rows].tolist(),
                geometry=LineString("LineString", lines[trip].tolist()),
            )
        )
    return described


def _describe_points(roads: Roads, batch: Batch) -> list[MatchedPoint]:
    trips, edge_ids = batch.trips, roads.network.edges.ids
    bare = [MatchedPoint(cast(Status, verdict.name.lower())) for verdict in Verdict]
    points = [bare[verdict] for verdict in batch.verdict.tolist()]
    trip, edge = np.repeat(np.arange(len(trips)), np.diff(trips.first_ping)), trips.edge[trips.row]
    along_m = trips.along(roads.stated_length_m[trips.edge])
    along_m -= along_m[trips.first_ping[trip]]
    figures = np.column_stack(
        [roads.points_at(edge, trips.share).round(7), trips.offset_m.round(1), along_m.round(1)]
    )
    for line, number, on, rest in zip(*(c.tolist() for c in (trips.line, trip, edge, figures)), strict=True):
        points[line] = MatchedPoint("matched", number, edge_ids[on], *rest)
    return points
