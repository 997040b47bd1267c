"""How today's readings and incidents change an edge's weekly times.

A weekly time x on the grid becomes `level × (mean + spread × (x − mean))`, or 0 if that is less, and is
split between two steps again. While an incident states a speed, it becomes the time at that speed.
"""

from typing import NamedTuple

import numpy as np

from planner.kernels.closures import NEVER
from planner.kernels.runtime.jit import inlined
from planner.kernels.time.gridding import last_at_most
from planner.kernels.time.tables import (
    LEVEL,
    LEVEL_RUNG,
    MAX_RUNG,
    SPREAD,
    SPREAD_RUNG,
    Traffic,
)

_RUNGS = np.arange(-MAX_RUNG, MAX_RUNG + 1.0)
_LEVELS, _SPREADS = LEVEL_RUNG**_RUNGS, SPREAD_RUNG**_RUNGS


class Stretch(NamedTuple):
    """For entries in the elapsed `[since_s, until_s)`, x becomes `scale × x + pull × mean + fixed_s`."""

    scale: float
    pull: float
    fixed_s: float
    since_s: int
    until_s: int


@inlined
def is_live(traffic: Traffic, profile: int) -> bool:
    return profile >= len(traffic.schedules.track)


@inlined
def weekly_profile(traffic: Traffic, profile: int) -> int:
    number = profile - len(traffic.schedules.track)
    return traffic.live.weekly[number] + 0 if number >= 0 else profile


@inlined
def stretch_at(traffic: Traffic, profile: int, elapsed_s: int) -> Stretch:
    """Of a live profile."""
    live, start_s = traffic.live, traffic.clock.start_s
    number, time_s = profile - len(traffic.schedules.track), start_s + elapsed_s
    since_s, until_s = -NEVER, NEVER
    for limit in live.limits[live.first_limit[number] : live.first_limit[number + 1]]:
        if time_s < limit.since_s:
            until_s = limit.since_s
            break
        if time_s < limit.until_s:
            return Stretch(0.0, 0.0, limit.seconds, limit.since_s - start_s, limit.until_s - start_s)
        since_s = limit.until_s

    rungs, segments = live.rungs[number], len(live.knots_s) - 1
    segment = last_at_most(live.knots_s, 0, segments, time_s)
    level, spread, end = rungs[segment, LEVEL], rungs[segment, SPREAD], segment + 1
    while end < segments and rungs[end, LEVEL] == level and rungs[end, SPREAD] == spread:
        end += 1
    # The envelope walks back in time, and would count an entry twice if two spans overlapped.
    while segment and rungs[segment - 1, LEVEL] == level and rungs[segment - 1, SPREAD] == spread:
        segment -= 1
    since_s, until_s = max(since_s, live.knots_s[segment]), min(until_s, live.knots_s[end])
    scale = _LEVELS[MAX_RUNG + level] * _SPREADS[MAX_RUNG + spread]
    return Stretch(scale, _LEVELS[MAX_RUNG + level] - scale, 0.0, since_s - start_s, until_s - start_s)


@inlined
def shift_of(traffic: Traffic, stretch: Stretch, distribution: int, share: float) -> float:
    """The steps that are added to a scaled time, for this share of an edge."""
    return share * (stretch.pull * traffic.live.means_s[distribution] + stretch.fixed_s) / traffic.step_s
