"""Travel-time distributions as a network stores them, before they are put on a grid."""

from enum import IntEnum
from typing import NamedTuple

from planner.arrays import Floats, Ints, Longs

MAX_REGIMES = 32


class Kind(IntEnum):
    """How a distribution's points are read. Stored networks hold these numbers."""

    CONSTANT = 0
    PMF = 1
    SAMPLES = 2
    LOGNORMAL = 3
    GAMMA = 4
    ASSUMED = 5  # a gamma with a short tail, and points for jams
    CDF = 6  # from here on, probabilities are cumulative
    LINEAR_CDF = 7
    ARRIVAL_CDF = 8
    TIMETABLE = 9  # points are clock seconds after the period's start


class Distributions(NamedTuple):
    """Distribution `d` has the points from `first_point[d]` to `first_point[d + 1]`, ascending."""

    kind: Ints
    first_point: Longs
    seconds: Floats
    probabilities: Floats
    moments: Floats  # rows of least, mean and deviation in seconds, for the continuous kinds
