"""Read Uber Movement's speeds: a mean and a deviation for each street segment and hour."""

from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import ndtri

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError
from planner.readers.observations.clocks import Clock
from planner.readers.observations.node_chains import NodeChains, joined
from planner.readers.observations.readings import Observer, even_levels, make_readings
from planner.readers.observations.verdicts import FASTEST_KPH, Verdicts
from planner.readers.speeds import KPH_PER_MPH, MAX_SPEED_KPH, crossing_s
from planner.readers.tables.instants import Instants, days_since_1970
from planner.readers.tables.table import Rows
from planner.units import DAY_S

_SEGMENT = ("osm_start_node_id", "osm_end_node_id", "osm_way_id")
_TIMES = ("utc_timestamp", "year", "month", "day", "hour", "quarter", "hour_of_day")
_SPEEDS = ("speed_kph_mean", "speed_kph_stddev", "speed_mph_mean", "speed_mph_stddev")
UBER_COLUMNS = _SEGMENT + _TIMES + _SPEEDS
_DAYS_FOR_A_QUARTER = 14
_CLOCK_BITS = 34
_LINKS_AT_ONCE = 1_000_000


class UberReader:
    def __init__(self, chains: NodeChains, readings: Observer, clock: Clock, means_only: bool) -> None:
        self._chains, self._readings, self._clock, self._means_only = chains, readings, clock, means_only
        self._links_of_segment = lru_cache(maxsize=1 << 20)(chains.along_way)

    def read(self, rows: Rows, verdicts: Verdicts) -> None:
        unit, kph = ("kph", 1.0) if "speed_kph_mean" in rows.values else ("mph", KPH_PER_MPH)
        mean_column, chains = f"speed_{unit}_mean", self._chains
        rows.table.require(*_SEGMENT[:2], mean_column)
        links, segment = joined(rows, _SEGMENT, self._links_of_segment)
        verdicts.unmatched(links.sizes[segment] == 0, "no edge runs from node {} to node {}", *_SEGMENT[:2])
        zone, (instants, days) = ZoneInfo(chains.network.settings.timezone), _times(rows)
        verdicts.reject_undated(instants.local_s(zone), "its date or hour is unreadable")
        clock_s = self._clock(instants, zone, verdicts)
        mean = rows.numbers(mean_column)
        verdicts.reject(
            ~((mean >= 0.1) & (kph * mean <= FASTEST_KPH)), f"{mean_column} {{}} is not a speed", mean_column
        )
        variation = np.nan_to_num(rows.numbers(f"speed_{unit}_stddev") / np.fmax(mean, 0.1)).clip(0, 1)
        if self._means_only:
            variation[:] = 0
            if days > 1:
                raise InvalidInputError(
                    f"{rows.table.label}: a quarter's summary has no days; send the hourly file"
                )

        good = verdicts.close()
        good = good[np.argsort(clock_s[good], kind="stable")]
        for part in np.array_split(good, links.sizes[segment[good]].sum() // _LINKS_AT_ONCE + 1):
            driven = links.take(segment[part])
            row = np.repeat(part, driven.sizes)
            self._add(driven.values, clock_s[row], kph * mean[row], variation[row], days)

    def _add(self, link: Longs, clock_s: Floats, mean_kph: Floats, variation: Floats, days: int) -> None:
        chains = self._chains
        # The segments that lie on one edge in one hour make one reading, in which their times are averaged.
        key = chains.edge_of_link[link] << _CLOCK_BITS | clock_s.astype(np.int64)
        keys, reading = np.unique(key, return_inverse=True)
        share = chains.share_of_edge[link]
        pace, variation = (
            np.bincount(reading, share * values) / np.bincount(reading, share)
            for values in (1 / mean_kph, variation)
        )
        edge, start_s = np.divmod(keys, 1 << _CLOCK_BITS)
        sigma = np.sqrt(np.log1p(variation**2))
        for entry_s in (start_s + day * DAY_S for day in range(days)):
            # Each reading becomes one vehicle, and successive days give vehicles of every speed.
            level = even_levels(entry_s // DAY_S + entry_s % DAY_S / 3600 * 2**0.5 + edge * 3**0.5)
            speed_kph = np.exp(sigma * ndtri(level.clip(0.005, 0.995)) - sigma**2 / 2) / pace
            seconds = crossing_s(chains.network.edges.length_m[edge], np.minimum(speed_kph, MAX_SPEED_KPH))
            self._readings.observe(
                make_readings(edge, entry_s, np.minimum(seconds, DAY_S))[~np.isnan(seconds)]
            )


def _times(rows: Rows) -> tuple[Instants, int]:
    """Each row's time, and on how many days from then a reading holds."""
    if "hour_of_day" in rows.values:
        rows.table.require("year", "quarter")
        month, day, hour = rows.numbers("quarter") * 3 - 1, np.ones(len(rows)), rows.numbers("hour_of_day")
    elif "utc_timestamp" in rows.values:
        instants = rows.instants("utc_timestamp")
        return instants._replace(offset_s=np.nan_to_num(instants.offset_s)), 1
    else:
        rows.table.require("year", "month", "day", "hour")
        month, day, hour = map(rows.numbers, ("month", "day", "hour"))
    day_s = np.where((hour >= 0) & (hour < 24), hour * 3600, np.nan)
    clock_s = days_since_1970(rows.numbers("year"), month, day) * DAY_S + day_s
    return Instants(
        clock_s, np.full(len(rows), np.nan)
    ), _DAYS_FOR_A_QUARTER if "hour_of_day" in rows.values else 1
