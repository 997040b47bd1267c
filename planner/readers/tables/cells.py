"""What all cells share, whether they hold ids, numbers or times."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.arrays import Flags, Floats, Ints

Distinct = tuple[Ints, pa.Array]  # each row's position among some distinct texts, and those texts

BLANKS = ("", "nan", "null", "none", "n/a", "#n/a", "na")  # as programs write them
FEW_CELLS = 3
PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}  # by Arrow's units of time
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def whole_id(text: str) -> str:
    """One blank cell makes pandas save a column of whole numbers as `12.0`."""
    digits = text.removesuffix(".0")
    return digits if digits.removeprefix("-").isdecimal() else text


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern).fill_null(False)


def flags(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(matches(texts, pattern))


def floats(values: pa.Array) -> Floats:
    """NaN stands for what is missing."""
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def plain_numbers(texts: pa.Array) -> Floats:
    with suppress(pa.ArrowInvalid):
        return floats(texts)
    return floats(pc.if_else(matches(texts, _NUMBER), texts, None))


def settles(votes: int, doubts: int) -> bool:
    """Whether the cells that show a spelling outweigh those that it would change. One may be a slip."""
    return votes > 1 or (votes == 1 and doubts <= FEW_CELLS)
