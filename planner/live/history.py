"""The readings that a feed has sent: the latest one by one, and all of them as sums."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.arrays import Flags, Records
from planner.live.readings import COMPARED, slot_of
from planner.live.sums import Sums

KEPT_READINGS = 1_000_000
_NONE = np.empty(0, COMPARED)


@dataclass(frozen=True)
class History:
    """Kept readings tell repeats from news, score forecasts and answer questions about the past."""

    kept: Mapping[int, Records]  # by slot
    dropped: Sums  # of the slots before those, up to and including its own
    sums: Sums  # of all

    @classmethod
    def empty(cls, edge_count: int) -> Self:
        nothing = Sums.empty(edge_count)
        return cls({}, nothing, nothing)

    def between(self, first_slot: int, end_slot: int) -> Records:
        return _joined([rows for slot, rows in self.kept.items() if first_slot <= slot < end_slot])

    def is_too_late(self, readings: Records) -> Flags:
        return np.asarray(slot_of(readings) <= self.dropped.slot)

    def plus(self, readings: Records) -> tuple[Self, int]:
        """Also how many were news. None may be too late."""
        before = _joined([self.kept.get(slot, _NONE) for slot in np.unique(slot_of(readings)).tolist()])
        after = _distinct(np.concatenate([before, readings]))
        if len(after) == len(before):
            return self, 0
        kept = {**self.kept, **dict(by_slot(after))}
        return replace(self, kept=kept, sums=self.sums.plus(after, before)), len(after) - len(before)

    def trimmed(self) -> Self:
        """Without the oldest slots that are past the limit. The newest is always kept."""
        surplus, old = sum(map(len, self.kept.values())) - KEPT_READINGS, []
        if surplus <= 0:
            return self
        kept = dict(self.kept)
        for slot in sorted(kept)[:-1]:
            if surplus > 0:
                old.append(kept.pop(slot))
                surplus -= len(old[-1])
        return replace(self, kept=kept, dropped=self.dropped.plus(_joined(old)))

    def through(self, first_slot: int, last_slot: int) -> Iterator[Sums]:
        """The sums as they stood at the end of each of these slots."""
        if first_slot >= self.sums.slot:
            yield self.sums
            return
        yield (sums := self.dropped.plus(self.between(0, first_slot + 1)))
        for slot in range(first_slot + 1, last_slot + 1):
            yield (sums := self.sums if slot == self.sums.slot else sums.plus(self.kept.get(slot, _NONE)))


def by_slot(readings: Records) -> Iterator[tuple[int, Records]]:
    """Of readings in the order of time. Each part is a copy, so that it does not keep the others alive."""
    slots, first = np.unique(slot_of(readings), return_index=True)
    return zip(slots.tolist(), map(np.copy, np.split(readings, first[1:])), strict=False)


def _joined(parts: list[Records]) -> Records:
    return np.concatenate([_NONE, *parts], dtype=COMPARED)


def _distinct(readings: Records) -> Records:
    """In the order of time. A repeat has the edge, the time and the seconds of an earlier row."""
    key = (readings["edge"].astype(np.int64) << 32) + readings["seconds"].view(np.uint32)
    order = np.lexsort((key, readings["time_s"]))
    is_new = (np.diff(key[order], prepend=-1) != 0) | (np.diff(readings["time_s"][order], prepend=-1) != 0)
    return readings[order[is_new]]
