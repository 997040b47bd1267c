"""Read Uber Movement's speeds: a mean and a deviation for each street segment and hour."""

from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import ndtri

from planner.arrays import Floats
from planner.kernels.tables import DAY_S
from planner.readers.node_chains import NodeChains, joined
from planner.readers.readings import Readings, even_levels, make_readings
from planner.readers.speeds import KPH_PER_MPH, MAX_SPEED_KPH, crossing_s
from planner.readers.table import Rows
from planner.readers.verdicts import Verdicts

_SEGMENT = ("osm_start_node_id", "osm_end_node_id", "osm_way_id")
_TIMES = ("utc_timestamp", "year", "month", "day", "hour", "quarter", "hour_of_day")
_SPEEDS = ("speed_kph_mean", "speed_kph_stddev", "speed_mph_mean", "speed_mph_stddev")
UBER_COLUMNS = _SEGMENT + _TIMES + _SPEEDS
_DAYS_FOR_A_QUARTER = 14
_CLOCK_BITS = 34


class UberReader:
    def __init__(self, chains: NodeChains, readings: Readings) -> None:
        self._chains, self._readings = chains, readings
        self._links_of_segment = lru_cache(maxsize=1 << 20)(chains.along_way)

    def read(self, rows: Rows, verdicts: Verdicts) -> None:
        unit, kph = ("kph", 1.0) if "speed_kph_mean" in rows.values else ("mph", KPH_PER_MPH)
        mean_column, chains = f"speed_{unit}_mean", self._chains
        rows.table.require(*_SEGMENT[:2], mean_column)
        links = joined(rows, _SEGMENT, self._links_of_segment)
        verdicts.unmatched(links.sizes == 0, "no edge runs from node {} to node {}", *_SEGMENT[:2])
        clock_s, days = _local_times(rows, ZoneInfo(chains.network.settings.timezone))
        verdicts.reject_undated(clock_s, "its date or hour is unreadable")
        mean = rows.numbers(mean_column)
        verdicts.reject(~((mean >= 0.1) & (mean < 400)), f"{mean_column} {{}} is not a speed", mean_column)

        good = verdicts.close()
        row, link = np.repeat(good, links.sizes[good]), links.take(good).values
        variation = np.nan_to_num(rows.numbers(f"speed_{unit}_stddev")[row] / mean[row]).clip(0, 1)
        # The segments that lie on one edge in one hour make one reading, in which their times are averaged.
        key = chains.edge_of_link[link] << _CLOCK_BITS | clock_s[row].astype(np.int64)
        keys, reading = np.unique(key, return_inverse=True)
        share = chains.share_of_edge[link]
        pace, variation = (
            np.bincount(reading, share * values) / np.bincount(reading, share)
            for values in (1 / mean[row], variation)
        )
        edge, start_s = np.divmod(keys, 1 << _CLOCK_BITS)
        sigma = np.sqrt(np.log1p(variation**2))
        for entry_s in (start_s + day * DAY_S for day in range(days)):
            # Each reading becomes one vehicle, and successive days give vehicles of every speed.
            level = even_levels(entry_s // DAY_S + entry_s % DAY_S / 3600 * 2**0.5 + edge * 3**0.5)
            speed_kph = kph / pace * np.exp(sigma * ndtri(level.clip(0.005, 0.995)) - sigma**2 / 2)
            seconds = crossing_s(chains.network.edges.length_m[edge], np.minimum(speed_kph, MAX_SPEED_KPH))
            self._readings.add(make_readings(edge, entry_s, np.minimum(seconds, DAY_S))[~np.isnan(seconds)])


def _local_times(rows: Rows, zone: ZoneInfo) -> tuple[Floats, int]:
    """Each row's time, and on how many days from then a reading holds."""
    if "hour_of_day" in rows.values:
        rows.table.require("year", "quarter")
        month, day, hour = rows.numbers("quarter") * 3 - 1, np.ones(len(rows)), rows.numbers("hour_of_day")
    elif "utc_timestamp" in rows.values:
        instants = rows.instants("utc_timestamp")
        return instants._replace(offset_s=np.nan_to_num(instants.offset_s)).local_s(zone), 1
    else:
        rows.table.require("year", "month", "day", "hour")
        month, day, hour = map(rows.numbers, ("month", "day", "hour"))
    year = rows.numbers("year")
    is_real = (
        (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (hour >= 0) & (hour < 24)
    )
    months = np.where(is_real, (year - 1970) * 12 + month - 1, 0).clip(0)
    first_day = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
    clock_s = np.where(is_real, (first_day + day - 1) * DAY_S + hour * 3600, np.nan)
    return clock_s, _DAYS_FOR_A_QUARTER if "hour_of_day" in rows.values else 1
