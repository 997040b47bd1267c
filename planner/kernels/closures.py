"""Spans of steps in which an arc or a stop is closed. A vehicle that comes during one waits for its end."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Longs
from planner.kernels.runtime.jit import helper

NEVER = 1 << 40  # a second or step past every horizon
NO_CLOSURE = -1


class Closures(NamedTuple):
    """Closure `c` has the spans from `first_span[c]` to `first_span[c + 1]`, in the order of their starts."""

    first_span: Longs
    spans: Longs  # rows of first step and step of release
    last_step: Longs  # by closure: a vehicle that comes later never leaves


NO_CLOSURES = Closures(np.zeros(1, np.int64), np.empty((0, 2), np.int64), np.empty(0, np.int64))


@helper
def release_at(closures: Closures, closure: int, step: int) -> tuple[int, int, int]:
    """When a vehicle that comes at `step` may go on.

    Also return the steps `[since, until)` around it, all of which wait for that release or do not wait.
    """
    until = closures.last_step[closure] + 1
    first = release = 0  # of the latest run of spans that touch or overlap, which count as one
    for span in closures.spans[closures.first_span[closure] : closures.first_span[closure + 1]]:
        if span[0] > release:
            if span[0] > step:
                until = min(until, span[0])
                break
            first = span[0]
        release = max(release, span[1])
    return (release, first, min(until, release)) if step < release else (step, release, until)
