"""A binary min-heap in one array, whose slot 0 holds the size.

An entry packs a float32 priority, which may not be negative, above its item, so that one integer
comparison orders both. Among equal priorities the greatest item leaves first.
"""

import numpy as np

from planner.arrays import Longs
from planner.kernels.runtime.jit import inlined, unsigned

_ITEM_BITS = 0xFFFFFFFF
_ALL_BUT_SIGN = 0x7FFFFFFF


@inlined
def push(heap: Longs, priority: float, item: int) -> None:
    bits = int(np.float32(priority).view(np.int32)) & _ALL_BUT_SIGN
    heap[0] += 1
    _sift_up(heap, heap[0], (bits << 32) | (_ITEM_BITS - item))


@inlined
def first_item(heap: Longs) -> int:
    return _ITEM_BITS - (heap[1] & _ITEM_BITS)


@inlined
def first_priority(heap: Longs) -> float:
    return float(np.int32(heap[1] >> 32).view(np.float32))


@inlined
def pop(heap: Longs) -> int:
    item = first_item(heap)
    size = heap[0]
    heap[0] = size - 1
    # Sinking the hole to a leaf and then lifting the last entry avoids a branch at each level.
    hole, child = unsigned(1), unsigned(2)
    while child < unsigned(size):
        child += unsigned(heap[child + unsigned(1)] < heap[child])
        heap[hole] = heap[child]
        hole, child = child, child + child
    _sift_up(heap, hole, heap[size])
    return item


@inlined
def _sift_up(heap: Longs, position: int, entry: int) -> None:
    one = unsigned(1)
    hole = unsigned(position)
    while hole > one and heap[hole >> one] > entry:
        heap[hole] = heap[hole >> one]
        hole >>= one
    heap[hole] = entry
