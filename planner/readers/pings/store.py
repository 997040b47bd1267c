"""Pings kept on disk and read back a few whole traces at a time, whatever their order in the files."""

from collections.abc import Iterator
from itertools import pairwise
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from planner.arrays import Longs, Records, offsets
from planner.errors import TooLargeError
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
MAX_TRACES = 5_000_000  # their ids stay in memory
MAX_TRACE_PINGS = 5_000_000  # a trace is matched whole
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
        self._counts = np.zeros(0, np.int64)  # of pings, by trace
        self._blocks: list[tuple[Longs, Longs]] = []  # the traces of each, and where they begin in the file

    def close(self) -> None:
        self._file.close()

    def number(self, trace: TraceId) -> int:
        return self.traces.setdefault(trace, len(self.traces))

    def add(self, pings: Records) -> None:
        self._count(pings["trace"])
        self._waiting.append(pings)
        self._waiting_count += len(pings)
        if self._waiting_count >= _BLOCK_PINGS:
            self._write()

    def batches(self, size: int) -> Iterator[Records]:
        """Each has about `size` pings, or more if one trace does. A trace's pings keep their order."""
        self._write()
        starts = np.unique(offsets(self._counts)[:-1] // size, return_index=True)[1].tolist()
        for bounds in pairwise([*starts, len(self._counts)]):
            spans = (first[np.searchsorted(traces, bounds)].tolist() for traces, first in self._blocks)
            if data := b"".join(self._read(begin, end) for begin, end in spans if end > begin):
                yield np.frombuffer(data, PING)

    def _count(self, traces: Longs) -> None:
        if len(self.traces) > MAX_TRACES:
            raise TooLargeError(
                f"file: it has over {MAX_TRACES:,} trips and vehicles; check its ids, or send it in parts"
            )
        earlier, self._counts = self._counts, np.bincount(traces, minlength=len(self.traces))
        self._counts[: len(earlier)] += earlier
        if self._counts.max(initial=0) > MAX_TRACE_PINGS:
            vehicle, trip = list(self.traces)[self._counts.argmax()]
            raise TooLargeError(
                f"file: {trip or vehicle!r:.80} has over {MAX_TRACE_PINGS:,} pings; "
                "tell its trips apart by a trip_id, or send it in parts"
            )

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
