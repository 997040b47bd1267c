"""Read GPS pings from tables and GPX files (docs/matching.md)."""

from collections.abc import Generator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Longs
from planner.readers.observations.members import members_of, packed_size
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import Progress, ReadOptions, Source
from planner.readers.observations.verdicts import Verdicts
from planner.readers.packing import check_inflation
from planner.readers.pings.gpx import GpxTable, is_gpx
from planner.readers.pings.store import PING, PingStore, TraceId
from planner.readers.tables.cells import whole_id
from planner.readers.tables.table import Rows, Table

# The names that each column goes by, the first of them our own.
_TIME, _LON, _LAT = (
    ("time", "timestamp", "datetime"),
    ("lon", "longitude", "lng", "long"),
    ("lat", "latitude"),
)
_IDS, _ROAD_IDS = TraceId._fields, ("edge_id", "tmc_code")


def holds_pings(files: Source | list[Source], columns: Mapping[Any, str] | None = None) -> bool:
    """Whether the first file is GPX, or a table that gives coordinates and names no roads."""
    with closing(_tables(files, ReadOptions.model_construct(columns=dict(columns or {})))) as tables:
        found = set(next((table.columns for table in tables), []))
    return bool(found & set(_LON) and found & set(_LAT)) and not found & set(_ROAD_IDS)


def read_pings(
    files: Source | list[Source],
    zone: ZoneInfo,
    options: ReadOptions,
    store: PingStore,
    counts: RowCounts,
    progress: Progress,
) -> None:
    """Fill `store` and `counts`. A table's times without an offset are local to `zone`."""
    packed_bytes, unpacked_bytes = packed_size(files), 0
    for table in _tables(files, options):
        columns = [
            next((name for name in names if name in table.columns), "") for names in (_TIME, _LON, _LAT)
        ]
        if not all(columns):
            raise table.lacks(
                "some of the columns time, lon and lat (the option columns maps other names to these)"
            )
        ids = [column for column in _IDS if column in table.columns]
        if not ids and len(counts.notes) < 3:
            counts.notes.append(
                f"{table.label} has no trip_id or vehicle_id, so it is taken for one vehicle."
            )
        store.files.append(table.label)
        regime = ["regime"] if store.regimes and "regime" in table.columns else []
        for rows in table.batches(columns + ids + regime):
            _read_rows(rows, columns, ZoneInfo("UTC") if isinstance(table, GpxTable) else zone, store, counts)
            check_inflation(unpacked_bytes + table.unpacked_bytes, packed_bytes, table.label)
            progress("reading", table.progress)
        unpacked_bytes += table.unpacked_bytes


def _tables(files: Source | list[Source], options: ReadOptions) -> Generator[Table, None, None]:
    known = {*_TIME, *_LON, *_LAT, *_IDS, *_ROAD_IDS, "regime"}
    mapping: dict[str, str] = dict(options.columns.items())
    for content, label, _ in members_of(files):
        if isinstance(content, Path) and is_gpx(content, label):
            yield GpxTable(content, label)
        else:
            order, mark = options.date_order, options.decimal_mark
            yield Table(content, known, mapping, date_order=order, decimal_mark=mark, label=label)


def _read_rows(rows: Rows, columns: list[str], zone: ZoneInfo, store: PingStore, counts: RowCounts) -> None:
    verdicts, (time, lon, lat) = Verdicts(rows, counts), columns
    pings, instants = np.zeros(len(rows), PING), rows.instants(time)
    verdicts.reject_undated(instants.clock_s, f"{time} {{}} is not a date and time from 1990 to 2099", time)
    pings["utc_s"] = instants.utc_s(zone)
    unsure = f"{time} {{}} is skipped or occurs twice in {zone.key}; give its offset"
    verdicts.reject(np.isnan(pings["utc_s"]), unsure, time)
    for field, column, limit in (("lon", lon, 180), ("lat", lat, 90)):
        pings[field] = rows.numbers(column)
        reason = f"{column} {{}} is not a number of degrees from -{limit} to {limit}"
        verdicts.reject(~(np.abs(pings[field]) <= limit), reason, column)

    (vehicle, vehicles), (trip, trips) = (_ids(rows, column) for column in _IDS)
    pings["is_trip"] = np.array([name is not None for name in trips])[trip]
    if any(column in rows.values for column in _IDS):
        has_vehicle = np.array([name is not None for name in vehicles])[vehicle]
        verdicts.reject(~has_vehicle & ~pings["is_trip"], "it has neither a trip_id nor a vehicle_id")
    else:
        vehicles = [rows.table.label] * len(vehicles)
    good = verdicts.close()
    pings["line"], pings["file"] = rows.lines, len(store.files) - 1
    pings, vehicle, trip = pings[good], vehicle[good], trip[good]
    if store.regimes:
        pings["regime"] = store.regimes.numbers(rows, good)

    _, first, pair = np.unique(vehicle * len(trips) + trip, return_index=True, return_inverse=True)
    order, numbers = np.argsort(first), np.empty(len(first), np.int64)
    appearing = zip(vehicle[first[order]].tolist(), trip[first[order]].tolist(), strict=True)
    numbers[order] = [store.number(TraceId(vehicles[v], trips[t])) for v, t in appearing]
    pings["trace"] = numbers[pair]
    store.add(pings)


def _ids(rows: Rows, column: str) -> tuple[Longs, list[str | None]]:
    positions, texts = rows.distinct(column)
    return positions.astype(np.int64), [text and whole_id(text) for text in texts.to_pylist()]
