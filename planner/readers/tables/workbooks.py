"""Turn a sheet of an XLSX workbook into CSV, so that it is read by the rules of every other table.

calamine holds a sheet as a full grid, which a small file can make vast, so it runs in a child process.
It follows no link and computes no formula.
"""

import csv
from collections.abc import Collection
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile, ZipFile

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.child import ChildDiedError, call_in_child
from planner.readers.packing import check_inflation
from planner.readers.tables.titles import HEAD_LINES, column_key

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_CELLS = 20_000_000
_MEMORY_BYTES, _CPU_S = 3 << 30, 300
_TOO_LARGE = f"a sheet may span {MAX_CELLS:,} cells; delete stray cells far from the table, or save it as CSV"


def is_workbook(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (BadZipFile, NotImplementedError, UnicodeError):
        return False


def save_as_csv(workbook: Path, target: Path, label: str, keys: Collection[str]) -> None:
    """Of the sheet whose header has most of `keys`. Each row keeps its number."""
    with ZipFile(workbook) as archive:
        check_inflation(sum(part.file_size for part in archive.infolist()), workbook.stat().st_size, label)
    try:
        call_in_child(
            _convert, str(workbook), str(target), label, list(keys), memory_bytes=_MEMORY_BYTES, cpu_s=_CPU_S
        )
    except ChildDiedError:
        raise TooLargeError(f"{label}: the workbook is too large or damaged; {_TOO_LARGE}") from None


def _convert(path: str, target: str, label: str, keys: list[str]) -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with Path(path).open("rb") as file:
            sheet = _likeliest_sheet(CalamineWorkbook.from_filelike(file), set(keys), label)
    except CalamineError as error:
        raise InvalidInputError(f"{label}: the workbook cannot be read: {error!s:.200}") from None
    # calamine gives a midnight as a bare date.
    timed = {at for row in sheet.iter_rows() for at, cell in enumerate(row) if type(cell) is datetime}
    packed_bytes, characters = Path(path).stat().st_size, 0
    with Path(target).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for row in sheet.iter_rows(preserve_errors=True):
            characters += writer.writerow([_text(cell, at in timed) for at, cell in enumerate(row)])
            check_inflation(characters, packed_bytes, label)  # a workbook keeps a repeated text once


def _likeliest_sheet(workbook: "CalamineWorkbook", keys: set[str], label: str) -> "CalamineSheet":
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    best, most, twin = None, set[str](), None
    for about in workbook.sheets_metadata:
        if (about.typ, about.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        if not sheet.end:
            continue
        if (sheet.end[0] + 1) * sheet.width > MAX_CELLS:
            raise TooLargeError(f"{label}: {_TOO_LARGE}")
        head = islice(sheet.iter_rows(), HEAD_LINES)
        found = max(({column_key(str(cell)) for cell in row} & keys for row in head), key=len)
        if best is None or len(found) > len(most):
            best, most, twin = sheet, found, None
        elif found == most and len(found) > 1:
            twin = sheet.name
    if best is None:
        raise InvalidInputError(f"{label}: it is empty")
    if twin:
        raise InvalidInputError(
            f"{label}: the sheets {best.name!r:.40} and {twin!r:.40} have the same columns; "
            "join them, or hide the one that is not meant"
        )
    return best


def _text(cell: Any, has_times: bool) -> str:
    match cell:
        case str():
            return " ".join(cell.splitlines())
        case float() if cell.is_integer():
            return str(int(cell))
        case float():
            # With three decimals it could pass for thousands.
            return f"{cell}0" if repr(cell)[-4:-3] == "." and "e" not in repr(cell) else repr(cell)
        case datetime():
            # Times that were filled down a column drift by a few thousandths of a second.
            near = min(cell, datetime(9999, 1, 1)) + timedelta(milliseconds=50)  # noqa: DTZ001
            return str(near.replace(microsecond=near.microsecond // 100_000 * 100_000))
        case date():
            return f"{cell} 00:00:00" if has_times else str(cell)
        case timedelta():
            return str(cell)
    return str(getattr(cell, "value", cell))  # an error such as #N/A has a value
