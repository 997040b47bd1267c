"""All that one version of a network's live traffic consists of, and its stored form."""

from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from typing import Self

import msgspec
import numpy as np

from planner.errors import InvalidInputError
from planner.live.correction import Correction
from planner.live.history import History, by_slot
from planner.live.sums import Sums
from planner.traffic.incidents import EdgeIncident

__all__ = ["Counts", "EdgeIncident", "LiveState"]
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Counts:
    """Of readings."""

    used: int = 0
    repeated: int = 0
    implausible: int = 0
    too_late: int = 0


@dataclass(frozen=True)
class _Header:
    format_version: int
    version: int
    correction: Correction
    counts: Counts
    incidents: list[tuple[str, list[int], datetime, datetime, float | None]]
    slots: list[int]  # of the sums


@dataclass(frozen=True)
class LiveState:
    """It holds edges by number and readings against the weekly model, so it suits one network only."""

    version: int = 0
    incidents: tuple[EdgeIncident, ...] = ()
    history: History | None = None
    promised: Sums | None = None  # what was known when the round that is being scored began
    correction: Correction = field(default_factory=Correction)
    counts: Counts = Counts()

    def to_bytes(self) -> bytes:
        history, file = self.history, BytesIO()
        sums = [history.dropped, history.sums, self.promised] if history and self.promised else []
        incidents = [
            (own.id, own.edges.tolist(), own.start, own.end, own.speed_kph) for own in self.incidents
        ]
        slots = [own.slot for own in sums]
        header = _Header(_FORMAT_VERSION, self.version, self.correction, self.counts, incidents, slots)
        np.savez(
            file,
            header=np.frombuffer(msgspec.json.encode(header), np.uint8),
            sums=np.array([own.values for own in sums]),
            kept=history.between(0, history.sums.slot + 1) if history else np.empty(0),
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Of what `to_bytes` wrote. Its arrays are trusted, so never pass an upload."""
        with np.load(BytesIO(stored), allow_pickle=False) as arrays:
            fields = msgspec.json.decode(arrays["header"].data)
            if fields["format_version"] != _FORMAT_VERSION:
                raise InvalidInputError("this traffic was stored by another release")
            header, history, promised = msgspec.convert(fields, _Header), None, None
            if header.slots:
                dropped, sums, promised = map(Sums, header.slots, arrays["sums"])
                history = History(dict(by_slot(arrays["kept"])), dropped, sums)
        incidents = (EdgeIncident(row[0], np.array(row[1], np.int32), *row[2:]) for row in header.incidents)
        return cls(header.version, tuple(incidents), history, promised, header.correction, header.counts)
