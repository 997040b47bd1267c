"""The readings that a feed has sent: the latest one by one, and all of them as sums."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Records
from planner.live.readings import COMPARED, SLOT_S, slot_of
from planner.live.sums import Sums

KEPT_READINGS = 1_000_000
_NONE = np.empty(0, COMPARED)


@dataclass(frozen=True)
class History:
    """Kept readings tell repeats from news, score forecasts and answer questions about the past."""

    kept: Mapping[int, Records]  # by slot, in the order of edge and time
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
        kept, before, after = dict(self.kept), [], []
        is_read = np.zeros(self.sums.values.shape[-1], np.bool_)
        is_read[readings["edge"]] = True
        for slot, rows in by_slot(readings):
            old = kept.get(slot, _NONE)
            kept[slot] = new = _merged(old, rows)
            before.append(old[is_read[old["edge"]]])
            after.append(new[is_read[new["edge"]]])
        if not (news := sum(map(len, after)) - sum(map(len, before))):
            return self, 0
        return replace(self, kept=kept, sums=self.sums.plus(_joined(after), _joined(before))), news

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
    """Each part keeps its order. It is a copy, so that it does not keep the others alive."""
    readings = readings[np.argsort(slot_of(readings), kind="stable")]
    slots, first = np.unique(slot_of(readings), return_index=True)
    return zip(slots.tolist(), map(np.copy, np.split(readings, first[1:])), strict=False)


def _joined(parts: list[Records]) -> Records:
    return np.concatenate([_NONE, *parts], dtype=COMPARED)


def _merged(old: Records, rows: Records) -> Records:
    """Of one slot. Only the new rows are sorted, so that many small uploads cost little more than one."""
    keys, (wanted, first) = _keys(old), np.unique(_keys(rows), return_index=True)
    place = keys.searchsorted(wanted)
    is_new = place == keys.searchsorted(wanted, "right")
    whole = f"V{COMPARED.itemsize}"  # records are slow to copy field by field
    return np.insert(old.view(whole), place[is_new], rows[first[is_new]].view(whole)).view(COMPARED)


def _keys(rows: Records) -> NDArray[np.uint64]:
    """A repeat has the edge, the time and the seconds of an earlier row. Seconds have no sign bit."""
    when = (rows["edge"].astype(np.int64) * SLOT_S + rows["time_s"] % SLOT_S).astype(np.uint64)
    return (when << 31) + rows["seconds"].view(np.uint32)
