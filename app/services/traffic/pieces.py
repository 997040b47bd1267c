"""Readings as they are stored: by the ids of their edges, so that a refit or a new map can read them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import zstandard

from app.storage.feeds import Piece, PieceKind
from planner import Network
from planner.arrays import Records
from planner.live.readings import LIVE_READING, NO_TRIP

if TYPE_CHECKING:  # slow to import
    import pyarrow as pa

    from planner.readers.observations.named_edges import NamedEdges

_PIECE_ROWS = 500_000


class _Columns(msgspec.Struct):
    ids: list[str]
    edge: bytes  # positions among the ids
    seconds: bytes
    time_s: bytes
    trip: bytes


_TYPES = {"edge": "<i4", "seconds": "<f4", "time_s": "<i8", "trip": "<i8"}


def pack_readings(network: Network, readings: Records, kind: PieceKind) -> Iterator[Piece]:
    for first in range(0, len(readings), _PIECE_ROWS):
        part = readings[first : first + _PIECE_ROWS].copy()
        edges, part["edge"] = np.unique(part["edge"], return_inverse=True)
        columns = _Columns(
            [network.edges.ids[edge] for edge in edges.tolist()],
            **{name: part[name].astype(dtype).tobytes() for name, dtype in _TYPES.items()},
        )
        data = zstandard.compress(msgspec.msgpack.encode(columns))
        yield Piece(kind, len(part), int(part["time_s"].max()), data)


def _unpack_readings(data: bytes) -> tuple[list[str], Records]:
    columns = msgspec.msgpack.decode(zstandard.decompress(data), type=_Columns)
    readings = np.empty(len(columns.edge) // 4, LIVE_READING)
    for name, dtype in _TYPES.items():
        readings[name] = np.frombuffer(getattr(columns, name), dtype)
    return columns.ids, readings


class PieceReader:
    """Reads pieces on one network. It may lack an edge, or have cut one in parts."""

    def __init__(self, network: Network) -> None:
        self._network = network

    @cached_property
    def _named(self) -> "NamedEdges":
        from planner.readers.observations.named_edges import NamedEdges

        return NamedEdges(self._network)

    def readings(self, data: bytes) -> Records:
        ids, stored = _unpack_readings(data)
        parts = self._named.parts(ids)
        stored = stored[parts.values[parts.first[stored["edge"]]] >= 0]
        parts = parts.take(stored["edge"])
        readings = np.repeat(stored, parts.sizes)
        readings["edge"], readings["time_s"], readings["seconds"] = self._named.shared_out(
            parts, stored["time_s"].astype(np.float64), stored["seconds"].astype(np.float64)
        )
        return readings

    def tables(self, pieces: Iterable[bytes]) -> Iterator["pa.Table"]:
        """In the plain layout. Senders' windows overlap, so recent repeats are left out."""
        import pyarrow as pa

        ids, before = pa.array(self._network.edges.ids), np.empty(0, LIVE_READING)
        for readings in _gathered(map(self.readings, pieces)):
            both = np.concatenate([before, readings])
            firsts = np.unique(both.view(f"V{LIVE_READING.itemsize}"), return_index=True)[1]
            new, before = both[np.sort(firsts[firsts >= len(before)])], readings
            columns = {
                "edge_id": ids.take(new["edge"].copy()),
                "time": pa.array(new["time_s"].copy(), pa.timestamp("s", "UTC")),
                "travel_time_s": new["seconds"].copy(),
                "trip_id": pa.array(new["trip"].copy(), mask=new["trip"] == NO_TRIP),
            }
            yield pa.table(columns)


def _gathered(parts: Iterable[Records]) -> Iterator[Records]:
    waiting, size = list[Records](), 0
    for part in parts:
        waiting.append(part)
        if (size := size + len(part)) >= _PIECE_ROWS:
            yield np.concatenate(waiting)
            waiting, size = [], 0
    if size:
        yield np.concatenate(waiting)


def pack_table(table: "pa.Table", kind: PieceKind) -> Iterator[Piece]:
    """Of pings or trips' ends."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for first in range(0, len(table), _PIECE_ROWS):
        part, sink = table.slice(first, _PIECE_ROWS), pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, part.schema) as writer:
            writer.write_table(part)
        newest_s = int(pc.max(part["time"]).as_py().timestamp())
        yield Piece(kind, len(part), newest_s, zstandard.compress(sink.getvalue()))


def unpack_table(data: bytes) -> "pa.Table":
    import pyarrow as pa

    return pa.ipc.open_stream(zstandard.decompress(data)).read_all()


def write_parquet(tables: Iterable["pa.Table"], path: Path) -> bool:
    """False if there are no rows."""
    from pyarrow.parquet import ParquetWriter

    rest = filter(len, tables)
    if not (first := next(rest, None)):
        return False
    # Packed any tighter, steady readings would pass for a file that unpacks to too much.
    with ParquetWriter(path, first.schema, compression="none", use_dictionary=["edge_id"]) as writer:
        writer.write_table(first)
        for table in rest:
            writer.write_table(table)
    return True
