"""Start the timers that limit searches, and stop them early from another thread."""

import time
from contextvars import ContextVar
from math import inf
from typing import Self

import numpy as np

from planner.arrays import Floats
from planner.errors import CancelledError

_current: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


class Cancellation:
    """After `cancel`, the searches within `with cancellation:` end as they do at their time limit."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self.timers: list[Floats] = []

    def cancel(self) -> None:
        self.is_cancelled = True
        for timer in self.timers:
            timer[0] = -inf

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


def start_timer(limit_s: float) -> Floats:
    timer = np.array([time.monotonic() + limit_s, 0.0])
    if cancellation := _current.get():
        cancellation.timers.append(timer)
        if cancellation.is_cancelled:
            timer[0] = -inf
    return timer


def stop_if_cancelled() -> None:
    """For work that has no partial answer to give."""
    if (cancellation := _current.get()) and cancellation.is_cancelled:
        raise CancelledError("the request was cancelled")
