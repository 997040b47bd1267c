"""Every kind of file is cut into batches of raw cells, to which `Table` gives meaning."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from planner.arrays import Flags, Longs
from planner.readers.tables.cells import PER_SECOND

MAX_COLUMNS = 2000
BATCH_ROWS = 1 << 18


class Batch(NamedTuple):
    lines: Longs
    is_overlong: Flags
    columns: list[pa.Array]
    progress: float


class Cut(Protocol):
    """A file that is cut into batches."""

    delimiter: str
    header: list[str]
    unpacked_bytes: int

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]: ...


def in_seconds(column: pa.Array) -> pa.Array:
    """Durations become numbers, whatever their unit. Any other column stays as it is."""
    if not pa.types.is_duration(column.type):
        return column
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), PER_SECOND[column.type.unit])
