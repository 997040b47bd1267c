"""Read the stops of a round from a table."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from app.schemas.tables import TableLayout
from app.services.clock_times import read_span
from app.services.tables.cells import POINT_FIELDS, instant_cells, number_cells, point_cells
from app.services.tables.columns import ignored_columns, open_table, refuse_unread_times
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.readers.tables.table import Rows, Table
from planner.readers.tables.titles import column_key
from planner.routing.query import MAX_STOPS, Visit

_SPELLINGS = {
    **POINT_FIELDS,
    "id": ("id", "stop_id"),
    "node": ("node", "node_id", "at", "place", "address"),
    "dwell_s": ("dwell_s", "service_s"),
    "dwell_min": ("dwell_min", "dwell_minutes", "service_min", "service_minutes"),
    "dwell_sd_s": ("dwell_sd_s", "service_sd_s"),
    "earliest": ("earliest", "window_start", "time_window_start"),
    "latest": ("latest", "window_end", "time_window_end"),
}
_DWELL_TITLE = re.compile("dwell|duration|^stay|(service|stop)time")
_NO_FRACTION = re.compile(r"(?<=:\d\d:\d\d)\.0+$")  # of a second, as Parquet's times of day have


class StopTable(NamedTuple):
    visits: list[Visit]
    notes: list[str]


def read_stops(
    path: Path, layout: TableLayout, day: date, now: datetime, dwell_s: float | None = None
) -> StopTable:
    """A time without a date is on `day`. `dwell_s` fills the blanks of that column."""
    table, visits = open_table(path, _SPELLINGS, layout, "file"), list[Visit]()
    if {"lon", "lat"} & set(table.columns) or not {"node", "id"} & set(table.columns):
        table.require("lon", "lat")
    notes = ignored_columns(table, _SPELLINGS)
    if not {"earliest", "latest"} & set(table.columns):
        refuse_unread_times(table, "call it earliest or latest")
    _check_dwell_columns(table, has_default=dwell_s is not None)
    for rows in table.batches(keeps_all=True):
        if len(visits) + len(rows) > MAX_STOPS + 1:  # the first may be the depot
            raise TooLargeError(f"file: a round may have {MAX_STOPS} stops; split it")
        rows.refuse_overlong()
        visits += _visits(rows, day, now, dwell_s)
    if not visits:
        raise InvalidInputError("file: it has no rows below its header")
    return StopTable(visits, notes)


def _check_dwell_columns(table: Table, has_default: bool) -> None:
    """A round that passed over the time at its stops would promise too much."""
    known = {"dwell_s", "dwell_min"} & set(table.columns)
    if len(known) > 1:
        raise InvalidInputError("file: dwell_s and dwell_min mean the same; keep one")
    suspects = [title for title in table.unknown_columns if _DWELL_TITLE.search(column_key(title))]
    if suspects and not (known or has_default):
        raise InvalidInputError(
            f"file: the column {suspects[0]!r:.80} seems to hold the time at each stop; "
            "call it dwell_s or dwell_min, or remove it"
        )


def _visits(rows: Rows, day: date, now: datetime, usual_dwell_s: float | None) -> list[Visit]:
    names, visits = rows.text("id"), []
    nodes = rows.text("node") if {"node", "lon"} & set(rows.table.columns) else names
    places = [point or node for point, node in zip(point_cells(rows, ""), nodes, strict=True)]
    dwells = _dwells_s(rows), number_cells(rows, "dwell_sd_s")
    windows = (
        [text and _NO_FRACTION.sub("", text) for text in instant_cells(rows, column)]
        for column in ("earliest", "latest")
    )
    for line, name, place, dwell_s, sd_s, *window in zip(
        rows.lines.tolist(), names, places, *dwells, *windows, strict=True
    ):
        where = f"file: line {line}"
        if place is None:
            raise InvalidInputError(f"{where}: give lon and lat, a place or a node")
        earliest, latest = read_span(window, day, now, [f"{where}: earliest", f"{where}: latest"])
        fields = {"id": name, "at": place, "earliest": earliest, "latest": latest}
        visits.append(
            parse(Visit, fields | _dwelling(usual_dwell_s if dwell_s is None else dwell_s, sd_s), where)
        )
    return visits


def _dwells_s(rows: Rows) -> list[Any]:
    if "dwell_min" not in rows.table.columns:
        return number_cells(rows, "dwell_s")
    return [60 * cell if isinstance(cell, int | float) else cell for cell in number_cells(rows, "dwell_min")]


def _dwelling(mean_s: Any, sd_s: Any) -> dict[str, Any]:
    if sd_s:
        return {"service": {"kind": "lognormal", "mean_s": mean_s or 0, "sd_s": sd_s}}
    return {} if mean_s is None else {"dwell_s": mean_s}
