"""CSV that opens rightly in a spreadsheet."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from io import StringIO
from typing import Any, NamedTuple

# What a spreadsheet would run. A negative number is only a number.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


class CsvStyle(NamedTuple):
    delimiter: str = ","
    decimal_mark: str = "."
    has_bom: bool = False  # without which Excel takes UTF-8 for its own code page


PLAIN_CSV = CsvStyle()


def csv_rows(rows: Iterable[Iterable[Any]], style: CsvStyle = PLAIN_CSV, are_first: bool = False) -> bytes:
    def styled(cell: Any) -> Any:
        if isinstance(cell, str):
            return f"'{cell}" if _FORMULA.match(cell) else cell
        return str(cell).replace(".", style.decimal_mark) if isinstance(cell, float) else cell

    csv.writer(text := StringIO(), delimiter=style.delimiter).writerows(map(styled, row) for row in rows)
    return BOM_UTF8 * (style.has_bom and are_first) + text.getvalue().encode()
