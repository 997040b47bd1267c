"""Read observed travel times and speeds in any supported layout (docs/observations.md)."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import ndtri

from planner.arrays import Flags, Floats, Longs, Ragged
from planner.errors import InvalidInputError
from planner.fitting.readings import LAST_DAY, TRIP_KEYS, Readings, make_readings
from planner.fitting.reports import Layout, PlainColumn, Progress, ReadOptions, RowCounts, RowFault, Source
from planner.kernels.tables import DAY_S
from planner.network import Network
from planner.readers.npmrds import SEGMENT_COLUMNS
from planner.readers.osm_speeds import LinkSpeeds, NodeChains
from planner.readers.table import Rows, Table
from planner.readers.zips import is_zip, unzipped

KPH_PER_MPH = 1.609344
_EXAMPLES = 20
_FIRST_DAY = 7305  # 1990 begins
_LEAST_SECONDS = 0.01
_MAX_SPEED_KPH = 1000
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_DAYS_FOR_A_QUARTER = 14
_LEAST_UBER_SHARE = 0.25  # of an edge, for a segment's speed to stand for it

_NPMRDS = ("tmc_code", "measurement_tstamp", "travel_time_seconds", "travel_time_minutes", "speed")
_UBER_NODES = ("osm_start_node_id", "osm_end_node_id", "osm_way_id")
_UBER_TIMES = ("utc_timestamp", "year", "month", "day", "hour", "quarter", "hour_of_day")
_UBER_SPEEDS = tuple(f"speed_{unit}_{figure}" for unit in ("kph", "mph") for figure in ("mean", "stddev"))
_OSRM = ("from_osm_id", "to_osm_id", "speed_kph", "rate", "comment")
_KNOWN = {
    *get_args(PlainColumn),
    *_NPMRDS,
    *_UBER_NODES,
    *_UBER_TIMES,
    *_UBER_SPEEDS,
    *_OSRM,
    *SEGMENT_COLUMNS,
}
# Each measure's unit, in seconds or in km/h.
_TIMES = {"travel_time_s": 1.0, "travel_time_seconds": 1.0, "travel_time_minutes": 60.0}
_SPEEDS = {"speed_kph": 1.0, "speed_mph": KPH_PER_MPH, "speed": KPH_PER_MPH}
_AVERAGES_NOTE = (
    "The readings are averages over an interval. They hide the spread between drivers, so a promise holds "
    "for the average vehicle, and one driver's times vary more."
)


def read_observations(
    network: Network,
    files: Source | list[Source],
    options: ReadOptions,
    readings: Readings,
    counts: RowCounts,
    progress: Progress,
) -> LinkSpeeds | None:
    """Fill `readings` and `counts`. Files of bare speeds give no readings, and their speeds are returned."""
    reader = _Reader(network, readings, counts)
    for table in _tables(files if isinstance(files, list) else [files], options):
        reader.read(table, progress)
    if not counts.matched:
        examples = (counts.unmatched_examples[:2] + counts.rejected_examples[:2]) or None
        shown = "; ".join(f"line {fault.line}: {fault.reason}" for fault in examples or ())
        raise InvalidInputError(
            f"file: no row could be matched to an edge of the network ({counts.unmatched} unmatched, "
            f"{counts.rejected} rejected); {shown or 'it has no rows'}"
        )
    if reader.link_speeds and len(readings):
        raise InvalidInputError("file: OSRM speeds have no times, so fit them on their own, and first")
    # Vehicles do not all enter on the minute, but an interval's average is stamped so.
    is_stamped = readings.interval_s is not None and not len(readings.trips) and len(readings) > 0
    counts.averaged = counts.layout == "npmrds" or (counts.layout == "plain" and is_stamped)
    counts.notes += [_AVERAGES_NOTE] * counts.averaged
    return reader.link_speeds


def _tables(files: list[Source], options: ReadOptions) -> Iterator[Table]:
    for file in files:
        path, name = file if isinstance(file, tuple) else (Path(file), Path(file).name)
        with ExitStack() as stack:
            is_archive = is_zip(path)
            for member, label in stack.enter_context(unzipped(path, name)) if is_archive else [(path, name)]:
                table = Table(
                    member,
                    _KNOWN,
                    dict(options.columns.items()),
                    headless=_OSRM,
                    date_order=options.date_order,
                    decimal_mark=options.decimal_mark,
                    label=label,
                )
                if not (is_archive and "tmc" in table.columns):
                    yield table


class _Verdicts:
    """Sorts one batch's rows. A row is counted under the first fault that it has."""

    def __init__(self, rows: Rows, counts: RowCounts) -> None:
        self._rows, self._counts = rows, counts
        self.is_good = np.ones(len(rows), np.bool_)
        self._rejected: list[RowFault] = []
        self.reject(rows.is_overlong, "it has more cells than the header")

    def _drop(
        self, is_bad: Flags, reason: str, columns: tuple[str, ...], room: int
    ) -> tuple[int, list[RowFault]]:
        dropped = np.flatnonzero(is_bad & self.is_good)
        self.is_good[dropped] = False
        shown, label = dropped[:room], self._rows.table.label
        cells = [self._rows.take(shown).text(column) for column in columns] if len(shown) else []
        reasons = [reason.format(*(f"{texts[i] or ''!r:.60}" for texts in cells)) for i in range(len(shown))]
        return len(dropped), list(
            map(RowFault, [label] * len(shown), self._rows.lines[shown].tolist(), reasons)
        )

    def reject(self, is_bad: Flags, reason: str, *columns: str) -> None:
        """The cells of `columns` fill the braces in `reason`."""
        count, faults = self._drop(is_bad, reason, columns, _EXAMPLES - len(self._counts.rejected_examples))
        self._counts.rejected += count
        self._rejected += faults

    def unmatched(self, is_unknown: Flags, reason: str, *columns: str) -> None:
        examples = self._counts.unmatched_examples
        count, faults = self._drop(is_unknown, reason, columns, _EXAMPLES - len(examples))
        self._counts.unmatched += count
        examples += faults

    def close(self) -> Longs:
        """The rows that are matched."""
        examples = self._counts.rejected_examples
        examples += sorted(self._rejected, key=lambda fault: fault.line)[: _EXAMPLES - len(examples)]
        self._counts.rows += len(self._rows)
        self._counts.matched += int(self.is_good.sum())
        return np.flatnonzero(self.is_good)


class _Reader:
    def __init__(self, network: Network, readings: Readings, counts: RowCounts) -> None:
        self._network, self._readings, self._counts = network, readings, counts
        self._zone = ZoneInfo(network.settings.timezone)
        self._edges_of_segment = lru_cache(maxsize=1 << 20)(self._find_edges)
        self.link_speeds: LinkSpeeds | None = None

    @cached_property
    def _chains(self) -> NodeChains:
        return NodeChains(self._network, "file")

    def read(self, table: Table, progress: Progress) -> None:
        layout: Layout
        read_rows: Callable[[Rows, _Verdicts], None]
        wanted: tuple[str, ...]
        if "tmc_code" in table.columns and "edge_id" not in table.columns:
            layout, read_rows, wanted = "npmrds", self._read_links, _NPMRDS
        elif _UBER_NODES[0] in table.columns and "edge_id" not in table.columns:
            layout, read_rows, wanted = (
                "uber_movement",
                self._read_uber,
                _UBER_NODES + _UBER_TIMES + _UBER_SPEEDS,
            )
        elif _OSRM[0] in table.columns and "edge_id" not in table.columns:
            layout, read_rows, wanted = "osrm", self._read_osrm, _OSRM[:3]
        else:
            layout, read_rows, wanted = "plain", self._read_links, get_args(PlainColumn)
        if layout in ("plain", "npmrds"):
            measures = [column for column in wanted if column in _TIMES | _SPEEDS]
            if not (set(wanted[:2]) <= set(table.columns) and set(measures) & set(table.columns)):
                raise table.lacks(
                    f"some of the columns {wanted[0]}, {wanted[1]} and one of {', '.join(measures)} "
                    "(the option columns maps other names to these)"
                )
        self._counts.layout = layout
        for rows in table.batches([column for column in wanted if column in table.columns]):
            read_rows(rows, _Verdicts(rows, self._counts))
            progress("reading", table.progress)

    def _read_links(self, rows: Rows, verdicts: _Verdicts) -> None:
        id_column, time_column, *_ = rows.values
        positions, ids = rows.distinct(id_column)
        numbers = self._network.edges.numbers
        edge = np.array([numbers.get(text, -1) for text in ids.to_pylist()])[positions]
        verdicts.reject(np.asarray(ids.is_null())[positions], f"{id_column} is blank")
        verdicts.unmatched(edge < 0, "the network has no edge {}", id_column)

        instants = rows.instants(time_column)
        # NPMRDS times are local even where they end in Z.
        clock_s = instants.clock_s if id_column == "tmc_code" else instants.local_s(self._zone)
        verdicts.reject(
            ~_is_in_range(clock_s),
            f"{time_column} {{}} is not a date and time from 1990 to 2099",
            time_column,
        )
        measures = [column for column in rows.values if column in _TIMES | _SPEEDS]
        seconds = np.full(len(rows), np.nan)
        for column in measures:
            if np.isnan(seconds).any():
                value = rows.numbers(column)
                if column in _SPEEDS:
                    is_unmeasured = (
                        np.isnan(self._network.edges.length_m[edge]) & np.isnan(seconds) & (value > 0)
                    )
                    verdicts.reject(
                        is_unmeasured, "edge {} has no length_m to turn a speed into a time", id_column
                    )
                    value = self._crossing_s(edge, value * _SPEEDS[column])
                seconds = np.where(np.isnan(seconds), value * _TIMES.get(column, 1), seconds)
        reason = f"{measures[0]} {{}} does not give a travel time above 0 and within a day"
        verdicts.reject(~((seconds > 0) & (seconds <= DAY_S)), reason, measures[0])

        good = verdicts.close()
        readings = make_readings(
            edge[good], np.floor(clock_s[good]), np.maximum(seconds[good], _LEAST_SECONDS)
        )
        self._readings.add(readings)
        if "trip_id" in rows.values:
            positions, trips = rows.distinct("trip_id")
            self._readings.add_to_trips(
                readings, np.array(list(map(_trip_key, trips.to_pylist())))[positions[good]]
            )

    def _crossing_s(self, edge: Longs, speed_kph: Floats) -> Floats:
        speed_kph = np.where((speed_kph > 0) & (speed_kph <= _MAX_SPEED_KPH), speed_kph, np.nan)
        return np.maximum(3.6 * self._network.edges.length_m[edge] / speed_kph, _LEAST_SECONDS)

    def _find_edges(self, start: int, end: int, way: int) -> list[int]:
        links = self._chains.along_way(start, end, way)
        edges, number = np.unique(self._chains.edge_of_link[links], return_inverse=True)
        shares = np.bincount(number, self._chains.share_of_edge[links])
        return list(edges[(shares >= _LEAST_UBER_SHARE) & ~np.isnan(self._network.edges.length_m[edges])])

    def _read_uber(self, rows: Rows, verdicts: _Verdicts) -> None:
        unit = "kph" if "speed_kph_mean" in rows.values else "mph"
        mean_column = f"speed_{unit}_mean"
        rows.table.require(*_UBER_NODES[:2], mean_column)
        edges = _joined(rows, _UBER_NODES, self._edges_of_segment)
        verdicts.unmatched(edges.sizes == 0, "no edge runs from node {} to node {}", *_UBER_NODES[:2])
        clock_s, days = self._uber_times(rows)
        verdicts.reject(~_is_in_range(clock_s), "its date or hour is unreadable")
        mean = rows.numbers(mean_column)
        verdicts.reject(
            ~((mean >= 0.1) & (mean < 400)), f"{mean_column} {{}} is not a speed above 0", mean_column
        )

        good = verdicts.close()
        edges = edges.take(good)
        row, edge = np.repeat(good, edges.sizes), edges.values
        variation = np.nan_to_num(rows.numbers(f"speed_{unit}_stddev")[row] / mean[row]).clip(0, 1)
        sigma, speed_kph = np.sqrt(np.log1p(variation**2)), mean[row] * _SPEEDS[f"speed_{unit}"]
        for day in range(days):
            # Each reading becomes one vehicle. Successive hours and days take evenly spread levels.
            entry_s = clock_s[row] + day * DAY_S
            level = ((entry_s // DAY_S + entry_s % DAY_S / 3600 * 2**0.5 + edge * 3**0.5) * _GOLDEN_RATIO) % 1
            drawn_kph = speed_kph * np.exp(sigma * ndtri(level.clip(0.005, 0.995)) - sigma**2 / 2)
            seconds = self._crossing_s(edge, np.minimum(drawn_kph, _MAX_SPEED_KPH))
            self._readings.add(make_readings(edge, entry_s, np.minimum(seconds, DAY_S)))

    def _uber_times(self, rows: Rows) -> tuple[Floats, int]:
        """Local times, and on how many days from each its reading holds."""
        if "hour_of_day" in rows.values:
            rows.table.require("year", "quarter")
            month, day, hour = rows.numbers("quarter") * 3 - 1, 1.0, rows.numbers("hour_of_day")
            days = _DAYS_FOR_A_QUARTER
        elif "utc_timestamp" in rows.values:
            instants = rows.instants("utc_timestamp")
            return instants._replace(offset_s=np.nan_to_num(instants.offset_s)).local_s(self._zone), 1
        else:
            rows.table.require("year", "month", "day", "hour")
            month, day, hour, days = rows.numbers("month"), rows.numbers("day"), rows.numbers("hour"), 1  # type: ignore[assignment]
        months = np.nan_to_num((rows.numbers("year") - 1970) * 12 + month - 1).clip(0, 12 * 129)
        first_day = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)
        is_real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (hour >= 0) & (hour < 24)
        return np.where(is_real, (first_day + day - 1) * DAY_S + hour * 3600, np.nan), days

    def _read_osrm(self, rows: Rows, verdicts: _Verdicts) -> None:
        rows.table.require(*_OSRM[:3])
        links = _joined(rows, _OSRM[:2], self._chains.adjacent)
        verdicts.unmatched(links.sizes == 0, "no edge runs from node {} straight to node {}", *_OSRM[:2])
        speed_kph = rows.numbers("speed_kph")
        is_speed = (speed_kph == 0) | ((speed_kph >= 0.1) & (speed_kph <= _MAX_SPEED_KPH))
        verdicts.reject(~is_speed, "{} is not a speed in km/h", "speed_kph")
        good = verdicts.close()
        self.link_speeds = self.link_speeds or LinkSpeeds(self._chains)
        self.link_speeds.set(links.take(good).values, np.repeat(speed_kph[good], links.sizes[good]))


def _is_in_range(clock_s: Floats) -> Flags:
    return (clock_s >= _FIRST_DAY * DAY_S) & (clock_s < LAST_DAY * DAY_S)


def _trip_key(trip: str | None) -> int:
    return -1 if trip is None else int.from_bytes(blake2b(trip.encode(), digest_size=8).digest()) % TRIP_KEYS


def _joined(rows: Rows, columns: tuple[str, ...], find: Callable[..., Any]) -> Ragged:
    """What `find` gives for each row's OpenStreetMap ids. It is asked once for each distinct set."""
    positions, texts = zip(*map(rows.distinct, columns), strict=True)
    key = np.ravel_multi_index(positions, [len(column) for column in texts])
    _, example, number = np.unique(key, return_index=True, return_inverse=True)
    ids = (
        map(_osm_id, column.take(at[example]).to_pylist())
        for at, column in zip(positions, texts, strict=True)
    )
    return Ragged.of(list(map(find, *ids)), np.int64).take(number)


def _osm_id(text: str | None) -> int:
    digits = (text or "").removesuffix(".0")
    return int(digits) if digits.removeprefix("-").isdecimal() and len(digits) < 20 else 0
