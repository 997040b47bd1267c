"""Numbers as people write them. A column has one decimal mark, which is never guessed at."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.readers.tables.cells import Distinct, flags, floats, matches, plain_numbers, settles

DecimalMark = Literal["point", "comma"]

# Could be a thousand and more, or one and a bit.
_EITHER_WAY = r"^[-+]?[1-9]\d{{0,2}}[{0}]\d{{3}}$"
_DECIMAL = r"^[-+]?(\d*|\d{{1,3}}([{1} '’\x{{a0}}\x{{202f}}]\d{{3}})+)([{0}]\d*)?([eE][-+]?\d+)?$"
_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def read_numbers(texts: pa.Array, mark: DecimalMark) -> Floats:
    decimal, grouping = _MARKS[mark]
    if mark == "point":
        with suppress(pa.ArrowInvalid):
            return floats(texts)
    texts = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    texts = pc.if_else(matches(texts, _DECIMAL.format(decimal, grouping)), texts, None)
    digits = pc.replace_substring_regex(texts, rf"[^-+\deE{decimal}]", "")
    return plain_numbers(pc.replace_substring(digits, ",", "."))


def settle_decimal_mark(column: Iterable[Distinct], delimiter: str, where: str) -> DecimalMark:
    """Read on until values show the mark. A value that could mean two things is refused."""
    unsure: dict[DecimalMark, str] = {}
    votes, doubts, has_whole_numbers = Counter[DecimalMark](), Counter[DecimalMark](), False
    for positions, texts in column:
        counts = np.bincount(positions, minlength=len(texts))
        for mark, (decimal, grouping) in _MARKS.items():
            is_marked = flags(texts, f"[{decimal}]") & flags(texts, _DECIMAL.format(decimal, grouping))
            either_way = is_marked & flags(texts, _EITHER_WAY.format(decimal))
            votes[mark] += int(counts[is_marked & ~either_way].sum())
            doubts[mark] += int(counts[either_way].sum())
            if either_way.any():
                unsure.setdefault(mark, texts[either_way.argmax()].as_py())
        best = max(_MARKS, key=votes.__getitem__)
        if settles(votes[best], doubts.total() - doubts[best]):
            return best
        if not unsure and delimiter == ",":
            break  # spares a large file of whole numbers a second reading
        has_whole_numbers |= bool(matches(texts, r"^\d+$").true_count)
    # Semicolons part the cells where the comma is the decimal mark, and there a point may part thousands.
    if delimiter == ";" and "comma" in unsure:
        return "comma"
    if "comma" in unsure or (delimiter == ";" and unsure and has_whole_numbers):
        raise InvalidInputError(
            f"{where}, {unsure.get('comma') or unsure['point']!r:.80} could have decimals or thousands; "
            "set decimal_mark to point or comma, or save numbers without thousands separators"
        )
    return "point"
