"""The travel-time model as kernels read it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Flags, Floats, Ints, Longs, Records
from planner.distributions import Distributions
from planner.kernels.closures import NEVER, Closures
from planner.units import DAY_S, WEEK_S

# No edge takes longer, on any grid: a week, a clock change, and the upper neighbour of a split.
MAX_EDGE_STEPS = WEEK_S + DAY_S + 2
MAX_TRIP_STEPS = 1 << 21
FIRST_STOP = -1  # stop `i` has the profile `FIRST_STOP − i`

# What decides an arc's travel time. A record type that has these fields can stand for a traversal.
TRAVERSAL_FIELDS = [
    ("profile", np.int32),
    ("closure", np.int32),  # which the vehicle may have to wait for first
    ("share", np.float64),  # of the edge that is driven
    ("delay", np.float64),  # in steps: for the turn onto the edge, for a slow vehicle, or a stop's dwell
]
TRAVERSAL = np.dtype(TRAVERSAL_FIELDS, align=True)

# A direct-mapped cache of the PMFs of partly driven edges: its slots, their number and their size.
PART = np.dtype([("share", np.float64), ("variant", np.int32), ("end", np.int32)])
PART_COUNT, PART_ATOMS = 4093, 32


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
    holiday_schedule: Ints  # by schedule: the one that takes its place on a public holiday


class Copula(NamedTuple):
    """Where an edge's own CDF is `levels[i]`, its CDF in regime `r` is `conditional[r, i]`."""

    levels: Floats
    conditional: Floats


class Clock(NamedTuple):
    """The local clock: `t` seconds after the start it reads `week_s[i] + t`, while `t < until_s[i]`."""

    week_s: Longs
    until_s: Longs
    is_holiday: Flags
    fraction_s: float  # the part of a second that the readings leave out
    start_s: int  # since 1970


# Levels and spreads are whole powers of these.
LEVEL_RUNG, SPREAD_RUNG, MAX_RUNG = 1.01, 1.04, 300
LEVEL, SPREAD, PERCENT_LIVE = 0, 1, 2
LIMIT = np.dtype([("since_s", np.int64), ("until_s", np.int64), ("seconds", np.float64)])


class LiveTimes(NamedTuple):
    """The dated layer. Its profiles are numbered after the weekly ones, and its times count from 1970."""

    weekly: Ints  # by live profile, the one that it changes
    knots_s: Longs  # segment `i` of every live profile lasts from knot `i` to knot `i + 1`
    # By live profile and segment: the rungs of the level and of the spread, and the percentage of the
    # forecast that rests on the edge's own readings.
    rungs: NDArray[np.int16]
    first_limit: Longs  # by live profile
    limits: Records  # the spans, in order and apart, in which an incident fixes the edge's time
    means_s: Floats  # by distribution, the mean over all regimes that a spread is measured from


NO_LIVE_TIMES = LiveTimes(
    np.empty(0, np.int32),
    np.array([-NEVER, NEVER]),
    np.empty((0, 1, 3), np.int16),
    np.zeros(1, np.int64),
    np.empty(0, LIMIT),
    np.empty(0),
)


class PmfCache(NamedTuple):
    """Distributions put on the grid at first use. An atom of such a PMF is a number of steps and its mass."""

    span: Ints  # by variant, where its atoms begin and end; zeros if it has none yet
    steps: Ints
    masses: Floats
    used: Longs
    parts: Records  # their atoms come first in `steps` and `masses`, before those of whole edges


class Services(NamedTuple):
    """What each stop's time varies by: its masses by step are those from `first[i]` to `first[i + 1]`."""

    first: Longs
    masses: Floats


NO_SERVICES = Services(np.zeros(1, np.int64), np.empty(0))


class Traffic(NamedTuple):
    """Travel times for one departure. `pmfs` belongs to one thread."""

    step_s: int
    distributions: Distributions
    # A correlated distribution has one variant for each regime, any other a single one.
    first_variant: Longs
    schedules: Schedules
    copula: Copula
    pmfs: PmfCache
    clock: Clock
    closures: Closures
    services: Services
    live: LiveTimes
