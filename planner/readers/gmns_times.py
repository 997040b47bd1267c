"""Turn a GMNS network's speeds by time of day into periods."""

import re
from collections import defaultdict

import numpy as np

from planner.errors import InvalidInputError
from planner.kernels.tables import DAY_S
from planner.network import Network
from planner.readers.gmns_tables import Row, Tables
from planner.week import DAYS, format_clock

_TIME_DAY = re.compile(r"([01]{7})[01]?_(\d\d):?([0-5]\d)_(\d\d):?([0-5]\d)")
_DAY_COLUMNS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TRUE = ("1", "true", "t", "yes")


def speed_windows(tables: Tables, kph: float, network: Network) -> dict[str, list[tuple[int, int, float]]]:
    """By link: minutes from Monday at which a speed begins, how many it lasts, and that speed."""
    named = {}
    for row in tables.rows("time_set_definitions", ("timeday_id", "start_time", "end_time"), _DAY_COLUMNS):
        days = "".join("1" if (row[day] or "").lower() in _TRUE else "0" for day in _DAY_COLUMNS)
        clocks = (
            ":".join((row[end] or "").split(":")[:2]).zfill(5 if ":" in (row[end] or "") else 4)
            for end in ("start_time", "end_time")
        )
        named[row["timeday_id"]] = "_".join([days, *clocks])
    windows = defaultdict(list)
    for row in tables.rows("link_tod", ("link_id",), ("time_day", "timeday_id", "free_speed")):
        if np.isnan(row["free_speed"]) or row["link_id"] not in network.edges.numbers:
            continue
        match = _TIME_DAY.fullmatch(row["time_day"] or named.get(row["timeday_id"], ""))
        if not match or row["free_speed"] <= 0 or max(int(match[2]), int(match[4])) > 24:
            raise InvalidInputError(
                f"{row['where']}: give a free_speed above 0, and a time_day such as 01111100_1500_1900 "
                "or a timeday_id from time_set_definitions.csv"
            )
        start, end = (int(match[hour]) * 60 + int(match[hour + 1]) for hour in (2, 4))
        for day in (day for day in range(7) if match[1][(day + 1) % 7] == "1"):
            windows[row["link_id"]].append(
                (day * 1440 + start, (end - start - 1) % 1440 + 1, row["free_speed"] * kph)
            )
    return windows


def speed_periods(network: Network, edge: Row, windows: list[tuple[int, int, float]]) -> list[Row]:
    """The link's own speeds stand in for the assumed peaks, and it has the assumed quiet spread."""
    speeds = np.full((7, DAY_S // 60), edge["speed_kph"])
    for start, minutes, speed_kph in windows:
        speeds.put(np.arange(start, start + minutes), speed_kph, mode="wrap")
    days_of: dict[tuple[int, float], list[str]] = defaultdict(list)
    for day, minute in np.argwhere(np.diff(speeds, prepend=-1)).tolist():
        days_of[minute, float(speeds[day, minute])].append(DAYS[day])
    return [
        {
            "start": format_clock(60 * minute),
            "days": days,
            "distribution": network.assumed.quiet_distribution(edge["length_m"], speed_kph, edge["signals"]),
        }
        for (minute, speed_kph), days in days_of.items()
    ]
