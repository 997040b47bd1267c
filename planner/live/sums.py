"""Each edge's readings as a count and a sum that fade. Sums add up in any order, so late ones do no harm."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.arrays import Records, Singles
from planner.live.readings import NO_TRIP, SLOT_S, slot_of
from planner.network.dynamics import DAYS, MEMORIES_S

# An edge's readings in one slot count as one at most, and a single vehicle's as part of one.
_ONE_VEHICLE = 0.1
_SLOTS_FOR_A_DAY = 50  # so many count as one in the longest memory: an hour's jam says little of tomorrow
_LASTING_EXCESS = 1.0


@dataclass(frozen=True)
class Sums:
    slot: int  # the one in which a reading has its full weight
    values: Singles  # the count and then the sum of excesses, by memory and edge

    @classmethod
    def empty(cls, edge_count: int, slot: int = 0) -> Self:
        return cls(slot, np.zeros((2, len(MEMORIES_S), edge_count), np.float32))

    def plus(self, readings: Records, in_place_of: Records | None = None) -> Self:
        """Each of the slots in `readings` must be whole. `in_place_of` is what those held before."""
        if not len(readings):
            return self
        slot = max(self.slot, int(slot_of(readings).max()))
        values = self.values * np.exp((self.slot - slot) * SLOT_S / MEMORIES_S)[:, None]
        _add(values, slot, readings, 1)
        if in_place_of is not None and len(in_place_of):
            _add(values, slot, in_place_of, -1)
        values[:, values[0] < 1e-7] = 0  # rounding could leave a count below 0, and tiny numbers are slow
        return type(self)(slot, values)


def _add(values: Singles, slot: int, readings: Records, sign: int) -> None:
    edge_count, weight = values.shape[2], np.where(readings["trip"] == NO_TRIP, 1.0, _ONE_VEHICLE)
    cells, cell = np.unique(slot_of(readings) * edge_count + readings["edge"], return_inverse=True)
    count = np.bincount(cell, weight)
    excess, count = np.bincount(cell, weight * readings["excess"]) / count, sign * np.minimum(count, 1)
    slots, edge = np.divmod(cells, edge_count)
    for memory, memory_s in enumerate(MEMORIES_S.tolist()):
        faded = count * np.exp((slots - slot) * SLOT_S / memory_s)
        if memory == DAYS:
            faded, excess = faded / _SLOTS_FOR_A_DAY, np.minimum(excess, _LASTING_EXCESS)
        values[0, memory] += np.bincount(edge, faded, edge_count)
        values[1, memory] += np.bincount(edge, faded * excess, edge_count)
