"""Read a GMNS network's times of day, and turn its speeds at those into periods."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from planner.errors import InvalidInputError, TooLargeError
from planner.network.core import Network
from planner.network.week import DAYS, format_clock
from planner.readers.gmns.tables import DAY_COLUMNS, Row, Tables, require_known
from planner.units import DAY_S

_TIME_DAY = re.compile(r"([01]{7})[01]?_(\d\d):?([0-5]\d)_(\d\d):?([0-5]\d)")
_MAX_WINDOWS = 7 * 24 * 12  # for a link: every five minutes of the week


REVERSED = ":reverse"  # ends the id of an undirected link's second edge


class TimeDay(NamedTuple):
    days: tuple[int, ...]  # from Monday
    start_min: int
    minutes: int


class Window(NamedTuple):
    start_min: int  # from Monday
    minutes: int
    speed: float  # in the network's unit


def timed_rows(
    tables: Tables, name: str, required: Sequence[str], values: Sequence[str]
) -> Iterator[tuple[Row, TimeDay]]:
    """Those that give one of the `values`, and hold on some day of the week."""
    time_sets = tables.by_id("time_set_definitions", ("timeday_id", "start_time", "end_time"), DAY_COLUMNS)
    named = {name: _time_day(row) for name, row in time_sets.items()}
    for row in tables.rows(name, required, ("time_day", "timeday_id", *values)):
        if all(row[column] is None or row[column] != row[column] for column in values):
            continue
        match = _TIME_DAY.fullmatch(row["time_day"] or named.get(row["timeday_id"], ""))
        if not match or max(int(match[2]), int(match[4])) > 24:
            raise InvalidInputError(
                f"{row['where']}: give a time_day such as 01111100_1500_1900, "
                "or a timeday_id from time_set_definitions.csv"
            )
        start, end = (int(match[hour]) * 60 + int(match[hour + 1]) for hour in (2, 4))
        if days := tuple(day for day in range(7) if match[1][(day + 1) % 7] == "1"):
            yield row, TimeDay(days, start, (end - start - 1) % 1440 + 1)


def opening_hours(times: list[TimeDay]) -> str:
    """A comma between two rules adds the second's hours to the first's."""
    rules = (
        ",".join(DAYS[day][:2].title() for day in days)
        + f" {start // 60:02}:{start % 60:02}-{(start + minutes) // 60:02}:{(start + minutes) % 60:02}"
        for days, start, minutes in dict.fromkeys(times)
    )
    return ", ".join(rules)


def speed_windows(tables: Tables, links: Collection[str]) -> dict[str, list[Window]]:
    """By link."""
    windows: dict[str, list[Window]] = defaultdict(list)
    for row, (days, start, minutes) in timed_rows(tables, "link_tod", ("link_id",), ("free_speed", "lanes")):
        require_known(row, "link", links, "link_id")
        if np.isnan(row["free_speed"]) or row["lanes"] == 0:
            continue
        if row["free_speed"] <= 0:
            raise InvalidInputError(
                f"{row['where']}: give a free_speed above 0 or, to close the link, 0 lanes"
            )
        windows[row["link_id"]] += [Window(day * 1440 + start, minutes, row["free_speed"]) for day in days]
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


def speed_periods(network: Network, edge: Row, windows: list[Window], unit_kph: float) -> list[Row]:
    """The link's own speeds stand in for the assumed peaks, and it has the assumed quiet spread."""
    speeds = np.full((7, DAY_S // 60), edge["speed_kph"])
    for start, minutes, speed in windows:
        speeds.put(np.arange(start, start + minutes), speed * unit_kph, mode="wrap")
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
