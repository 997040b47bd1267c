"""Write a job's results, a block at a time. Tables and GeoJSON tell of each row's best route."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from io import BytesIO
from itertools import chain
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import msgspec

from app.schemas.jobs import ResultFormat
from app.services.exports.spreadsheets import PLAIN_CSV, CsvStyle, csv_rows
from app.services.wording.figures import word_distance
from planner.errors import TooLargeError

Blocks = Iterable[list[bytes]]
_QUANTILES = {"p50_s": "0.5", "p80_s": "0.8", "p90_s": "0.9", "p95_s": "0.95", "p99_s": "0.99"}
_COLUMNS = {
    **dict.fromkeys(("id", "origin_id", "destination_id", "status", "objective", "depart_at"), "string"),
    **dict.fromkeys(("value", "bound", "mean_s", "sd_s"), "double"),
    **dict.fromkeys(_QUANTILES, "int64"),
    **dict.fromkeys(("on_time_probability", "distance_m", "assumed_share"), "double"),
    **dict.fromkeys(("error_code", "error_detail"), "string"),
    **dict.fromkeys(("origin_moved_m", "destination_moved_m"), "double"),
    **dict.fromkeys(("notes", "steps"), "string"),
    "traffic_version": "int64",
    "live_share": "double",
    **dict.fromkeys(("incidents", "avoided_incidents"), "string"),
}


_MAX_SHEET_ROWS = (1 << 20) - 1
_PIECE_BYTES = 1 << 20


class _Step(msgspec.Struct):
    instruction: str
    distance_m: float | None


class _Snap(msgspec.Struct):
    moved_m: float | None = None


class _Route(msgspec.Struct):
    """The long lists are left undecoded."""

    depart_at: str
    mean_s: float
    sd_s: float
    quantiles_s: dict[str, int]
    on_time_probability: float | None
    distance_m: float | None
    assumed_share: float
    geometry: msgspec.Raw
    steps: list[_Step] | None = None
    live_share: float = 0.0
    incidents: list[str] = []


class _Reply(msgspec.Struct):
    objective: str
    routes: list[_Route]
    certificate: dict[str, Any]
    snapped_origin: _Snap | None
    snapped_destination: _Snap | None
    notes: list[str]
    traffic_version: int = 0
    avoided_incidents: list[str] = []


class _Line(msgspec.Struct):
    id: str
    origin_id: str | None = None
    destination_id: str | None = None
    result: _Reply | None = None
    error: dict[str, Any] = {}


_read_line = msgspec.json.Decoder(_Line).decode


def check_format(result_format: ResultFormat, row_count: int) -> None:
    if result_format == "xlsx" and row_count > _MAX_SHEET_ROWS:
        raise TooLargeError(f"a sheet holds {_MAX_SHEET_ROWS:,} rows; ask for csv or parquet")


def _figures(line: _Line) -> dict[str, Any]:
    known: dict[str, Any] = msgspec.structs.asdict(line)
    if reply := line.result:
        best = reply.routes[0]
        known |= msgspec.structs.asdict(best) | reply.certificate | {"objective": reply.objective}
        known |= {column: best.quantiles_s[level] for column, level in _QUANTILES.items()}
        known |= {
            "origin_moved_m": reply.snapped_origin and (reply.snapped_origin.moved_m or None),
            "destination_moved_m": reply.snapped_destination and (reply.snapped_destination.moved_m or None),
            "traffic_version": reply.traffic_version,
            "incidents": " | ".join(best.incidents) or None,
            "avoided_incidents": " | ".join(reply.avoided_incidents) or None,
            "notes": " ".join(reply.notes) or None,
            "steps": best.steps and " | ".join(map(_step_in_words, best.steps)),
        }
    else:
        known |= {"status": "error", "error_code": line.error["code"], "error_detail": line.error["detail"]}
    return {column: known.get(column) for column in _COLUMNS}


def _step_in_words(step: _Step) -> str:
    return f"{step.instruction} ({word_distance(step.distance_m)})" if step.distance_m else step.instruction


def _write_jsonl(blocks: Blocks) -> Iterator[bytes]:
    return (b"\n".join([*lines, b""]) for lines in blocks if lines)


def write_csv(blocks: Blocks, style: CsvStyle = PLAIN_CSV) -> Iterator[bytes]:
    yield csv_rows([_COLUMNS], style, are_first=True)
    for lines in blocks:
        yield csv_rows((_figures(_read_line(line)).values() for line in lines), style)


def _write_xlsx(blocks: Blocks) -> Iterator[bytes]:
    import openpyxl  # slow to import
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
        cell.data_type = "s"  # even if it begins as a formula does
        return cell

    sheet = (workbook := openpyxl.Workbook(write_only=True)).create_sheet("Results")
    sheet.append(list(_COLUMNS))
    for line in chain.from_iterable(blocks):
        figures = _figures(_read_line(line))
        if figures["depart_at"]:  # a sheet has no time zones
            figures["depart_at"] = datetime.fromisoformat(figures["depart_at"]).replace(tzinfo=None)
        sheet.append([as_text(cell) if isinstance(cell, str) else cell for cell in figures.values()])
    with TemporaryFile() as file:
        workbook.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(_PIECE_BYTES), b"")


def _write_parquet(blocks: Blocks) -> Iterator[bytes]:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    schema, sink = pa.schema(_COLUMNS.items()), BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:
        for lines in filter(None, blocks):
            writer.write_table(pa.Table.from_pylist([_figures(_read_line(line)) for line in lines], schema))
            yield sink.getvalue()
            sink.seek(0)  # the writer counts its own position
            sink.truncate()
    yield sink.getvalue()


def _write_geojson(blocks: Blocks) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","features":['
    for number, lines in enumerate(filter(None, blocks)):
        yield (b",\n" if number else b"\n") + b",\n".join(map(_feature, lines))
    yield b"\n]}\n"


def _feature(text: bytes) -> bytes:
    line = _read_line(text)
    geometry = line.result.routes[0].geometry if line.result else None
    return msgspec.json.encode({"type": "Feature", "geometry": geometry, "properties": _figures(line)})


class Export(NamedTuple):
    media_type: str
    write: Callable[[Blocks], Iterator[bytes]]


EXPORTS: dict[ResultFormat, Export] = {
    "jsonl": Export("application/x-ndjson", _write_jsonl),
    "csv": Export("text/csv", write_csv),
    "xlsx": Export("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _write_xlsx),
    "parquet": Export("application/vnd.apache.parquet", _write_parquet),
    "geojson": Export("application/geo+json", _write_geojson),
}
