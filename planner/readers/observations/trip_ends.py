"""Read trips of which only the two ends, the departure and the duration are known."""

from collections.abc import Callable
from contextlib import closing
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Flags, Floats, Records
from planner.errors import TooLargeError
from planner.geometry import distances_m
from planner.readers.observations.reader import no_rows_matched, tables_of
from planner.readers.observations.readings import DOOR_TO_DOOR
from planner.readers.observations.regime_column import RegimeColumn
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import ReadOptions, Source
from planner.readers.observations.verdicts import FASTEST_KPH, Verdicts
from planner.units import DAY_S

_COORDINATES = ("origin_lon", "origin_lat", "destination_lon", "destination_lat")
_MAX_TRIPS = 2_000_000


def holds_trip_ends(files: Source | list[Source], options: ReadOptions) -> bool:
    with closing(tables_of(files, options)) as tables:
        columns = next((table.columns for table in tables), [])
    return _COORDINATES[0] in columns and "edge_id" not in columns


def read_trip_ends(
    files: Source | list[Source],
    zone: ZoneInfo,
    options: ReadOptions,
    counts: RowCounts,
    is_near_road: Callable[[Floats], Flags],
    regimes: RegimeColumn,
) -> Records:
    parts, counts.layout = [], "trip_ends"
    for table in tables_of(files, options):
        optional = ["regime"] if "regime" in table.columns else []
        for rows in table.batches([*_COORDINATES, "time", "travel_time_s", *optional]):
            if counts.rows + len(rows) > _MAX_TRIPS:
                raise TooLargeError(f"{table.label}: there are over {_MAX_TRIPS:,} trips; send a sample")
            verdicts, clock_s = Verdicts(rows, counts), rows.instants("time").local_s(zone)
            verdicts.reject_undated(clock_s, "time {} is not a date and time from 1990 to 2099", "time")
            ends, seconds = (
                np.column_stack(list(map(rows.numbers, _COORDINATES))),
                rows.numbers("travel_time_s"),
            )
            is_degrees = np.abs(ends) <= (180, 90, 180, 90)
            for column, is_good in zip(_COORDINATES, is_degrees.T, strict=True):
                verdicts.reject(~is_good, f"{column} {{}} is not in degrees", column)
            origin, destination = np.hsplit(np.where(is_degrees, ends, 0), 2)
            reason = "travel_time_s {} is not a number above 0 and within a day"
            verdicts.reject(~((seconds > 0) & (seconds <= DAY_S)), reason, "travel_time_s")
            is_too_fast = 3.6 * distances_m(origin, destination) > FASTEST_KPH * seconds
            verdicts.reject(is_too_fast, "travel_time_s {} gives an impossible speed", "travel_time_s")
            verdicts.reject((origin == destination).all(axis=1), "it ends where it began")
            for end, points in (("origin", origin), ("destination", destination)):
                verdicts.unmatched(~is_near_road(points), f"no road is near its {end}")
            good = verdicts.close()
            trips = np.ones(len(good), DOOR_TO_DOOR)
            trips["origin"], trips["destination"] = origin[good], destination[good]
            trips["clock_s"], trips["seconds"] = clock_s[good], seconds[good]
            trips["regime"] = regimes.numbers(rows, good)
            parts.append(trips)
    if not counts.matched:
        raise no_rows_matched(counts)
    return np.concatenate(parts)
