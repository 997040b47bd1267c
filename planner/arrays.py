"""Array types, and lists of lists held as two arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import prod
from mmap import ACCESS_COPY, mmap
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]
Records = NDArray[Any]


def untouched(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros in small pages. NumPy would ask for huge ones, so that touching one number costs megabytes."""
    return np.ndarray(shape, dtype, mmap(-1, np.dtype(dtype).itemsize * prod(shape), access=ACCESS_COPY))


def offsets(sizes: Sequence[int] | NDArray[Any]) -> Longs:
    """Where each of consecutive runs of these sizes begins, followed by their total."""
    first = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=first[1:])
    return first


@dataclass(frozen=True)
class Ragged:
    """Row `i` is `values[first[i]:first[i + 1]]`."""

    first: Longs
    values: NDArray[Any]

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], dtype: DTypeLike, width: int | None = None) -> Self:
        """Pack rows of numbers or, given `width`, of tuples that long."""
        values = np.array(list(chain.from_iterable(rows)), dtype)
        first = offsets([len(row) for row in rows])
        return cls(first, values.reshape(-1, width) if width else values)

    @property
    def sizes(self) -> Longs:
        return np.diff(self.first)

    def __len__(self) -> int:
        return len(self.first) - 1

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.first[row] : self.first[row + 1]]

    def take(self, rows: NDArray[Any]) -> Self:
        """The given rows, in the given order."""
        sizes = self.first[rows + 1] - self.first[rows]
        first = offsets(sizes)
        source = np.arange(first[-1]) + np.repeat(self.first[rows] - first[:-1], sizes)
        return type(self)(first, self.values[source])


def group_by(keys: Ints, key_count: int) -> Ragged:
    """The positions at which each key occurs."""
    return Ragged(offsets(np.bincount(keys, minlength=key_count)), np.argsort(keys, kind="stable"))


def enlarged(array: NDArray[Any], length: int, empty: Callable[..., NDArray[Any]] = np.empty) -> NDArray[Any]:
    """A longer copy, whose new rows are uninitialised."""
    longer = empty((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
