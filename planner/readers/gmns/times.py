"""Turn a GMNS network's speeds by time of day into periods."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from planner.errors import InvalidInputError, TooLargeError
from planner.network.core import Network
from planner.network.week import DAYS, format_clock
from planner.readers.gmns.tables import DAY_COLUMNS, Row, Tables, require_known
from planner.units import DAY_S

_TIME_DAY = re.compile(r"([01]{7})[01]?_(\d\d):?([0-5]\d)_(\d\d):?([0-5]\d)")
_MAX_WINDOWS = 7 * 24 * 12  # for a link: every five minutes of the week


class Window(NamedTuple):
    start_min: int  # from Monday
    minutes: int
    speed_kph: float


def speed_windows(tables: Tables, links: Collection[str], kph: float) -> dict[str, list[Window]]:
    """By link. `kph` is the unit of the speeds."""
    time_sets = tables.by_id("time_set_definitions", ("timeday_id", "start_time", "end_time"), DAY_COLUMNS)
    named = {name: _time_day(row) for name, row in time_sets.items()}
    windows: dict[str, list[Window]] = defaultdict(list)
    for row in tables.rows("link_tod", ("link_id",), ("time_day", "timeday_id", "free_speed")):
        require_known(row, "link", links, "link_id")
        if np.isnan(row["free_speed"]):
            continue
        match = _TIME_DAY.fullmatch(row["time_day"] or named.get(row["timeday_id"], ""))
        if not match or row["free_speed"] <= 0 or max(int(match[2]), int(match[4])) > 24:
            raise InvalidInputError(
                f"{row['where']}: give a free_speed above 0, and a time_day such as 01111100_1500_1900 "
                "or a timeday_id from time_set_definitions.csv"
            )
        start, end = (int(match[hour]) * 60 + int(match[hour + 1]) for hour in (2, 4))
        windows[row["link_id"]] += [
            Window(day * 1440 + start, (end - start - 1) % 1440 + 1, row["free_speed"] * kph)
            for day in range(7)
            if match[1][(day + 1) % 7] == "1"
        ]
        if len(windows[row["link_id"]]) > _MAX_WINDOWS:
            raise TooLargeError(
                f"{row['where']}: the link has over {_MAX_WINDOWS:,} speeds in a week; join some"
            )
    return windows


def _time_day(time_set: Row) -> str:
    """In the spelling of the column of that name."""
    days = "".join("1" if time_set[day] else "0" for day in DAY_COLUMNS)
    clocks = ("".join((time_set[end] or "").split(":")[:2]) for end in ("start_time", "end_time"))
    return "_".join([days, *(clock and clock.zfill(4) for clock in clocks)])


def speed_periods(network: Network, edge: Row, windows: list[Window]) -> list[Row]:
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
