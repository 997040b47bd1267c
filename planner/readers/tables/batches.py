"""Every kind of file is cut into batches of raw cells, to which `Table` gives meaning."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from planner.arrays import Flags, Longs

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
