"""The tables of a zipped GMNS network, row by row."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planner.errors import InvalidInputError
from planner.readers.table import Table

Row = dict[str, Any]


class Tables:
    _NUMBERS = ("x_coord", "y_coord", "length", "free_speed")

    def __init__(self, files: dict[str, Path]) -> None:
        self._files = files
        for name in ("node.csv", "link.csv"):
            if name not in files:
                raise InvalidInputError(f"file: a zipped GMNS network needs {name}, and this one has none")

    def rows(self, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
        """None if the table is absent. Each has its place in the file under `where`."""
        if f"{name}.csv" not in self._files:
            return
        table = Table(self._files[f"{name}.csv"], [*required, *optional], label=f"{name}.csv")
        table.require(*required)
        for rows in table.batches():
            columns = {
                c: rows.numbers(c).tolist() if c in self._NUMBERS else rows.text(c)
                for c in (*required, *optional)
            }
            texts = {column: rows.text(column) for column in self._NUMBERS if column in columns}
            for position, line in enumerate(rows.lines.tolist()):
                row: Row = {column: cells[position] for column, cells in columns.items()}
                row["where"] = f"{name}.csv, line {line}"
                if rows.is_overlong[position]:
                    raise InvalidInputError(f"{row['where']}: it has more cells than the header")
                for column, cells in texts.items():
                    if np.isnan(row[column]) and cells[position] not in (None, "NaN", "nan", "NULL"):
                        raise InvalidInputError(
                            f"{row['where']}: {column} {cells[position]!r:.60} is not a number"
                        )
                if blank := [column for column in required if column.endswith("_id") and not row[column]]:
                    raise InvalidInputError(f"{row['where']}: {blank[0]} is blank")
                yield row
