"""Write matched trips, a batch at a time. JSON and GeoJSON end with the report."""

import json
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, NamedTuple

import msgspec

from app.schemas.matching import TripFormat
from app.services.exports.spreadsheets import csv_rows
from planner.matching.reports import MatchReport
from planner.routing.match import MatchedTrip

Batches = Iterable[list[MatchedTrip]]
_COLUMNS = {
    **dict.fromkeys(("vehicle_id", "trip_id", "depart_at", "arrive_at"), "string"),
    **dict.fromkeys(("duration_s", "distance_m"), "double"),
    "ping_count": "int64",
    "noise_m": "double",
    **dict.fromkeys(("starts_at_rest", "ends_at_rest"), "bool"),
}


def _fields(trip: MatchedTrip) -> dict[str, Any]:
    times = {name: at.isoformat() for name in ("depart_at", "arrive_at") if (at := getattr(trip, name))}
    return vars(trip) | times


def _feature(trip: MatchedTrip) -> dict[str, Any]:
    properties = _fields(trip)
    return {"type": "Feature", "geometry": properties.pop("geometry"), "properties": properties}


def _json_writer(
    opening: bytes, entry: Callable[[MatchedTrip], dict[str, Any]]
) -> Callable[[Batches, MatchReport, BinaryIO], None]:
    def write(batches: Batches, report: MatchReport, file: BinaryIO) -> None:
        for number, trips in enumerate(batches):
            file.write(b",\n" if number else opening)
            file.write(b",\n".join(msgspec.json.encode(entry(trip)) for trip in trips))
        file.write(b'\n],"report":' + msgspec.json.encode(report) + b"}\n")

    return write


def _write_csv(batches: Batches, _: MatchReport, file: BinaryIO) -> None:
    for number, trips in enumerate(batches):
        rows = [
            [*(fields[column] for column in _COLUMNS), json.dumps(fields["edges"])]
            for fields in map(_fields, trips)
        ]
        file.write(csv_rows(rows if number else [[*_COLUMNS, "edges"], *rows]))


def _write_parquet(batches: Batches, _: MatchReport, file: BinaryIO) -> None:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    schema = pa.schema(
        [*_COLUMNS.items(), ("edges", pa.list_(pa.string())), ("shares", pa.list_(pa.float64()))]
    )
    with pq.ParquetWriter(file, schema) as writer:
        for trips in batches:
            writer.write_table(pa.Table.from_pylist(list(map(_fields, trips)), schema))


class TripExport(NamedTuple):
    media_type: str
    write: Callable[[Batches, MatchReport, BinaryIO], None]


TRIP_EXPORTS: dict[TripFormat, TripExport] = {
    "json": TripExport("application/json", _json_writer(b'{"trips":[\n', _fields)),
    "geojson": TripExport(
        "application/geo+json", _json_writer(b'{"type":"FeatureCollection","features":[\n', _feature)
    ),
    "csv": TripExport("text/csv", _write_csv),
    "parquet": TripExport("application/vnd.apache.parquet", _write_parquet),
}
