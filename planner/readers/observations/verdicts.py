"""Account for every row of observations: matched, unmatched or rejected."""

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.readers.observations.readings import FIRST_DAY, LAST_DAY
from planner.readers.observations.row_counts import RowCounts, RowFault
from planner.readers.tables.table import OVERLONG, Rows
from planner.units import DAY_S

FASTEST_KPH = 250  # on a road; a reading that is faster is a fault
_EXAMPLES = 20


class Verdicts:
    """For one batch. A row counts under its first fault. The cells of `columns` fill a reason's braces."""

    def __init__(self, rows: Rows, counts: RowCounts) -> None:
        self._rows, self._counts = rows, counts
        self._is_good = np.ones(len(rows), np.bool_)
        self._earlier_examples = len(counts.rejected_examples)
        self.reject(rows.is_overlong, OVERLONG)

    def reject(self, is_bad: Flags, reason: str, *columns: str) -> None:
        self._counts.rejected += self._drop(is_bad, reason, columns, self._counts.rejected_examples)

    def reject_undated(self, clock_s: Floats, reason: str, *columns: str) -> None:
        self.reject(~((clock_s >= FIRST_DAY * DAY_S) & (clock_s < LAST_DAY * DAY_S)), reason, *columns)

    def unmatched(self, is_unknown: Flags, reason: str, *columns: str) -> None:
        self._counts.unmatched += self._drop(is_unknown, reason, columns, self._counts.unmatched_examples)

    def close(self) -> Longs:
        """The rows that are matched."""
        counts, new = self._counts, slice(self._earlier_examples, None)
        counts.rejected_examples[new] = sorted(counts.rejected_examples[new], key=lambda fault: fault.line)
        del counts.rejected_examples[_EXAMPLES:], counts.unmatched_examples[_EXAMPLES:]
        counts.rows += len(self._rows)
        counts.matched += int(self._is_good.sum())
        return np.flatnonzero(self._is_good)

    def _drop(self, is_bad: Flags, reason: str, columns: tuple[str, ...], examples: list[RowFault]) -> int:
        dropped = np.flatnonzero(is_bad & self._is_good)
        self._is_good[dropped] = False
        if len(dropped):
            shown = self._rows.take(dropped[:_EXAMPLES])
            for line, *cells in zip(shown.lines.tolist(), *map(shown.text, columns), strict=True):
                quoted = (f"{cell or ''!r:.60}" for cell in cells)
                examples.append(RowFault(shown.table.label, line, reason.format(*quoted)))
        return len(dropped)
