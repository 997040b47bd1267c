"""Cut a Parquet file into batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from planner.errors import InvalidInputError
from planner.readers.packing import check_inflation
from planner.readers.tables.batches import BATCH_ROWS, Batch, in_seconds

PARQUET_MARK = b"PAR1"


class ParquetFile:
    delimiter = ""

    def __init__(self, path: Path, label: str) -> None:
        self._path, self._label = path, label
        with self._open() as file:
            self._schema, metadata = file.schema_arrow, file.metadata
            groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
            self.unpacked_bytes: int = max(sum(g.total_byte_size for g in groups), 8 * metadata.num_rows)
        check_inflation(self.unpacked_bytes, path.stat().st_size, label)
        self.header: list[str] = self._schema.names

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        names, done = [self.header[position] for position in positions], 0
        for name, position in zip(names, positions, strict=True):
            if pa.types.is_nested(kind := self._schema.types[position]) or "binary" in str(kind):
                raise InvalidInputError(
                    f"{self._label}: the column {name:.80} must hold text, numbers or times"
                )
        with self._open(names) as file:
            count = file.metadata.num_rows
            for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)  # Arrow checks neither texts nor their numbers as it reads
                lines = np.arange(done, done + len(batch)) + 1
                done += len(batch)
                columns = [in_seconds(batch[name]) for name in names]
                yield Batch(lines, np.zeros(len(batch), np.bool_), columns, done / max(done, count, 1))

    @contextmanager
    def _open(self, coded: Sequence[str] = ()) -> Iterator[pyarrow.parquet.ParquetFile]:
        """Texts of the `coded` columns stay in their dictionary, so a repeated one takes no room."""
        try:
            with pyarrow.parquet.ParquetFile(self._path, read_dictionary=coded, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            reason = str(error).replace(str(self._path), "")
            raise InvalidInputError(f"{self._label}: the Parquet file is damaged: {reason:.200}") from None
