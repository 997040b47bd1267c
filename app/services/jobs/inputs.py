"""The rows of a job, from JSON or from two lists of places. Workers check each row's fields."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import msgspec

from app.schemas.jobs import JobOptions, JobRequest, NamedPoint
from app.services.exports.spreadsheets import PLAIN_CSV, CsvStyle
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.readers.text import as_utf8, check_values, decode_json

MAX_ROWS = 10_000_000
MAX_JSON_BYTES = 256 << 20
MAX_DEFAULTS_BYTES = 1 << 20
_MAX_JSON_VALUES = 20_000_000
MAX_PLACES = 1_000_000
_MAX_ROW_BYTES = 4 << 30
# A row with this field fails with its text, which tells of a fault in the row's line of a table.
FAULT = "$fault"

Place = tuple[str, Any]  # a label, and a node's id or a point


@dataclass(frozen=True)
class Batch:
    queries: Iterator[bytes]  # each in JSON
    defaults: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    csv_style: CsvStyle = PLAIN_CSV


def read_request(body: bytes) -> tuple[JobOptions, Batch]:
    """Read a `JobRequest`. Its queries are only split apart, which is quick and takes little memory."""
    body = as_utf8(body, "the body")
    check_values(body, _MAX_JSON_VALUES, "the body", "send a CSV or Parquet file")
    parts = decode_json(body, dict[str, msgspec.Raw], "the body")
    queries = decode_json(parts.pop("queries", b"null"), list[msgspec.Raw] | None, "queries")
    defaults = read_defaults(bytes(parts.pop("defaults", b"null")))
    if any(bytes(part).count(b",") > 3 * MAX_PLACES for part in parts.values()):
        raise TooLargeError(f"origins and destinations may each have {MAX_PLACES:,} places")
    request = parse(JobRequest, {name: decode_json(part, Any, name) for name, part in parts.items()})
    match queries, request.origins, request.destinations:
        case list(), None, None:
            check_size(len(queries), len(body))
            return request, Batch(map(bytes, queries), defaults)
        case None, list(origins), list(destinations):
            return request, Batch(all_pairs(_places(origins), _places(destinations)), defaults)
    raise InvalidInputError("give either queries, or both origins and destinations")


def read_defaults(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_DEFAULTS_BYTES:
        raise TooLargeError(f"defaults: they may have {MAX_DEFAULTS_BYTES >> 20} MB")
    return decode_json(text, dict[str, Any] | None, "defaults") or {}


def all_pairs(origins: Sequence[Place], destinations: Sequence[Place]) -> Iterator[bytes]:
    """A row from each origin to each destination, the destination changing fastest."""
    size = len(msgspec.json.encode(origins)) * len(destinations)
    size += len(msgspec.json.encode(destinations)) * len(origins)
    check_size(len(origins) * len(destinations), 2 * size)  # each label is written twice
    return (
        msgspec.json.encode(
            {"id": f"{a}:{b}", "origin_id": a, "destination_id": b, "origin": start, "destination": end}
        )
        for (a, start), (b, end) in product(origins, destinations)
    )


def check_size(row_count: int, byte_count: int) -> None:
    if row_count > MAX_ROWS or byte_count > _MAX_ROW_BYTES:
        raise TooLargeError(
            f"a job may have {MAX_ROWS:,} rows and {_MAX_ROW_BYTES >> 30} GB of queries; split it"
        )


def _places(ends: list[str | NamedPoint]) -> list[Place]:
    return [
        (end, end)
        if isinstance(end, str)
        else (end.id or str(number), end.model_dump(exclude={"id"}, exclude_unset=True))
        for number, end in enumerate(ends, 1)
    ]
