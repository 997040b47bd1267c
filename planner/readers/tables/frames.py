"""Cut a table in memory into batches: a DataFrame of pandas or Polars, or anything else that gives Arrow."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from planner.errors import InvalidInputError
from planner.interop.values import Frame, plain
from planner.readers.tables.batches import BATCH_ROWS, Batch, in_seconds
from planner.readers.tables.titles import column_key


class FrameFile:
    """A named index counts as columns, and points as `lon` and `lat`: in a column `origin`, `origin_lon`."""

    delimiter, unpacked_bytes = "", 0

    def __init__(self, frame: Frame, label: str) -> None:
        self._label = label
        if hasattr(frame, "iloc"):
            self._columns = _pandas_columns(frame)
        else:
            table = pa.table(frame)
            self._columns = list(zip(table.column_names, table.columns, strict=True))
        self.header = [title for title, _ in self._columns]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        columns = [self._cells(*self._columns[position]) for position in positions]
        count = len(columns[0]) if columns else 0
        for start in range(0, count, BATCH_ROWS):
            lines = np.arange(start, min(start + BATCH_ROWS, count)) + 1
            parts = [in_seconds(column.slice(start, BATCH_ROWS).combine_chunks()) for column in columns]
            yield Batch(lines, np.zeros(len(lines), np.bool_), parts, lines[-1] / count)

    def _cells(self, title: str, column: Any) -> pa.ChunkedArray:
        if not isinstance(column, pa.ChunkedArray):
            column = pa.table([_arrow(column)], [title])[0]
        kind = column.type
        if pa.types.is_dictionary(kind):
            return self._cells(title, column.cast(kind.value_type))
        if pa.types.is_nested(kind):
            return pa.chunked_array([_texts(column.to_pylist())])
        if "binary" in str(kind):
            raise InvalidInputError(f"{self._label}: the column {title:.80} must hold text, numbers or times")
        return column.cast(pa.string()) if "string" in str(kind) or pa.types.is_null(kind) else column


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    columns = [(str(title), column) for title, column in frame.items()]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns += [(str(name), frame.index.get_level_values(name).to_series()) for name in levels]
    keys = {column_key(title) for title, _ in columns}
    return [part for title, column in columns for part in _coordinates(title, column, keys)]


def _coordinates(title: str, column: Any, keys: set[str]) -> list[tuple[str, Any]]:
    if column.dtype.name != "geometry" or not (column.dropna().geom_type == "Point").all():
        return [(title, column)]
    prefix = "" if title in ("geometry", "geom") else f"{title}_"
    if keys & {column_key(prefix + name) for name in ("lon", "lng", "long", "longitude")}:
        return []
    points = column.to_crs(4326) if column.crs else column
    return [(f"{prefix}lon", points.x), (f"{prefix}lat", points.y)]


def _arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    """Python objects may be of mixed kinds, which Arrow would refuse."""
    if column.dtype.name in ("object", "geometry"):
        return _texts(
            None if is_blank else cell for cell, is_blank in zip(column, column.isna(), strict=True)
        )
    return pa.array(column, from_pandas=True)


def _texts(cells: Any) -> pa.Array:
    return pa.array([_text(plain(cell)) for cell in cells], pa.string())


def _text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str, ensure_ascii=False)
    return None if cell is None else str(cell)
