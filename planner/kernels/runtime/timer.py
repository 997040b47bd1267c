"""Time limits that kernels can see. A timer is `[stop time, work done since the clock was read]`."""

import ctypes
import time

from numba import types

from planner.arrays import Floats
from planner.kernels.runtime.jit import external, inlined

# Reading the clock takes the GIL, so it is read only after about this many multiply-adds.
_WORK_BETWEEN_READINGS = 2e7

_callback = ctypes.CFUNCTYPE(ctypes.c_double)(time.monotonic)
_now = external("now", ctypes.cast(_callback, ctypes.c_void_p).value or 0, types.float64())


def is_over(timer: Floats, grace_s: float = 0.0) -> bool:
    return bool(time.monotonic() >= timer[0] + grace_s)


@inlined
def add_work(timer: Floats, work: float) -> None:
    timer[1] += work


@inlined
def runs_out(timer: Floats, work: float) -> bool:
    """Record some work, and say whether the time is known to be up."""
    add_work(timer, work)
    if timer[1] < _WORK_BETWEEN_READINGS:
        return False
    timer[1] = 0.0
    return bool(_now() >= timer[0])
