"""The memory that all the searches of a process may take together, beyond their workspaces."""

import time
from math import inf, prod
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

from planner.arrays import Floats, untouched
from planner.kernels.runtime.timer import is_over

_POLL_S = 0.005
_ARENA_BYTES, _CACHE_LINE = 32 << 20, 64


class OutOfBudgetError(Exception):
    """A search cannot have the memory that it needs, and must stop."""


class MemoryBudget:
    """A search that finds it spent waits for others to finish or, where that could deadlock, stops."""

    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes, self._lock = limit_bytes, Lock()
        self._held = WeakKeyDictionary[object, int]()

    def reserve(self, holder: object, size: int, timer: Floats) -> None:
        """Add to what a holder has, waiting at most until the timer runs out."""
        while True:
            with self._lock:
                own, shares = self._held.get(holder, 0), list(self._held.values())
                if sum(shares) + size <= self.limit_bytes:
                    self._held[holder] = own + size
                    return
            # Of those that hold some, only the largest waits, so the others will give theirs back.
            if own + size > self.limit_bytes or 0 < own < max(shares) or is_over(timer):
                raise OutOfBudgetError
            time.sleep(_POLL_S)

    def lower(self, holder: object, size: int) -> None:
        """Leave a holder with this much."""
        with self._lock:
            self._held[holder] = size


SEARCH_MEMORY = MemoryBudget(2 << 30)


class Arena:
    """One search's arrays. Small ones come from a kept buffer, as fresh pages cost more than a short search.

    The others count against the budget, and raise `OutOfBudgetError` if it cannot spare them.
    """

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget, self._buffer = budget, untouched((_ARENA_BYTES,), np.uint8)
        self.mark = (0, 0)  # the bytes taken from the buffer, and from the budget
        self.ran_out = False  # during this query

    def __enter__(self) -> None:
        """For one query, after which all is given back."""
        self.ran_out = False

    def __exit__(self, *_: object) -> None:
        self.rewind()

    def rewind(self, mark: tuple[int, int] = (0, 0)) -> None:
        """Take back the arrays that were handed out since a mark. By default, all."""
        if self.mark[1] != mark[1]:
            self._budget.lower(self, mark[1])
        self.mark = mark

    def empty(
        self, shape: tuple[int, ...], dtype: DTypeLike, timer: Floats, most: float = inf
    ) -> NDArray[Any]:
        """An uninitialised array that overlaps no other. With it, the search may take `most` bytes."""
        size = np.dtype(dtype).itemsize * prod(shape)
        if self.mark[0] + size > _ARENA_BYTES:
            if self.mark[1] + size > most:
                raise OutOfBudgetError
            self._budget.reserve(self, size, timer)
            self.mark = (self.mark[0], self.mark[1] + size)
        return self.small(shape, dtype)

    def small(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """The same, for one that is too small to count against the budget."""
        start, size = self.mark[0], np.dtype(dtype).itemsize * prod(shape)
        if start + size > _ARENA_BYTES:
            return np.empty(shape, dtype)
        self.mark = (start + size + -size % _CACHE_LINE, self.mark[1])
        return np.ndarray(shape, dtype, self._buffer, start)
