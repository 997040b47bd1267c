"""Read the stops of a round from a CSV or Parquet file."""

import re
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from app.schemas.jobs import TableOptions
from app.services import job_tables as tables
from app.services.clock_times import read_span
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.readers.tables.table import Rows
from planner.routing.query import MAX_STOPS, Visit

_SPELLINGS = {
    **tables.POINT_FIELDS,
    "id": ("id", "stop_id"),
    "node": ("node", "node_id", "at", "place", "address"),
    "dwell_s": ("dwell_s", "service_s"),
    "dwell_sd_s": ("dwell_sd_s", "service_sd_s"),
    "earliest": ("earliest",),
    "latest": ("latest",),
}
_ANY_NETWORK = TableOptions(network="any")  # reading a table needs none
_NO_FRACTION = re.compile(r"(?<=:\d\d:\d\d)\.0+$")  # of a second, as Parquet's times of day have


class StopTable(NamedTuple):
    visits: list[Visit]
    notes: list[str]


def read_stops(path: Path, day: date, dwell_s: float | None = None) -> StopTable:
    """A time without a date is on `day`. `dwell_s` fills the blanks of that column."""
    table, visits = tables.open_table(path, _SPELLINGS, _ANY_NETWORK, "file"), list[Visit]()
    if {"lon", "lat"} & set(table.columns) or not {"node", "id"} & set(table.columns):
        table.require("lon", "lat")
    notes = tables.ignored_columns(table, list(_SPELLINGS))
    for rows in table.batches(keeps_all=True):
        if len(visits) + len(rows) > MAX_STOPS + 1:  # the first may be the depot
            raise TooLargeError(f"file: a round may have {MAX_STOPS} stops; split it")
        tables.refuse_overlong(rows)
        visits += _visits(rows, day, dwell_s)
    if not visits:
        raise InvalidInputError("file: it has no rows below its header")
    return StopTable(visits, notes)


def _visits(rows: Rows, day: date, usual_dwell_s: float | None) -> list[Visit]:
    names, visits = rows.text("id"), []
    nodes = rows.text("node") if {"node", "lon"} & set(rows.table.columns) else names
    places = [point or node for point, node in zip(tables.point_cells(rows, ""), nodes, strict=True)]
    dwells = (tables.number_cells(rows, column) for column in ("dwell_s", "dwell_sd_s"))
    windows = (
        [text and _NO_FRACTION.sub("", text) for text in tables.instant_cells(rows, column)]
        for column in ("earliest", "latest")
    )
    for line, name, place, dwell_s, sd_s, *window in zip(
        rows.lines.tolist(), names, places, *dwells, *windows, strict=True
    ):
        where = f"file: line {line}"
        if place is None:
            raise InvalidInputError(f"{where}: give lon and lat, a place or a node")
        earliest, latest = read_span(window, day, [f"{where}: earliest", f"{where}: latest"])
        fields = {"id": name, "at": place, "earliest": earliest, "latest": latest}
        visits.append(
            parse(Visit, fields | _dwelling(usual_dwell_s if dwell_s is None else dwell_s, sd_s), where)
        )
    return visits


def _dwelling(mean_s: Any, sd_s: Any) -> dict[str, Any]:
    if sd_s:
        return {"service": {"kind": "lognormal", "mean_s": mean_s or 0, "sd_s": sd_s}}
    return {} if mean_s is None else {"dwell_s": mean_s}
