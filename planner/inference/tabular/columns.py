"""One variable's cells, and the states that they mean."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs
from planner.errors import InvalidInputError
from planner.inference.core.examples import MISSING
from planner.inference.core.names import States, listed
from planner.readers.tables.table import Rows

MAX_CATEGORIES = 100
_NOT_OBSERVED = ("na", "nan", "n/a", "#n/a", "null")  # as R, NumPy, spreadsheets and databases write it
_WHOLE_NUMBER = re.compile(r"\A(-?\d+)[.,]0+\Z")
_FEW_CATEGORIES = 12
_LEAST_COUNTED_ROWS = 20
_OUTLYING_SHARE = 0.005
_LLOYD_ITERATIONS = 50


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    rows: Rows
    title: str  # under which `rows` has the cells
    positions: Longs  # of those rows in the whole table

    @cached_property
    def texts(self) -> tuple[Ints, list[str | None]]:
        """Each cell's position among the distinct texts, and those texts."""
        cells, texts = self.rows.distinct(self.title)
        used, places = np.unique(cells, return_inverse=True)
        return places.astype(np.int32), texts.take(used).to_pylist()

    @cached_property
    def numbers(self) -> Floats:
        return self.rows.numbers(self.title)

    @cached_property
    def is_filled(self) -> Flags:
        cells, texts = self.texts
        return np.array([bool(text) and _key(text or "") not in _NOT_OBSERVED for text in texts])[cells]

    def states(self, bands: int) -> States | None:
        """The states that the cells suggest, or nothing if they are names, row numbers or free text."""
        cells, texts = self.texts
        by_key = {_key(text): text for n in np.unique(cells[self.is_filled])[::-1] if (text := texts[n])}
        numbers, filled = self.numbers[np.isfinite(self.numbers)], self.is_filled.sum()
        if _count_rows(numbers):
            return None
        # A few whole numbers may be categories beside words, as in 1, 2 and "3 or more".
        are_measures = len(by_key) > _FEW_CATEGORIES or (numbers % 1).any()
        if len(numbers) == filled > 0 or (are_measures and 2 * len(numbers) > filled):
            return _banded(numbers, bands)
        if len(by_key) > MAX_CATEGORIES or len(by_key) > max(_FEW_CATEGORIES, filled / 2):
            return None
        return States(sorted(by_key.values(), key=_natural_order), f"the column {self.name!r}")

    def codes(self, states: States) -> Ints:
        """A state's exact name always serves. So does another spelling, unless two states share it."""
        by_key = {_key(state): code for state, code in states.items()}
        spellings = dict.fromkeys(_NOT_OBSERVED, MISSING) | (by_key if len(by_key) == len(states) else {})
        cells, texts = self.texts
        unread = len(states)
        read = [states.get(text, spellings.get(_key(text), unread)) if text else MISSING for text in texts]
        codes = np.array(read, np.int32)[cells]
        if states.borders:
            is_number = (codes == unread) & np.isfinite(self.numbers)
            codes[is_number] = states.of_numbers(self.numbers[is_number])
        if (codes == unread).any():
            row, remedy = (
                codes.argmax(),
                "give a number" if states.borders else f"choose from {listed(states)}",
            )
            raise InvalidInputError(
                f"file: line {self.rows.lines[row]}: {texts[cells[row]]!r:.80} is no state of {self.name!r}; "
                f"{remedy}, or leave the cell blank"
            )
        return codes


def _count_rows(numbers: Floats) -> bool:
    """Whole numbers that only rise, or that leave none out in whatever order."""
    is_counting = (np.diff(numbers) > 0).all() or (np.diff(np.sort(numbers)) == 1).all()
    return bool(len(numbers) > _LEAST_COUNTED_ROWS and is_counting and not (numbers % 1).any())


def _banded(numbers: Floats, bands: int) -> States:
    """Bands by k-means, which keeps a rare but distinct range, such as a jam's, that quantiles would lose."""
    values = np.unique(numbers)
    if len(values) <= bands:
        return States(list(map(_written, values)), "numbers", ((values[1:] + values[:-1]) / 2).tolist())
    ordered = np.sort(numbers)
    clipped = ordered.clip(*np.quantile(ordered, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE]))
    ordered = clipped if clipped[0] < clipped[-1] else ordered
    sums = np.r_[0, ordered.cumsum()]
    # Halfway between equal shares and equal widths.
    shares = np.arange(1, bands) / bands
    borders = (np.quantile(ordered, shares) + ordered[0] + shares * np.ptp(ordered)) / 2
    for _ in range(_LLOYD_ITERATIONS):
        ends = np.unique(np.r_[0, np.searchsorted(ordered, borders), len(ordered)])
        means = np.diff(sums[ends]) / np.diff(ends)
        borders = (means[1:] + means[:-1]) / 2
    digits = 1 - int(np.floor(np.log10(2 * np.diff(means).min() / 3)))
    borders = borders.round(digits - 1 if (values == values.round(digits - 1)).all() else digits)
    words = list(map(_written, borders := np.unique(borders)))
    names = [f"below_{words[0]}", *(f"from_{a}_to_{b}" for a, b in pairwise(words)), f"from_{words[-1]}"]
    return States(names, "bands", borders.tolist())


def _written(number: float) -> str:
    return repr(float(number) + 0).removesuffix(".0")


def _natural_order(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]


def _key(text: str) -> str:
    """Spreadsheets change the case of `true`, and pandas writes 1 as 1.0 in a column with gaps."""
    return _WHOLE_NUMBER.sub(r"\1", normalize("NFKC", text).casefold())
