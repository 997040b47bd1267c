"""Stretches of road that were driven in a known time: single edges, the way between pings, or whole trips."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from planner.arrays import Flags, Floats, Ints, Longs
from planner.network.core import Network

# A time's variance over its mean is about the first figure, plus the second times the mean.
_DISPERSION_S, _SHARED_VARIANCE = 12.0, 0.04
USUAL_STRETCH_S = 60.0


def precision(expected_s: Floats | float) -> Floats:
    """The weight of a stretch that should take so long."""
    return np.asarray(1 / (_DISPERSION_S + _SHARED_VARIANCE * expected_s))


@dataclass(frozen=True)
class Stretches:
    seconds: Floats
    clock_s: Longs  # halfway through
    weight: Floats
    rests: Floats  # the share of a leg's delay: a half for each end at which the vehicle is at rest
    regime: NDArray[np.integer]  # 0 if it is not known, or else counted from 1
    edges: csr_array  # the share of each edge that is driven
    turns: csr_array  # how often each of the network's `turn_delays` is met

    def __len__(self) -> int:
        return len(self.seconds)

    def take(self, rows: Longs | Flags) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        columns: list[Any] = [[getattr(part, column.name) for part in parts] for column in fields(cls)]
        return cls(*map(np.concatenate, columns[:-2]), *(vstack(c, format="csr") for c in columns[-2:]))


class Paths:
    """Builds the two matrices of `Stretches` on one network."""

    def __init__(self, network: Network) -> None:
        self._edge_count, delays = len(network.edges.ids), network.turn_delays
        keys = delays.before.astype(np.int64) * self._edge_count + delays.after
        self._order = np.argsort(keys)
        self._keys = np.r_[keys[self._order], np.iinfo(np.int64).max]

    def no_stretches(self) -> Stretches:
        none, no_numbers = np.empty(0), np.empty(0, np.int64)
        return Stretches(
            none, no_numbers, none, none, no_numbers, *self.matrices(np.zeros(1, np.int64), no_numbers, none)
        )

    def matrices(self, first: Longs, edge: Ints | Longs, share: Floats) -> tuple[csr_array, csr_array]:
        """Path `p` has the edges from `first[p]` to `first[p + 1]`, and at least one."""
        key = np.roll(edge, 1).astype(np.int64) * self._edge_count + edge
        key[first[:-1]] = -1
        place = np.searchsorted(self._keys, key)
        is_delayed = self._keys[place] == key
        turn, first_turn = self._order[place[is_delayed]], np.r_[0, np.cumsum(is_delayed)][first]
        return (
            _matrix(share, edge, first, self._edge_count),
            _matrix(np.ones(len(turn)), turn, first_turn, len(self._order)),
        )


def usual_turns(network: Network) -> csr_array:
    """By edge, the share of its traffic that comes by each delayed turn. Most comes by the easiest."""
    edges, (before, after, seconds) = network.edges, network.turn_delays
    count, is_onward = len(edges.ids), edges.head[after] != edges.tail[before]
    ends = edges.tail.astype(np.int64) << 32 | edges.head
    has_way_back = np.isin(edges.head.astype(np.int64) << 32 | edges.tail, ends)
    approaches = np.bincount(edges.head, minlength=len(network.nodes.ids))[edges.tail] - has_way_back
    weight = is_onward / (1 + seconds)
    total = np.bincount(after, weight, count) + (approaches - np.bincount(after, is_onward, count)).clip(0)
    shares = (weight / np.maximum(total[after], 1e-9)).astype(np.float32)
    return csr_array((shares, (after, np.arange(len(after)))), (count, len(after)))


def _matrix(values: Floats, column: Ints | Longs, first: Longs, width: int) -> csr_array:
    parts = (values.astype(np.float32), column.astype(np.int32), first.astype(np.int32))
    return csr_array(parts, (len(first) - 1, width))
