"""Read a zipped GMNS network: its nodes and links, their speeds by time of day, and their movements."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.kernels.tables import DAY_S
from planner.network import Network
from planner.readers.definition import read_definition
from planner.readers.maps import map_settings
from planner.readers.table import Table
from planner.week import DAYS, format_clock

_Row = dict[str, Any]
_METRES = {"mile": 1609.344, "mi": 1609.344, "kilometer": 1000.0, "kilometre": 1000.0, "km": 1000.0}
_METRES |= {"meter": 1.0, "metre": 1.0, "m": 1.0, "foot": 0.3048, "feet": 0.3048, "ft": 0.3048}
_KPH = {
    "mph": 1.609344,
    "kph": 1.0,
    "kmh": 1.0,
    "km/h": 1.0,
    "kmph": 1.0,
    "km/hr": 1.0,
    "m/s": 3.6,
    "mps": 3.6,
}
_CAR_USES = {"all", "auto", "car", "sov", "hov", "hov2", "hov3+", "drive", "motor_vehicle"}
_DEFAULT_SPEED_KPH = 40.0
_MAX_DETOUR = 1.5  # a stated unit must give lengths this near to those of the drawn lines, as a rule
_MAX_JUNCTION_TURNS = 10_000
_TIME_DAY = re.compile(r"([01]{7})[01]?_(\d\d):?([0-5]\d)_(\d\d):?([0-5]\d)")
_DAY_COLUMNS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TRUE, _FALSE = ("1", "true", "t", "yes"), ("0", "false", "f", "no")
_REVERSED = ":reverse"


def read_gmns(files: dict[str, Path], **overrides: Any) -> Network:
    """`files` are the tables by their names in lower case, such as `link.csv`."""
    tables = _Tables(files)
    config: _Row = next(
        tables.rows("config", (), ("dataset_name", "long_length", "speed", "crs")), defaultdict(str)
    )
    try:
        to_degrees = pyproj.Transformer.from_crs(config["crs"] or 4326, 4326, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InvalidInputError(
            f"config.csv: the crs {config['crs']!r:.80} is unknown; give an EPSG code"
        ) from None
    nodes = list(tables.rows("node", ("node_id", "x_coord", "y_coord"), ("ctrl_type",)))
    x, y = ([node[column] for node in nodes] for column in ("x_coord", "y_coord"))
    points = np.column_stack(to_degrees.transform(x, y))
    if (np.abs(points) > (180, 90)).any():
        raise InvalidInputError("node.csv: the coordinates are not degrees; give their crs in config.csv")
    point_of = {node["node_id"]: point for node, point in zip(nodes, points, strict=True)}
    signalled = {node["node_id"] for node in nodes if "signal" in (node["ctrl_type"] or "").lower()}

    optional = ("name", "directed", "geometry_id", "geometry", "length", "free_speed", "allowed_uses")
    links = [
        link
        for link in tables.rows("link", ("link_id", "from_node_id", "to_node_id"), optional)
        if _is_for_cars(link)
    ]
    shapes = {
        row["geometry_id"]: row["geometry"] for row in tables.rows("geometry", ("geometry_id", "geometry"))
    }
    lines = [_line(link, shapes, point_of, to_degrees) for link in links]
    lengths_m = _lengths_m(links, lines, config["long_length"])
    kph = _unit(_KPH, config["speed"], "speed") if any(link["free_speed"] > 0 for link in links) else 1.0

    edges: list[_Row] = []
    for link, line, length_m in zip(links, lines, lengths_m.tolist(), strict=True):
        speed_kph = link["free_speed"] * kph if link["free_speed"] > 0 else _DEFAULT_SPEED_KPH
        ways = [(link["link_id"], link["from_node_id"], link["to_node_id"], line)]
        if (link["directed"] or "").lower() in _FALSE:
            ways.append((link["link_id"] + _REVERSED, link["to_node_id"], link["from_node_id"], line[::-1]))
        for edge, tail, head, points_along in ways:
            geometry = (
                None if np.isnan(line).any() else {"type": "LineString", "coordinates": points_along.tolist()}
            )
            edges.append(
                {"id": edge, "from": tail, "to": head, "name": link["name"], "geometry": geometry}
                | {"length_m": length_m, "speed_kph": speed_kph, "signals": int(head in signalled)}
            )
    placed = [
        {"id": node, "lon": p[0].item(), "lat": p[1].item()}
        for node, p in point_of.items()
        if not np.isnan(p).any()
    ]
    settings = map_settings(points, is_osm=False) | {"name": config["dataset_name"] or None}
    document = settings | {"nodes": placed, "edges": edges, "turn_restrictions": list(_bans(tables, edges))}
    network = read_definition(document, **overrides)
    if not (windows := _speed_windows(tables, kph, network)):
        return network
    for edge in edges:
        if speeds := windows.get(edge["id"].removesuffix(_REVERSED)):
            edge["periods"] = _periods(network, edge, speeds)
    # Stated edges would be independent without it.
    return read_definition(document | {"correlation": network.correlation}, **overrides)


class _Tables:
    _NUMBERS = ("x_coord", "y_coord", "length", "free_speed")

    def __init__(self, files: dict[str, Path]) -> None:
        self._files = files
        for name in ("node.csv", "link.csv"):
            if name not in files:
                raise InvalidInputError(f"file: a zipped GMNS network needs {name}, and this one has none")

    def rows(self, name: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[_Row]:
        """None if the table is absent. Each has its place in the file under `where`."""
        if f"{name}.csv" not in self._files:
            return
        table = Table(self._files[f"{name}.csv"], [*required, *optional], label=f"{name}.csv")
        table.require(*required)
        for rows in table.batches():
            columns = {
                c: rows.numbers(c).tolist() if c in self._NUMBERS else rows.text(c)
                for c in (*required, *optional)
            }
            texts = {column: rows.text(column) for column in self._NUMBERS if column in columns}
            for position, line in enumerate(rows.lines.tolist()):
                row: _Row = {column: cells[position] for column, cells in columns.items()}
                row["where"] = f"{name}.csv, line {line}"
                if rows.is_overlong[position]:
                    raise InvalidInputError(f"{row['where']}: it has more cells than the header")
                for column, cells in texts.items():
                    if np.isnan(row[column]) and cells[position] not in (None, "NaN", "nan", "NULL"):
                        raise InvalidInputError(
                            f"{row['where']}: {column} {cells[position]!r:.60} is not a number"
                        )
                if blank := [column for column in required if column.endswith("_id") and not row[column]]:
                    raise InvalidInputError(f"{row['where']}: {blank[0]} is blank")
                yield row


def _is_for_cars(link: _Row) -> bool:
    return bool(_CAR_USES & set(re.split(r"[\s,;|]+", (link["allowed_uses"] or "all").lower())))


def _unit(units: dict[str, float], name: str | None, column: str) -> float:
    key = (name or "").lower()
    if unit := units.get(key) or units.get(key.removesuffix("s")):
        return unit
    raise InvalidInputError(f"config.csv: the column {column} must name the unit, one of {', '.join(units)}")


def _line(
    link: _Row, shapes: dict[str, str], point_of: dict[str, Floats], to_degrees: pyproj.Transformer
) -> Floats:
    for end in ("from_node_id", "to_node_id"):
        if link[end] not in point_of:
            raise InvalidInputError(f"{link['where']}: node.csv has no node {link[end]!r:.80}")
    ends = np.array([point_of[link["from_node_id"]], point_of[link["to_node_id"]]])
    shape = shapely.from_wkt(link["geometry"] or shapes.get(link["geometry_id"]), on_invalid="ignore")
    if len(planar := shapely.get_coordinates(shape)) < 2:
        return ends
    line = np.column_stack(to_degrees.transform(*planar.T))
    # Two links may share one shape, and `dir_flag` is often left out.
    return (
        line[::-1]
        if distances_m(line[[-1, 0]], ends).sum() < distances_m(line[[0, -1]], ends).sum()
        else line
    )


def _lengths_m(links: list[_Row], lines: list[Floats], unit_name: str | None) -> Floats:
    """Published networks often state miles and hold feet, so the drawn lines decide the unit."""
    given = np.array([link["length"] for link in links])
    drawn_m = np.array([distances_m(line[:-1], line[1:]).sum() for line in lines])
    both = (given > 0) & (drawn_m > 0)
    units = [_METRES[key] for key in ((unit_name or "").lower().removesuffix("s"),) if key in _METRES]
    if both.any():
        ratio = np.median(drawn_m[both] / given[both])
        nearest = min(_METRES.values(), key=lambda unit: abs(np.log(ratio / unit)))
        units = [
            unit for unit in (*units, nearest) if abs(np.log(ratio / unit)) < np.log(_MAX_DETOUR)
        ] or units
    if not units and (given > 0).any():
        _unit(_METRES, unit_name, "long_length")
    lengths_m = np.where(given >= 0, given * (units[0] if units else 1.0), drawn_m)
    for position in np.flatnonzero(np.isnan(lengths_m)):
        raise InvalidInputError(f"{links[position]['where']}: it has no length, and its nodes no coordinates")
    return lengths_m


def _bans(tables: _Tables, edges: list[_Row]) -> Iterator[dict[str, list[str]]]:
    """From a link that has movements at a node, only those may be made there."""
    allowed: dict[tuple[str, str], set[str]] = defaultdict(set)
    for movement in tables.rows("movement", ("node_id", "ib_link_id", "ob_link_id"), ("allowed_uses",)):
        if _is_for_cars(movement):
            allowed[movement["node_id"], movement["ib_link_id"]].add(movement["ob_link_id"])
    leaving = defaultdict(list)
    for edge in edges:
        leaving[edge["from"]].append(edge["id"])
    for edge in edges:
        if onward := allowed.get((edge["to"], edge["id"].removesuffix(_REVERSED))):
            if len(leaving[edge["to"]]) ** 2 > _MAX_JUNCTION_TURNS:
                raise InvalidInputError(
                    f"movement.csv: over 100 links leave node {edge['to']!r:.80}; leave out its movements"
                )
            banned = (after for after in leaving[edge["to"]] if after.removesuffix(_REVERSED) not in onward)
            yield from ({"edges": [edge["id"], after]} for after in banned)


def _speed_windows(tables: _Tables, kph: float, network: Network) -> dict[str, list[tuple[int, int, float]]]:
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


def _periods(network: Network, edge: _Row, windows: list[tuple[int, int, float]]) -> list[_Row]:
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
