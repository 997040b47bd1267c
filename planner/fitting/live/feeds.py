"""The latest of a fit's observations, as the readings that a live feed would have sent.

They come in parts and in any order, so that no step holds several copies of them all.
"""

from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.trips.recordings import Recordings
from planner.fitting.trips.sharing import is_under_way, shared_out
from planner.live.readings import LIVE_READING, NO_TRIP
from planner.network.core import Network
from planner.readers.observations.readings import Readings
from planner.readers.tables.instants import Instants
from planner.units import DAY_S

_MOST_READINGS, _MOST_INTERVALS = 3_000_000, 400_000


def feed_of_readings(network: Network, readings: Readings) -> list[Records]:
    if len(rows := readings.trips):
        return [_feed(network, rows["edge"], rows["seconds"], rows["clock_s"], rows["trip"])]
    first_day = np.argmax(np.cumsum(readings.by_day[::-1])[::-1] <= _MOST_READINGS)
    latest = (chunk[chunk["clock_s"] >= first_day * DAY_S] for chunk in readings.chunks())
    return [
        _feed(network, rows["edge"], rows["seconds"], rows["clock_s"], NO_TRIP)
        for rows in latest
        if len(rows)
    ]


def feed_of_pings(network: Network, recorded: Recordings) -> list[Records]:
    if not len(start_s := recorded.start_s):
        return []
    trip, means = np.cumsum(np.diff(start_s, prepend=0) != 0), WeeklyMeans.of(network)
    is_recent = start_s >= np.sort(start_s)[-_MOST_INTERVALS:][0]
    rows = np.flatnonzero(is_recent & is_under_way(network, recorded.intervals, trip))
    intervals = recorded.intervals.take(rows)
    began_s = intervals.clock_s - intervals.seconds / 2
    return [_feed(network, *shared_out(network, means, intervals, began_s, trip[rows]))]


def _feed(
    network: Network, edge: Longs, seconds: Floats, clock_s: Floats | Longs, trip: Longs | int
) -> Records:
    local = Instants(clock_s.astype(np.float64), np.full(len(edge), np.nan))
    utc_s, rows = local.utc_s(ZoneInfo(network.settings.timezone)), np.empty(len(edge), LIVE_READING)
    rows["edge"], rows["seconds"], rows["time_s"], rows["trip"] = edge, seconds, np.nan_to_num(utc_s), trip
    return rows[~np.isnan(utc_s)]
