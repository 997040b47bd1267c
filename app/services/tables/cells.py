"""A table's cells as the values of a query.

A cell that cannot be read goes on as text, so that its row fails alone, with the field's name.
"""

import re
from collections.abc import Iterable
from math import isnan
from typing import Any

import msgspec
import pyarrow.compute as pc

from planner.errors import TooLargeError
from planner.readers.tables.table import Rows

AXES = {"lon": ("lon", "lng", "long", "longitude"), "lat": ("lat", "latitude")}
POINT_FIELDS = {**AXES, "heading": ("heading",), "side": ("side",)}
_PERCENT = re.compile(r"(\d{1,3}(?:[.,]\d{1,9})?)\s?%")
_MAX_BATCH_BYTES = 256 << 20


def bounded(rows: Rows) -> Rows:
    """Parquet keeps a repeated text once, so a small file can stand for a vast one."""
    cells = (rows.distinct(column) for column in rows.values)
    size = sum(pc.binary_length(texts).fill_null(0).to_numpy()[at].sum() for at, texts in cells)
    if size > _MAX_BATCH_BYTES:
        raise TooLargeError(
            f"{rows.table.label}: {len(rows):,} of its rows hold over {_MAX_BATCH_BYTES >> 20} MB; "
            "give what they share in defaults"
        )
    return rows


def point_cells(rows: Rows, prefix: str) -> list[Any]:
    numbers = (number_cells(rows, f"{prefix}{field}") for field in ("lon", "lat", "heading"))
    cells = zip(*numbers, word_cells(rows, f"{prefix}side"), strict=True)
    return [filled(POINT_FIELDS, row) or None for row in cells]


def number_cells(rows: Rows, column: str) -> list[Any]:
    cells = zip(rows.numbers(column).tolist(), rows.text(column), strict=True)
    return [
        text if isnan(number) else int(number) if number.is_integer() else number for number, text in cells
    ]


def share_cells(rows: Rows, column: str) -> list[Any]:
    """A spreadsheet saves a cell that is formatted as a percentage with its sign."""
    cells = (
        (cell, isinstance(cell, str) and _PERCENT.fullmatch(cell)) for cell in number_cells(rows, column)
    )
    return [round(float(found[1].replace(",", ".")) / 100, 12) if found else cell for cell, found in cells]


def instant_cells(rows: Rows, column: str) -> list[Any]:
    return [iso or text for iso, text in zip(rows.instants(column).iso(), rows.text(column), strict=True)]


def word_cells(rows: Rows, column: str) -> list[Any]:
    return [text and text.lower() for text in rows.text(column)]


def word_list_cells(rows: Rows, column: str) -> list[Any]:
    """JSON, or words with anything between them."""
    cells = json_cells(rows, column)
    return [re.findall(r"\w+", cell.lower()) or cell if isinstance(cell, str) else cell for cell in cells]


def json_cells(rows: Rows, column: str) -> list[Any]:
    return [text and _json_or_text(text) for text in rows.text(column)]


def _json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text.lower() if text.isalpha() else text)  # spreadsheets write TRUE
    except (ValueError, RecursionError):
        return text


def filled(fields: Iterable[str], cells: Iterable[Any]) -> dict[str, Any]:
    return {field: cell for field, cell in zip(fields, cells, strict=True) if cell is not None}
