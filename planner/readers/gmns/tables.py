"""The tables of a zipped GMNS network, row by row."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planner.errors import InvalidInputError
from planner.readers.tables.cells import BLANKS, whole_id
from planner.readers.tables.numbers import DecimalMark
from planner.readers.tables.table import Rows, Table

Row = dict[str, Any]  # with its place in the file under `where`

DAY_COLUMNS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_FLAGS = ("directed", *DAY_COLUMNS)
_NUMBERS = ("x_coord", "y_coord", "length", "free_speed", "lanes")
_TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}


class Tables:
    def __init__(self, files: dict[str, Path], decimal_mark: DecimalMark | None) -> None:
        self._files, self._decimal_mark = files, decimal_mark
        for name in ("node.csv", "link.csv"):
            if name not in files:
                raise InvalidInputError(f"file: a zipped GMNS network needs {name}, and this one has none")

    def rows(self, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
        """None if the table is absent. A blank cell is None, or NaN in a column of numbers."""
        if f"{name}.csv" not in self._files:
            return
        columns = [*required, *optional]
        table = Table(
            self._files[f"{name}.csv"], columns, decimal_mark=self._decimal_mark, label=f"{name}.csv"
        )
        table.require(*required)
        for rows in table.batches():
            rows.refuse_overlong()
            for line, *cells in zip(rows.lines.tolist(), *(_cells(rows, c) for c in columns), strict=True):
                row = dict(zip(columns, cells, strict=True), where=f"{table.label}, line {line}")
                if blank := [column for column in required if column.endswith("_id") and not row[column]]:
                    raise InvalidInputError(f"{row['where']}: {blank[0]} is blank")
                yield row

    def by_id(self, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Row]:
        """The first required column is the table's key."""
        found: dict[str, Row] = {}
        for row in self.rows(name, required, optional):
            if (earlier := found.setdefault(key := row[required[0]], row)) is not row:
                raise InvalidInputError(
                    f"{row['where']}: the {required[0]} {key!r:.80} is also in {earlier['where']}"
                )
        return found


def require_known(row: Row, table: str, ids: Collection[str], *columns: str) -> None:
    for column in columns:
        if row[column] not in ids:
            raise InvalidInputError(f"{row['where']}: {table}.csv has no {table} {row[column]!r:.80}")


def _cells(rows: Rows, column: str) -> list[Any]:
    texts = rows.text(column)
    values: list[Any]
    if column in _NUMBERS:
        values, kind = rows.numbers(column).tolist(), "a number"
    elif column in _FLAGS:
        values, kind = [_TRUTHS.get(whole_id(text or "").lower()) for text in texts], "true or false"
    else:
        return [text and whole_id(text) for text in texts]
    # Only a count of 0 lanes is used, so a list of counts is no fault.
    for row in np.flatnonzero(np.isnan(np.array(values, np.float64))) if column != "lanes" else ():
        if (texts[row] or "").lower() not in BLANKS:
            raise InvalidInputError(
                f"{rows.table.label}, line {rows.lines[row]}: {column} {texts[row]!r:.60} is not {kind}"
            )
    return values
