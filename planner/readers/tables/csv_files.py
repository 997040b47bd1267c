"""Cut a CSV file, or a workbook that was turned into one, into batches."""

import csv
import io
import re
import weakref
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from planner.arrays import Flags
from planner.errors import InvalidInputError, TooLargeError
from planner.readers.packing import ZIP_MARK, check_inflation, gunzipped
from planner.readers.tables.batches import MAX_COLUMNS, Batch
from planner.readers.tables.cells import whole_id
from planner.readers.tables.quotes import swallowing_row
from planner.readers.tables.titles import HEAD_LINES, column_key
from planner.readers.tables.workbooks import save_as_csv
from planner.readers.text import decoded

_OLD_WORKBOOK_MARK = b"\xd0\xcf\x11\xe0"
_MAX_ROW_CHARACTERS = 4 << 20
_BLOCK_CHARACTERS = 8 << 20
_HEAD_BYTES = 1 << 18
_DELIMITERS = ",;\t|"


class _Line(NamedTuple):
    number: int
    delimiter: str
    cells: list[str]


class CsvFile:
    _may_have_stray_quotes = True

    def __init__(self, path: Path, label: str, keys: Collection[str], headless: Sequence[str]) -> None:
        self._path, self._label = path, label
        self.unpacked_bytes = 0  # that have been read
        with self._bytes() as (stream, _):
            head = stream.read(_HEAD_BYTES)
        if head.startswith((ZIP_MARK, _OLD_WORKBOOK_MARK)):
            raise InvalidInputError(f"{label}: it is an archive or an old workbook; save it as CSV or XLSX")
        text, self._encoding = decoded(_whole_lines(head))
        self.is_plain_utf8 = self._encoding == "utf-8" and not head.startswith(BOM_UTF8)
        candidates = _possible_headers(text)
        if not candidates:
            raise InvalidInputError(f"{label}: it is empty")

        def likeness(line: _Line) -> tuple[int, int]:
            found = len({column_key(title) for title in line.cells} & set(keys))
            return found, 0 if found else sum(map(bool, line.cells))

        self._skipped, self.delimiter, self.header = max(candidates, key=likeness)
        if _begins_with_ids(self.header) and len(list(filter(None, self.header))) <= len(headless):
            first = next(line for line in candidates if _begins_with_ids(line.cells))
            self._skipped, self.header = first.number - 1, list(headless)
        if len(self.header) > MAX_COLUMNS:
            raise TooLargeError(f"{label}: it has over {MAX_COLUMNS} columns; keep those that are needed")

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        line, size, characters = self._skipped + 1, self._path.stat().st_size, 0
        with self._bytes() as (stream, raw), io.TextIOWrapper(stream, self._encoding) as text:
            for _ in range(self._skipped):
                text.readline(_MAX_ROW_CHARACTERS)
            while block := self._block(text):
                characters += len(block)
                self.unpacked_bytes = max(self.unpacked_bytes, characters)
                check_inflation(characters, size, self._label)
                columns, is_overlong = self._parse(block, positions, line)
                lines = np.arange(line, line + len(is_overlong))
                line += len(lines)
                is_filled = is_overlong.copy()
                for column in columns:
                    if not is_filled.all():
                        is_filled |= pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() > 0
                if not is_filled.all():
                    columns = [column.filter(is_filled) for column in columns]
                if is_filled.any():
                    yield Batch(lines[is_filled], is_overlong[is_filled], columns, raw.tell() / size)

    @contextmanager
    def _bytes(self) -> Iterator[tuple[BinaryIO, BinaryIO]]:
        try:
            with gunzipped(self._path, self._label) as streams:
                yield streams
        except UnicodeError as error:
            raise InvalidInputError(f"{self._label}: save it as UTF-8: {error}") from None
        except (csv.Error, pa.ArrowInvalid) as error:
            raise InvalidInputError(f"{self._label}: it is not valid CSV: {error!s:.200}") from None

    def _block(self, text: TextIO) -> str:
        """Whole rows, where a quoted cell may hold line breaks."""
        pieces = [text.read(_BLOCK_CHARACTERS), text.readline(_MAX_ROW_CHARACTERS)]
        if len(pieces[1]) == _MAX_ROW_CHARACTERS:
            raise TooLargeError(f"{self._label}: a line has over {_MAX_ROW_CHARACTERS:,} characters")
        quotes, room = sum(piece.count('"') for piece in pieces), _MAX_ROW_CHARACTERS
        while quotes % 2 and room > 0 and (more := text.readline(_MAX_ROW_CHARACTERS)):
            pieces.append(more)
            quotes, room = quotes + more.count('"'), room - len(more)
        return "".join(pieces).removeprefix("\ufeff")

    def _parse(self, block: str, positions: Sequence[int], line: int) -> tuple[list[pa.Array], Flags]:
        width = len(self.header)
        uneven: dict[int, str] = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        # A blank row goes last. If it does not come out, an open quote has swallowed it.
        data = (block.removesuffix("\n") + "\n\n").encode()
        names = [str(position) for position in positions]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width)))
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
        columns = [column.combine_chunks() for column in table.columns]
        count = len(table) + len(uneven) - 1
        if count in uneven or any(column[-1].as_py() for column in columns):
            raise InvalidInputError(f"{self._label}: line {line + count} opens a quote that is never closed")
        if self._may_have_stray_quotes and count < block.removesuffix("\n").count("\n") + 1:
            self._refuse_stray_quote(block, line)
        is_overlong = np.zeros(count + 1, np.bool_)
        if uneven:
            rows = [_split(text, self.delimiter) + [""] * width for text in uneven.values()]
            is_overlong[list(uneven)] = [any(row[width:]) for row in rows]
            order = np.argsort(np.r_[np.delete(np.arange(count + 1), list(uneven)), list(uneven)])
            columns = [
                pa.concat_arrays([column, pa.array([row[position] for row in rows])]).take(order)
                for column, position in zip(columns, positions, strict=True)
            ]
        return [column[:count] for column in columns], is_overlong[:count]

    def _refuse_stray_quote(self, block: str, line: int) -> None:
        if (row := swallowing_row(block, self.delimiter, len(self.header))) is not None:
            raise InvalidInputError(
                f"{self._label}: line {line + row} opens a quote that takes in the rows below it; "
                "remove the quote, or close it on that line"
            )


def _whole_lines(head: bytes) -> bytes:
    """The start of a longer file may end inside a letter. An even length suits UTF-16 too."""
    end = max(head.rfind(b"\n"), head.rfind(b"\r"))
    return head[: end + end % 2] if len(head) == _HEAD_BYTES and end > 0 else head


def _possible_headers(head: str) -> list[_Line]:
    lines = re.split(r"\r\n|\r|\n", head, maxsplit=HEAD_LINES)[:HEAD_LINES]
    return [
        _Line(number, delimiter, _split(line[: csv.field_size_limit()], delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
        if column_key(line)
    ]


def _begins_with_ids(cells: list[str]) -> bool:
    return len(cells) > 1 and all(whole_id(cell).removeprefix("-").isdecimal() for cell in cells[:2])


def _split(row: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])]


class WorkbookFile(CsvFile):
    _may_have_stray_quotes = False

    def __init__(self, path: Path, label: str, keys: Collection[str], headless: Sequence[str]) -> None:
        folder = TemporaryDirectory()
        weakref.finalize(self, folder.cleanup)
        save_as_csv(path, sheet := Path(folder.name, "sheet"), label, keys)
        super().__init__(sheet, label, keys, headless)
        self.is_plain_utf8 = False
