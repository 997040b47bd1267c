"""Pings kept on disk and read back a few whole traces at a time, whatever their order in the files."""

from collections.abc import Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from planner.arrays import Longs, Records, offsets
from planner.readers.observations.regime_column import RegimeColumn

PING = np.dtype(
    [
        ("trace", np.int64),
        ("utc_s", np.float64),
        ("lon", np.float64),
        ("lat", np.float64),
        ("line", np.int64),
        ("file", np.int32),
        ("regime", np.int16),
        ("is_trip", np.bool_),  # its trace is one trip, which began and ended at rest
    ],
    align=True,
)
_BLOCK_PINGS = 1 << 18


class TraceId(NamedTuple):
    vehicle_id: str | None
    trip_id: str | None


class PingStore:
    def __init__(self, regimes: RegimeColumn | None = None) -> None:
        self.regimes = regimes  # without it, that column is not read
        self.files: list[str] = []
        self.traces: dict[TraceId, int] = {}
        self._file = TemporaryFile()  # noqa: SIM115
        self._waiting: list[Records] = []
        self._waiting_count = 0
        self._blocks: list[tuple[Longs, Longs]] = []  # the traces of each, and where they begin in the file

    def close(self) -> None:
        self._file.close()

    def number(self, trace: TraceId) -> int:
        return self.traces.setdefault(trace, len(self.traces))

    def add(self, pings: Records) -> None:
        self._waiting.append(pings)
        self._waiting_count += len(pings)
        if self._waiting_count >= _BLOCK_PINGS:
            self._write()

    def batches(self, size: int) -> Iterator[Records]:
        """Each has about `size` pings, or more if one trace does. A trace's pings keep their order."""
        self._write()
        counts = np.zeros(len(self.traces), np.int64)
        for traces, first in self._blocks:
            counts[traces] += np.diff(first)
        starts = np.unique(offsets(counts)[:-1] // size, return_index=True)[1].tolist()
        for bounds in pairwise([*starts, len(counts)]):
            spans = (first[np.searchsorted(traces, bounds)].tolist() for traces, first in self._blocks)
            if data := b"".join(self._read(begin, end) for begin, end in spans if end > begin):
                yield np.frombuffer(data, PING)

    def _write(self) -> None:
        if self._waiting_count:
            pings = np.concatenate(self._waiting, dtype=PING)
            traces, counts = np.unique(pings["trace"], return_counts=True)
            self._blocks.append((traces, self._file.seek(0, 2) // PING.itemsize + offsets(counts)))
            self._file.write(pings[np.argsort(pings["trace"], kind="stable")].data)
        self._waiting, self._waiting_count = [], 0

    def _read(self, begin: int, end: int) -> bytes:
        self._file.seek(begin * PING.itemsize)
        return self._file.read((end - begin) * PING.itemsize)
