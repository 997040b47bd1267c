"""Readings of today's traffic, as records."""

import numpy as np

from planner.arrays import Longs, Records

NO_TRIP = -1
# `time_s` is when the edge was entered, in seconds from 1970 in UTC.
LIVE_READING = np.dtype(
    [("edge", np.int32), ("seconds", np.float32), ("time_s", np.int64), ("trip", np.int64)]
)
# `excess` is the time over the weekly model's mean, less 1.
COMPARED = np.dtype([*LIVE_READING.descr, ("excess", np.float32)])
SLOT_S = 300  # the resolution of the live layer


def slot_of(readings: Records) -> Longs:
    return np.asarray(readings["time_s"] // SLOT_S)
