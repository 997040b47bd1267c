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
STOP = -1  # in place of a profile

# What decides an arc's travel time. A record type that has these fields can stand for a traversal.
TRAVERSAL_FIELDS = [("profile", np.int32), ("share", np.float64)]  # the share of the edge that is driven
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


class Copula(NamedTuple):
    """Where an edge's own CDF is `levels[i]`, its CDF in regime `r` is `conditional[r, i]`."""

    levels: Floats
    conditional: Floats


class Clock(NamedTuple):
    """The local clock: `t` seconds after the start it reads `week_s[i] + t`, while `t < until_s[i]`."""

    week_s: Longs
    until_s: Longs
    fraction_s: float  # the part of a second that the readings leave out


class PmfCache(NamedTuple):
    """Distributions put on the grid at first use. An atom of such a PMF is a number of steps and its mass."""

    span: Ints  # by variant, where its atoms begin and end; zeros if it has none yet
    steps: Ints
    masses: Floats
    used: Longs
    parts: Records  # their atoms come first in `steps` and `masses`, before those of whole edges


class Waits(NamedTuple):
    """Stops, and edges with closures. Each is used as a profile, numbered after the model's own.

    A vehicle that comes in one of its spans of steps, which are disjoint and in order, waits for its end.
    """

    profile: Longs  # what is driven after any wait, or STOP
    dwell: Floats  # a stop's length in steps
    last_step: Longs  # a vehicle that comes later never leaves
    first_span: Longs
    spans: Longs  # rows of first step and step of release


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
    waits: Waits
