"""The one reader of users' tables: CSV, gzipped CSV, XLSX, Parquet and DataFrames, a batch of rows at a time.

>>> table = Table("trips.csv", ["id", "depart_at"])  # doctest: +SKIP
>>> for rows in table.batches():  # doctest: +SKIP
...     print(rows.lines, rows.text("id"), rows.instants("depart_at").iso())
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.arrays import Flags, Floats, Longs
from planner.errors import InvalidInputError
from planner.interop.values import Frame
from planner.readers.tables.batches import Cut
from planner.readers.tables.cells import Distinct, floats
from planner.readers.tables.csv_files import CsvFile, WorkbookFile
from planner.readers.tables.frames import FrameFile
from planner.readers.tables.instants import (
    DateOrder,
    Instants,
    has_date_order,
    iso_instants,
    read_instants,
    settle_date_order,
    typed_instants,
)
from planner.readers.tables.numbers import DecimalMark, read_numbers, settle_decimal_mark
from planner.readers.tables.parquet import PARQUET_MARK, ParquetFile
from planner.readers.tables.titles import column_key
from planner.readers.tables.wide import EVERY_COLUMN, MeltedFile
from planner.readers.tables.workbooks import is_workbook

OVERLONG = "it has more cells than the header; put quotes round any cell that holds the separator"
_MAX_NUMBER = 1e100
_TIME_KEYS = ("timestamp", "datetime", "date", "index", "indexlevel0")


class Table:
    """A table whose kind follows from its content.

    `known` are the column names that the caller understands. They find the header, and match whatever
    the file's letter case, spaces and punctuation. `mapping` gives the file's own name for any of them,
    or `*` for one that fills a column for each edge.
    `headless` names the columns of a file whose rows begin with two ids, and that has no
    header. `label` begins each error message.
    """

    def __init__(
        self,
        path: Path | str | Frame,
        known: Collection[str],
        mapping: Mapping[str, str] | None = None,
        *,
        headless: Sequence[str] = (),
        date_order: DateOrder | None = None,
        decimal_mark: DecimalMark | None = None,
        label: str = "file",
    ) -> None:
        spread = [ours for ours, theirs in (mapping or {}).items() if theirs == EVERY_COLUMN]
        self.label, mapping = (
            label,
            {ours: theirs for ours, theirs in (mapping or {}).items() if ours not in spread},
        )
        names = {column_key(name): name for name in known if name not in mapping}
        names |= {column_key(theirs): ours for ours, theirs in mapping.items()}
        self._file: Cut = _opened(path, label, names, () if spread else headless)
        self.is_plain_utf8 = not isinstance(self._file, CsvFile) or self._file.is_plain_utf8
        if spread:
            self._file = _melted(self._file, names, spread, label)
            names |= {column_key(title): title for title in self._file.header}
        self.header, self.delimiter = self._file.header, self._file.delimiter
        self._positions: dict[str, list[int]] = {}
        for position, title in enumerate(self.header):
            if column_key(title) in names:
                self._positions.setdefault(names[column_key(title)], []).append(position)
        self.columns = list(self._positions)  # the known ones that are there
        self.unknown_columns = [title for title in self.header if title and column_key(title) not in names]
        self.progress = 0.0  # the share of the file that `batches` has read
        self._date_orders: dict[str, DateOrder | None] = dict.fromkeys(self.columns, date_order)
        self._decimal_marks: dict[str, DecimalMark | None] = dict.fromkeys(self.columns, decimal_mark)
        for ours, theirs in mapping.items():
            if ours not in self.columns:
                raise self.lacks(f"the column {theirs!r:.80} that is given for {ours:.80}")

    @property
    def unpacked_bytes(self) -> int:
        """As far as is known yet."""
        return self._file.unpacked_bytes

    def lacks(self, wanted: str) -> InvalidInputError:
        return InvalidInputError(
            f"{self.label}: it lacks {wanted}; its header is {', '.join(self.header):.300}"
        )

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            raise self.lacks(f"the column {' and the column '.join(missing)}")

    def batches(self, columns: Sequence[str] | None = None, keeps_all: bool = False) -> Iterator["Rows"]:
        """Rows in order, of these columns or of all known ones.

        Those that are blank in these columns are left out or, with `keeps_all`, those that are blank in all.
        """
        for rows, self.progress in self._read(columns or self.columns, keeps_all):  # noqa: B020
            yield rows

    def first_rows(self, titles: Sequence[str]) -> "Rows | None":
        """Of columns by the file's own titles, which need not be known."""
        for batch in self._file.batches([self.header.index(title) for title in titles]):
            return Rows(self, batch.lines, batch.is_overlong, dict(zip(titles, batch.columns, strict=True)))
        return None

    def _read(self, columns: Sequence[str], keeps_all: bool = False) -> Iterator[tuple["Rows", float]]:
        self.require(*columns)
        for column in columns:
            if len(self._positions[column]) > 1:
                raise InvalidInputError(f"{self.label}: two columns are called {column}; keep one")
        positions = [self._positions[column][0] for column in columns]
        if keeps_all and isinstance(self._file, CsvFile):  # the others leave out no row
            positions += sorted(set(range(len(self.header))) - set(positions))
        for batch in self._file.batches(positions) if positions else ():
            values = dict(zip(columns, batch.columns, strict=False))
            yield Rows(self, batch.lines, batch.is_overlong, values), batch.progress

    def _whole_column(self, column: str) -> Iterator[Distinct]:
        return (rows.distinct(column) for rows, _ in self._read([column]))

    def date_order(self, column: str) -> DateOrder:
        where = f"{self.label}: in the column {column}"
        order = self._date_orders[column] or settle_date_order(self._whole_column(column), where)
        self._date_orders[column] = order
        return order

    def decimal_mark(self, column: str) -> DecimalMark:
        whole_column, where = self._whole_column(column), f"{self.label}: in the column {column}"
        mark = self._decimal_marks[column] or settle_decimal_mark(whole_column, self.delimiter, where)
        self._decimal_marks[column] = mark
        return mark


@dataclass(frozen=True)
class Rows:
    """Consecutive rows. Cells are trimmed, and a column that was not read is blank."""

    table: Table
    lines: Longs  # from 1, as a spreadsheet numbers them; in Parquet or a DataFrame, the row's position
    is_overlong: Flags  # it has more cells than the header, so they may be in the wrong columns
    values: dict[str, pa.Array]

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Longs) -> "Rows":
        values = {column: whole.take(rows) for column, whole in self.values.items()}
        return Rows(self.table, self.lines[rows], self.is_overlong[rows], values)

    def refuse_overlong(self) -> None:
        """For a table of which no row can be spared."""
        if self.is_overlong.any():
            line = self.lines[self.is_overlong.argmax()]
            raise InvalidInputError(f"{self.table.label}: line {line}: {OVERLONG}")

    def distinct(self, column: str) -> Distinct:
        """Each row's position among the column's distinct texts, and those texts; null where blank."""
        values = self._column(column)
        if pa.types.is_floating(values.type):  # what a blank cell makes of a column of ids
            with suppress(pa.ArrowInvalid):
                values = pc.if_else(pc.is_nan(values), None, values).cast(pa.int64())
        coded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
        texts = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string()))
        texts = pa.concat_arrays([pc.if_else(pc.equal(texts, ""), None, texts), pa.nulls(1, pa.string())])
        return coded.indices.cast(pa.int32()).fill_null(len(texts) - 1).to_numpy(), texts

    def text(self, column: str) -> list[str | None]:
        """None where blank. Ids keep their leading zeros and all their digits."""
        positions, texts = self.distinct(column)
        return texts.take(positions).to_pylist()

    def numbers(self, column: str) -> Floats:
        """NaN where blank, not a number, or so large that a change of unit could overflow."""
        values = self._column(column)
        if _is_numeric(values):
            numbers = floats(values)
        else:
            positions, texts = self.distinct(column)
            has_marks = pc.match_substring_regex(texts, "[.,]").true_count
            mark = self.table.decimal_mark(column) if has_marks else "point"
            numbers = read_numbers(texts, mark)[positions]
        return np.where(np.abs(numbers) < _MAX_NUMBER, numbers, np.nan)

    def instants(self, column: str) -> Instants:
        """NaN where blank, or not a date with a time of day."""
        values = self._column(column)
        if pa.types.is_timestamp(values.type) or _is_numeric(values):
            return typed_instants(values)
        positions, texts = self.distinct(column)
        instants = iso_instants(texts)
        if instants is None:
            order = self.table.date_order(column) if has_date_order(texts) else "day_first"
            instants = read_instants(texts, order)
        return Instants(instants.clock_s[positions], instants.offset_s[positions])

    def _column(self, column: str) -> pa.Array:
        return self.values[column] if column in self.values else pa.nulls(len(self), pa.string())


def _opened(
    source: Path | str | Frame, label: str, keys: Collection[str], headless: Sequence[str]
) -> CsvFile | FrameFile | ParquetFile:
    if isinstance(source, Frame):
        return FrameFile(source, label)
    with (path := Path(source)).open("rb") as file:
        if file.read(len(PARQUET_MARK)) == PARQUET_MARK:
            return ParquetFile(path, label)
    return (WorkbookFile if is_workbook(path) else CsvFile)(path, label, keys, headless)


def _melted(file: Cut, names: Mapping[str, str], spread: list[str], label: str) -> MeltedFile:
    """pandas leaves the title of a column of times blank."""
    keys = list(map(column_key, file.header))
    times = [at for at, key in enumerate(keys) if names.get(key) == "time"]
    times = times or [at for at, key in enumerate(keys) if key in _TIME_KEYS or not (key or at)]
    if len(spread) > 1:
        raise InvalidInputError(f"columns: only one may be {EVERY_COLUMN}")
    if not times:
        raise InvalidInputError(f"{label}: it has a column for each edge, but none called time; add one")
    return MeltedFile(file, times[:1], ["time", "edge_id", *spread])


def _is_numeric(values: pa.Array) -> bool:
    kind = values.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
