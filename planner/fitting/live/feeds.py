"""The latest of a fit's observations, as the readings that a live feed would have sent."""

from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.trips.recordings import Recordings
from planner.fitting.trips.sharing import shared_out
from planner.live.readings import LIVE_READING, NO_TRIP
from planner.network.core import Network
from planner.readers.observations.readings import Readings
from planner.readers.tables.instants import Instants
from planner.units import DAY_S

_MOST_READINGS, _MOST_INTERVALS = 3_000_000, 400_000


def feed_of_readings(network: Network, readings: Readings) -> Records:
    if len(rows := readings.trips):
        return _feed(network, rows["edge"], rows["seconds"], rows["clock_s"], rows["trip"])
    first_day = np.argmax(np.cumsum(readings.by_day[::-1])[::-1] <= _MOST_READINGS)
    rows = np.concatenate([chunk[chunk["clock_s"] >= first_day * DAY_S] for chunk in readings.chunks()])
    return _feed(network, rows["edge"], rows["seconds"], rows["clock_s"], NO_TRIP)


def feed_of_pings(network: Network, recorded: Recordings) -> Records:
    if not len(start_s := recorded.start_s):
        return np.empty(0, LIVE_READING)
    is_recent = start_s >= np.sort(start_s)[-_MOST_INTERVALS:][0]
    intervals, trip = recorded.intervals.take(is_recent), np.cumsum(np.diff(start_s, prepend=0) != 0)
    began_s = intervals.clock_s - intervals.seconds / 2
    return _feed(network, *shared_out(network, WeeklyMeans.of(network), intervals, began_s, trip[is_recent]))


def _feed(
    network: Network, edge: Longs, seconds: Floats, clock_s: Floats | Longs, trip: Longs | int
) -> Records:
    local = Instants(clock_s.astype(np.float64), np.full(len(edge), np.nan))
    utc_s, rows = local.utc_s(ZoneInfo(network.settings.timezone)), np.empty(len(edge), LIVE_READING)
    rows["edge"], rows["seconds"], rows["time_s"], rows["trip"] = edge, seconds, np.nan_to_num(utc_s), trip
    rows = rows[~np.isnan(utc_s)]
    return rows[np.argsort(rows["time_s"], kind="stable")]
