"""Read observed travel times and speeds in any supported layout (docs/observations.md)."""

from collections.abc import Callable, Generator, Iterator
from functools import cached_property
from hashlib import blake2b
from typing import get_args
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError
from planner.network.core import Network
from planner.readers.npmrds.reader import SEGMENT_COLUMNS
from planner.readers.observations.clocks import Clock, local_clock
from planner.readers.observations.members import members_of, packed_size
from planner.readers.observations.named_edges import NamedEdges
from planner.readers.observations.node_chains import NodeChains
from planner.readers.observations.osrm_speeds import OSRM_COLUMNS, LinkSpeeds
from planner.readers.observations.readings import READING, TRIP_KEYS, Observer, Readings, make_readings
from planner.readers.observations.row_counts import Layout, RowCounts
from planner.readers.observations.sources import LinkColumn, PlainColumn, Progress, ReadOptions, Source
from planner.readers.observations.uber import UBER_COLUMNS, UberReader
from planner.readers.observations.verdicts import FASTEST_KPH, Verdicts
from planner.readers.packing import check_inflation
from planner.readers.speeds import KPH_PER_MPH, MAX_SPEED_KPH, crossing_s
from planner.readers.tables.instants import Instants
from planner.readers.tables.table import Rows, Table
from planner.units import DAY_S

_NPMRDS = ("tmc_code", "measurement_tstamp", "travel_time_seconds", "travel_time_minutes", "speed")
_OSRM = (*OSRM_COLUMNS, "rate", "comment")
_KNOWN = {*get_args(PlainColumn), *_NPMRDS, *UBER_COLUMNS, *_OSRM, *SEGMENT_COLUMNS}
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
    reader = LinkReader(network, readings, counts)
    reader.read_files(files, options, progress)
    if not (counts.matched and (len(readings) or reader.link_speeds)):
        raise no_rows_matched(counts)
    if reader.link_speeds and len(readings):
        raise InvalidInputError("file: OSRM speeds have no times, so fit them on their own, and first")
    # Vehicles do not all enter on the minute, but an interval's average is stamped so.
    is_stamped = readings.interval_s is not None and not len(readings.trips) and len(readings) > 0
    counts.averaged = counts.layout == "npmrds" or (counts.layout == "plain" and is_stamped)
    counts.notes += [_AVERAGES_NOTE] * counts.averaged
    return reader.link_speeds


def no_rows_matched(counts: RowCounts) -> InvalidInputError:
    examples = counts.unmatched_examples[:2] + counts.rejected_examples[:2]
    shown = "; ".join(f"line {fault.line}: {fault.reason}" for fault in examples)
    return InvalidInputError(
        f"file: no row could be matched to an edge of the network ({counts.unmatched} unmatched, "
        f"{counts.rejected} rejected); {shown or 'it has no rows'}"
    )


def tables_of(files: Source | list[Source], options: ReadOptions) -> Generator[Table, None, None]:
    for content, label, is_zipped in members_of(files):
        table = Table(
            content,
            _KNOWN,
            dict(options.columns.items()),
            headless=_OSRM,
            date_order=options.date_order,
            decimal_mark=options.decimal_mark,
            label=label,
        )
        if not (is_zipped and "tmc" in table.columns):
            yield table


class LinkReader:
    """Reads the layouts that name roads. Bare speeds go to `link_speeds`, and the rest to `readings`."""

    def __init__(
        self,
        network: Network,
        readings: Observer,
        counts: RowCounts,
        clock: Clock = local_clock,
        as_published: bool = False,
    ) -> None:
        """With `as_published`, Uber's means are not turned into vehicles, and no NPMRDS time is too fast."""
        self._as_published = as_published
        self._network, self._readings, self._counts, self._clock = network, readings, counts, clock
        self._zone = ZoneInfo(network.settings.timezone)
        self._named = NamedEdges(network)
        self.link_speeds: LinkSpeeds | None = None

    @cached_property
    def _chains(self) -> NodeChains:
        return NodeChains(self._network)

    @cached_property
    def _uber(self) -> UberReader:
        return UberReader(self._chains, self._readings, self._clock, self._as_published)

    def read_files(self, files: Source | list[Source], options: ReadOptions, progress: Progress) -> None:
        packed_bytes, unpacked_bytes = packed_size(files), 0
        for table in tables_of(files, options):
            # Each of many small files may be within the limit, and one row may give many readings.
            for _ in self._read(table):
                size = max(unpacked_bytes + table.unpacked_bytes, len(self._readings) * READING.itemsize)
                check_inflation(size, packed_bytes, table.label)
                progress("reading", table.progress)
            unpacked_bytes += table.unpacked_bytes
            check_inflation(unpacked_bytes, packed_bytes, table.label)

    def _read(self, table: Table) -> Iterator[Rows]:
        """Yields each batch when it has been taken in."""
        layout: Layout
        read_rows: Callable[[Rows, Verdicts], None]
        wanted: tuple[str, ...]
        if "edge_id" in table.columns or not {"tmc_code", UBER_COLUMNS[0], _OSRM[0]} & set(table.columns):
            layout, read_rows, wanted = "plain", self._read_links, get_args(LinkColumn)
        elif "tmc_code" in table.columns:
            layout, read_rows, wanted = "npmrds", self._read_links, _NPMRDS
        elif UBER_COLUMNS[0] in table.columns:
            layout, read_rows, wanted = "uber_movement", self._uber.read, UBER_COLUMNS
        else:
            self.link_speeds = self.link_speeds or LinkSpeeds(self._chains)
            layout, read_rows, wanted = "osrm", self.link_speeds.read, OSRM_COLUMNS
        if layout in ("plain", "npmrds"):
            measures = [column for column in wanted if column in _TIMES | _SPEEDS]
            if "edge_id" not in table.columns and self._has_column_for_each_edge(table):
                raise InvalidInputError(
                    f"{table.label}: it has a column for each edge. It needs a column time too, and its "
                    "unit in the option columns: speed_kph=*, speed_mph=* or travel_time_s=*"
                )
            if not (set(wanted[:2]) <= set(table.columns) and set(measures) & set(table.columns)):
                raise table.lacks(
                    f"some of the columns {wanted[0]}, {wanted[1]} and one of {', '.join(measures)} "
                    "(the option columns maps other names to these)"
                )
        self._counts.layout = layout
        for rows in table.batches([column for column in wanted if column in table.columns]):
            read_rows(rows, Verdicts(rows, self._counts))
            yield rows

    def _segment_offsets_s(self, clock_s: Floats, edge: Longs) -> Floats:
        """NaN, which means the network's zone, but for the segments in another. Reports keep local times."""
        offsets_s, road = np.full(len(edge), np.nan), self._network.edges.road[edge]
        for number, own in enumerate(self._network.roads):
            if own.timezone and not self._as_published:
                local = Instants(clock_s[rows := road == number], offsets_s[rows])
                offsets_s[rows] = local.clock_s - local.utc_s(ZoneInfo(own.timezone))
        return offsets_s

    def _has_column_for_each_edge(self, table: Table) -> bool:
        ids = [title.isdecimal() or title in self._network.edges.numbers for title in table.unknown_columns]
        return 2 * sum(ids) > len(ids)

    def _read_links(self, rows: Rows, verdicts: Verdicts) -> None:
        id_column, time_column, *_ = rows.values
        positions, ids = rows.distinct(id_column)
        parts = self._named.parts(ids.fill_null("").to_pylist()).take(positions)
        edge = parts.values[parts.first[:-1]]
        verdicts.reject(np.asarray(ids.is_null())[positions], f"{id_column} is blank")
        verdicts.unmatched(edge < 0, "the network has no edge {}", id_column)

        instants = rows.instants(time_column)
        if id_column == "tmc_code":  # NPMRDS times are local even where they end in Z
            instants = instants._replace(offset_s=self._segment_offsets_s(instants.clock_s, edge))
        verdicts.reject_undated(
            instants.local_s(self._zone),
            f"{time_column} {{}} is not a date and time from 1990 to 2099",
            time_column,
        )
        clock_s = self._clock(instants, self._zone, verdicts)
        measures = [column for column in rows.values if column in _TIMES | _SPEEDS]
        seconds, length_m = np.full(len(rows), np.nan), self._named.lengths_m(parts)
        measure = np.zeros(len(rows), np.int64)  # the first that each row gives
        for number, column in enumerate(measures):
            if np.isnan(seconds).any():
                value = rows.numbers(column)
                measure[np.isnan(seconds) & ~np.isnan(value)] = number
                if column in _SPEEDS:
                    is_unmeasured = np.isnan(length_m) & np.isnan(seconds) & (value > 0)
                    verdicts.reject(
                        is_unmeasured, "edge {} has no length_m to turn a speed into a time", id_column
                    )
                    value = crossing_s(length_m, value * _SPEEDS[column])
                seconds = np.where(np.isnan(seconds), value * _TIMES.get(column, 1), seconds)
        fastest_kph = np.nan_to_num(
            np.maximum(2 * self._network.edges.speed_kph[edge], FASTEST_KPH), nan=MAX_SPEED_KPH
        )
        for number, column in enumerate(measures):
            reason = f"{column} {{}} does not give a travel time above 0 and within a day"
            verdicts.reject((measure == number) & ~((seconds > 0) & (seconds <= DAY_S)), reason, column)
            # A clock that counts whole seconds can cut one from a short edge's time.
            is_too_fast = 3.6 * length_m > fastest_kph * (seconds + (column in _TIMES))
            is_too_fast &= not (self._as_published and id_column == "tmc_code")
            verdicts.reject(
                (measure == number) & is_too_fast, f"{column} {{}} gives an impossible speed", column
            )

        good = verdicts.close()
        parts = parts.take(good)
        edge, entry_s, own_s = self._named.shared_out(parts, np.floor(clock_s[good]), seconds[good])
        readings, good = make_readings(edge, entry_s, own_s), np.repeat(good, parts.sizes)
        keys = None
        if "trip_id" in rows.values:
            positions, trips = rows.distinct("trip_id")
            keys = np.array(list(map(trip_key, trips.to_pylist())))[positions[good]]
        self._readings.observe(readings, keys)
        if "regime" in rows.values:
            positions, names = rows.distinct("regime")
            for number in np.unique(positions[good]).tolist():
                if name := names[number].as_py():
                    is_own = positions[good] == number
                    own_keys = None if keys is None else keys[is_own]
                    self._readings.observe_regime(name, readings[is_own], own_keys)


def trip_key(trip: str | None) -> int:
    return -1 if trip is None else int.from_bytes(blake2b(trip.encode(), digest_size=8).digest()) % TRIP_KEYS
