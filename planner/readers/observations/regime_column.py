"""The column `regime` of pings and of trips' ends."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from planner.arrays import Longs
from planner.distributions import MAX_REGIMES
from planner.errors import TooLargeError

if TYPE_CHECKING:
    from planner.readers.tables.table import Rows

NO_REGIME = 0


def check_regime_count(count: int) -> None:
    if count > MAX_REGIMES:
        raise TooLargeError(f"file: the column regime has over {MAX_REGIMES} names; use fewer")


class RegimeColumn:
    """Numbers the names from 1: first those that are `known`, then the others as they come."""

    def __init__(self, known: Iterable[str]) -> None:
        self.rows = dict.fromkeys(known, 0)  # by name

    def numbers(self, rows: "Rows", good: Longs) -> Longs:
        positions, texts = rows.distinct("regime")
        counts, numbers = np.bincount(positions[good], minlength=len(texts)), np.full(len(texts), NO_REGIME)
        for position in np.flatnonzero(counts).tolist():
            if name := texts[position].as_py():
                self.rows[name] = self.rows.get(name, 0) + int(counts[position])
                check_regime_count(len(self.rows))
                numbers[position] = 1 + list(self.rows).index(name)
        return numbers[positions[good]]
