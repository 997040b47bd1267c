"""Read a table with a column for each edge as one with a row for each reading."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.readers.tables.batches import BATCH_ROWS, Batch, Cut

EVERY_COLUMN = "*"  # in a mapping, in place of a column's name


class MeltedFile:
    """Its columns are those that are `kept`, then the titles of the others, and then their cells."""

    def __init__(self, file: Cut, kept: Sequence[int], header: list[str]) -> None:
        self._file, self._kept, self.header = file, list(kept), header
        self._spread = [at for at, title in enumerate(file.header) if title and at not in kept]
        self.delimiter, self.unpacked_bytes = file.delimiter, file.unpacked_bytes

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """Blank cells are left out."""
        titles = pa.array([self._file.header[at] for at in self._spread], pa.string())
        for batch in self._file.batches(self._kept + self._spread):
            self.unpacked_bytes = self._file.unpacked_bytes
            kept, spread = batch.columns[: len(self._kept)], batch.columns[len(self._kept) :]
            at_once = max(BATCH_ROWS // len(batch.lines), 1)
            for first in range(0, len(spread), at_once):
                cells = pa.concat_arrays([own.cast(pa.string()) for own in spread[first : first + at_once]])
                is_filled = pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False)
                if len(filled := np.flatnonzero(is_filled)):
                    column, row = np.divmod(filled, len(batch.lines))
                    named = pa.DictionaryArray.from_arrays(first + column, titles)
                    columns = [*(own.take(row) for own in kept), named, cells.take(filled)]
                    wanted = [columns[at] for at in positions]
                    yield Batch(batch.lines[row], batch.is_overlong[row], wanted, batch.progress)
