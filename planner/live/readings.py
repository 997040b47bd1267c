"""Readings of today's traffic, as records."""

import numpy as np

NO_TRIP = -1
# `time_s` is when the edge was entered, in seconds from 1970 in UTC.
LIVE_READING = np.dtype(
    [("edge", np.int32), ("seconds", np.float32), ("time_s", np.int64), ("trip", np.int64)]
)
