"""Observations kept on disk and read back a few edges at a time, so that memory does not grow with them."""

from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Protocol

import numpy as np

from planner.arrays import Floats, Longs, Records, offsets
from planner.readers.observations.regime_column import check_regime_count
from planner.readers.speeds import LEAST_SECONDS
from planner.units import DAY_S

# Times are readings of the network's local clock, in seconds from 1970.
READING = np.dtype([("edge", np.int32), ("seconds", np.float32), ("clock_s", np.int64)])
TRIP_READING = np.dtype([*READING.descr, ("trip", np.int64)])
# `rests` is the share of a leg's delay that a trip has: a half for each end at which it is at rest.
DOOR_TO_DOOR = np.dtype(
    [
        ("origin", "f8", 2),
        ("destination", "f8", 2),
        ("clock_s", "i8"),
        ("seconds", "f8"),
        ("rests", "f8"),
        ("regime", "i8"),
    ]
)
FIRST_DAY, LAST_DAY = 7305, 47_482  # when 1990 and 2100 begin
TRIP_KEYS = 1 << 62
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SLOTS_S = (3600, 1800, 900, 600, 300)
_BUCKETS = 4096
_CHUNK_ROWS = 500_000
_MAX_CHUNK_ROWS = 2_000_000
_TRIP_ROWS = 200_000


def even_levels(position: Floats | Longs) -> Floats:
    """Levels from 0 to 1, which any run of consecutive positions covers evenly."""
    return (0.5 + _GOLDEN_RATIO * position) % 1


def make_readings(edge: Longs, clock_s: Floats | Longs, seconds: Floats) -> Records:
    rows = np.empty(len(edge), READING)
    rows["edge"], rows["seconds"], rows["clock_s"] = edge, np.maximum(seconds, LEAST_SECONDS), clock_s
    return rows


class Observer(Protocol):
    """What a reader hands its readings to."""

    def __len__(self) -> int: ...

    def observe(self, rows: Records, trip_keys: Longs | None = None) -> None: ...

    def observe_regime(self, name: str, rows: Records, trip_keys: Longs | None) -> None:
        """Those of the rows just observed that name this regime."""


class Readings:
    def __init__(self, edge_count: int) -> None:
        self.by_regime: dict[str, Readings] = {}  # those that name one are also here
        self.by_edge = np.zeros(edge_count, np.int64)
        self.by_day = np.zeros(LAST_DAY + 1, np.int64)
        self.first_day = np.full(edge_count, LAST_DAY)  # by edge
        self.trips: Records = np.empty(0, TRIP_READING)  # whole trips, a fair sample of them
        self.total_s = 0.0
        self._trips_below = TRIP_KEYS
        self._interval_s = 0
        self._bucket_edges = -(-edge_count // _BUCKETS)
        self._file = TemporaryFile()  # noqa: SIM115
        self._first_rows: list[Longs] = []  # by batch, where each bucket of edges begins in the file

    def close(self) -> None:
        for own in self.by_regime.values():
            own.close()
        self._file.close()

    def __len__(self) -> int:
        return int(self.by_edge.sum())

    @property
    def days(self) -> Longs:
        return np.flatnonzero(self.by_day)

    @property
    def interval_s(self) -> int | None:
        """The step of the clock on which all readings lie, if it is a minute or more."""
        return self._interval_s if self._interval_s >= 60 else None

    @property
    def slot_s(self) -> int:
        """The finest part of a day that the readings can tell of."""
        return next((slot for slot in _SLOTS_S if self._interval_s % slot == 0), _SLOTS_S[-1])

    def observe_regime(self, name: str, rows: Records, trip_keys: Longs | None) -> None:
        if name not in self.by_regime:
            check_regime_count(len(self.by_regime) + 1)
            self.by_regime[name] = Readings(len(self.by_edge))
        self.by_regime[name].observe(rows, trip_keys)

    def observe(self, rows: Records, trip_keys: Longs | None = None) -> None:
        self.add(rows)
        if trip_keys is not None:
            self._add_to_trips(rows, trip_keys)

    def add(self, rows: Records) -> None:
        day = rows["clock_s"] // DAY_S
        self.total_s += float(rows["seconds"].sum(dtype=np.float64))
        self.by_edge += np.bincount(rows["edge"], minlength=len(self.by_edge))
        self.by_day += np.bincount(day, minlength=len(self.by_day))
        np.minimum.at(self.first_day, rows["edge"], day)
        self._interval_s = int(np.gcd.reduce(rows["clock_s"], initial=self._interval_s or DAY_S))
        bucket = (rows["edge"] // self._bucket_edges).astype(np.int16)
        start = self._file.seek(0, 2) // READING.itemsize
        self._first_rows.append(start + offsets(np.bincount(bucket, minlength=_BUCKETS)))
        self._file.write(rows[np.argsort(bucket, kind="stable")].data)

    def _add_to_trips(self, rows: Records, keys: Longs) -> None:
        """`keys` are hashes of the trips' ids, below `TRIP_KEYS`; negative for a row of no trip."""
        kept = (keys >= 0) & (keys < self._trips_below)
        more = np.empty(np.count_nonzero(kept), TRIP_READING)
        more[list(READING.names or ())], more["trip"] = rows[kept], keys[kept]
        self.trips = np.concatenate([self.trips, more])
        if len(self.trips) > _TRIP_ROWS:
            self._trips_below = np.partition(self.trips["trip"], _TRIP_ROWS)[_TRIP_ROWS]
            self.trips = self.trips[self.trips["trip"] < self._trips_below]

    def chunks(self) -> Iterator[Records]:
        """Each holds all readings of some edges or, if one edge has millions, an even share of them."""
        for begin, end, size in self._runs_of_buckets():
            stride = -(-size // _MAX_CHUNK_ROWS)
            yield np.concatenate([self._read(rows[begin], rows[end], stride) for rows in self._first_rows])

    def pieces(self) -> Iterator[Iterator[Records]]:
        """Each gives every reading of some edges, a batch at a time."""
        for begin, end, _ in self._runs_of_buckets():
            yield (self._read(rows[begin], rows[end], 1) for rows in self._first_rows)

    def _runs_of_buckets(self) -> Iterator[tuple[int, int, int]]:
        """The first bucket, the one after the last, and their readings' count."""
        before = np.sum(self._first_rows, axis=0) - sum(first[0] for first in self._first_rows)
        starts = np.unique(before[:-1] // _CHUNK_ROWS, return_index=True)[1].tolist()
        for begin, end in zip(starts, [*starts[1:], _BUCKETS], strict=True):
            if size := int(before[end] - before[begin]):
                yield begin, end, size

    def _read(self, begin: int, end: int, stride: int) -> Records:
        self._file.seek(begin * READING.itemsize)
        return np.frombuffer(self._file.read((end - begin) * READING.itemsize), READING)[::stride].copy()

    def sample(self, rows: int, edges: int) -> Records:
        """All readings of edges spread over the network: about so many rows and edges at most."""
        observed = np.flatnonzero(self.by_edge)
        is_taken = np.zeros(len(self.by_edge), np.bool_)
        is_taken[observed[:: max(-(-len(self) // rows), -(-len(observed) // edges))]] = True
        return np.concatenate([chunk[is_taken[chunk["edge"]]] for chunk in self.chunks()])
