"""Tables of places, for a matrix or a job of all pairs."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from app.schemas.jobs import TableOptions
from app.schemas.tables import TableLayout
from app.services.exports.spreadsheets import CsvStyle
from app.services.jobs.inputs import MAX_PLACES, Batch, Place, all_pairs, check_size, read_defaults
from app.services.tables.cells import (
    AXES,
    POINT_FIELDS,
    bounded,
    point_cells,
)
from app.services.tables.columns import csv_style, ignored_columns, open_table, refuse_unread_times
from planner.errors import InvalidInputError, TooLargeError
from planner.interop.values import Frame

_PLACE_SPELLINGS = {"id": ("id",), **POINT_FIELDS}


class PlaceTable(NamedTuple):
    places: list[Place]
    notes: list[str]
    csv_style: CsvStyle


def read_pairs(origins: Path | str | Frame, destinations: Path | str | Frame, options: TableOptions) -> Batch:
    """A row for each pair."""
    defaults = read_defaults(options.defaults.encode())
    is_timed = bool({"depart_at", "arrive_by"} & defaults.keys())
    starts = read_places(origins, options, "origins", is_timed)
    ends = read_places(destinations, options, "destinations", is_timed)
    return Batch(all_pairs(starts.places, ends.places), defaults, starts.notes + ends.notes, starts.csv_style)


def read_places(path: Path | str | Frame, layout: TableLayout, label: str, is_timed: bool) -> PlaceTable:
    """It has `lon` and `lat`, or only `id`, which is then a node's. `is_timed` tells of the query."""
    table, places, size = open_table(path, _PLACE_SPELLINGS, layout, label), list[Place](), 0
    has_points = bool(AXES.keys() & table.columns) or "id" not in table.columns
    table.require(*(AXES if has_points else ["id"]))
    notes = ignored_columns(table, ["heading", "side"])
    if not is_timed:
        refuse_unread_times(table, "places have none of their own, so give one time for all")
    for rows in table.batches(keeps_all=True):
        if len(places) + len(rows) > MAX_PLACES:
            raise TooLargeError(f"{label}: it may have {MAX_PLACES:,} places")
        rows.refuse_overlong()
        for name, point in zip(bounded(rows).text("id"), point_cells(rows, ""), strict=True):
            places.append((name or str(len(places) + 1), point if has_points else name))
            check_size(0, size := size + len(msgspec.json.encode(places[-1])))
    if not places:
        raise InvalidInputError(f"{label}: it has no rows below its header")
    return PlaceTable(places, notes, csv_style(table))
