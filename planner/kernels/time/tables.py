"""The travel-time model as kernels read it."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records
from planner.distributions import Distributions
from planner.units import DAY_S, WEEK_S

# No edge takes longer, on any grid: a week, a clock change, and the upper neighbour of a split.
MAX_EDGE_STEPS = WEEK_S + DAY_S + 2
MAX_TRIP_STEPS = 1 << 21
NEVER = 1 << 40  # a second or step past every horizon
STOP = -1
PART = np.dtype([("share", np.float64), ("variant", np.int32), ("end", np.int32)])
PART_COUNT, PART_TAPS = 4093, 32


class Schedules(NamedTuple):
    """Which distribution holds when.

    Edges with the same travel times share a profile, which follows one track in each regime. A track
    is a weekly schedule, whose periods name slots, and the distribution that fills each slot.
    """

    track: Ints  # by profile and regime
    track_schedule: Ints
    first_slot: Longs  # by track
    slot_distribution: Ints
    first_period: Longs  # by schedule
    # Seconds from Monday 00:00. A schedule's starts run from last week's last to next week's first.
    period_start_s: Ints
    period_slot: Ints


class Copula(NamedTuple):
    """Where an edge's own CDF is `levels[i]`, its CDF in regime `r` is `conditional[r, i]`."""

    levels: Floats
    conditional: Floats


class Clock(NamedTuple):
    """The local clock: `t` seconds after the start it reads `week_s[i] + t`, while `t < until_s[i]`."""

    week_s: Longs
    until_s: Longs
    fraction_s: float  # the part of a second that the readings leave out


class Taps(NamedTuple):
    """Distributions on the grid, made on first use: a tap is a number of steps and its mass."""

    span: Ints  # by variant, where its taps begin and end; zeros if it has none yet
    steps: Ints
    masses: Floats
    used: Longs
    # The parts of edges met last. Each has a fixed room for its taps, before those of whole edges.
    parts: Records


class Holds(NamedTuple):
    """Edges with closures, and stops. Hold `h` stands in for a profile, numbered after the real ones.

    A vehicle that comes in one of its spans of steps, which are disjoint and in order, waits for its end.
    """

    profile: Longs  # what is driven after any wait, or STOP
    dwell: Floats  # a stop's length in steps
    last_step: Longs  # a vehicle that comes later never leaves
    first_span: Longs
    spans: Longs  # rows of first step and step of release


class Traffic(NamedTuple):
    """Travel times for one departure. `taps` belongs to one thread."""

    step_s: int
    distributions: Distributions
    # A correlated distribution has one variant for each regime, any other a single one.
    first_variant: Longs
    schedules: Schedules
    copula: Copula
    taps: Taps
    clock: Clock
    holds: Holds
