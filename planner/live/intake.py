"""Take in readings that name their edges, from documents or tables. `planner.fitting.intake` adds pings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from planner.arrays import Floats, Ints, Longs, Records
from planner.errors import InvalidInputError, TooLargeError
from planner.fields import Document, Id, Instant, Number
from planner.live.readings import LIVE_READING, NO_TRIP
from planner.network.core import Network
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.readers.speeds import LEAST_SECONDS, crossing_s

CLOCK_SKEW_S = 120  # by which a sender's clock may be ahead
MAX_DOCUMENTS = 500_000
MAX_READINGS = 30_000_000


class Reading(Document):
    """How long an edge took. One whose values are impossible is rejected alone."""

    edge_id: Id
    time: Instant = Field(description="When the edge was entered. Local time if it has no offset.")
    travel_time_s: Number | None = None
    speed_kph: Number | None = None
    trip_id: Id | None = Field(None, description="The same for the readings of one vehicle's trip.")

    @model_validator(mode="after")
    def _check_measure(self) -> Self:
        if (self.travel_time_s is None) == (self.speed_kph is None):
            raise ValueError("give either travel_time_s or speed_kph")
        return self


class ReadingList(Document):
    readings: Annotated[list[Reading], Field(max_length=MAX_DOCUMENTS)]


@dataclass
class IntakeReport(RowCounts):
    """What became of the rows. In a list of documents, an example's `line` counts from 1."""

    accepted: int = 0  # readings; a row of pings or speeds may give several, or none


class Collector:
    """Gathers the records of one upload."""

    def __init__(self) -> None:
        self._parts, self._count = [np.empty(0, LIVE_READING)], 0

    def __len__(self) -> int:
        return self._count

    def add(self, edge: Ints | Longs, seconds: Floats, time_s: Floats | float, trip: Longs | int) -> None:
        self._count += len(edge)
        if self._count > MAX_READINGS:
            raise TooLargeError(f"file: it gives over {MAX_READINGS:,} readings; send it in parts")
        records = np.empty(len(edge), LIVE_READING)
        records["edge"], records["seconds"] = edge, np.maximum(seconds, LEAST_SECONDS)
        records["time_s"], records["trip"] = time_s, trip
        self._parts.append(records)

    def observe(self, rows: Records, trip_keys: Longs | None = None) -> None:
        self.add(rows["edge"], rows["seconds"], rows["clock_s"], NO_TRIP if trip_keys is None else trip_keys)

    def observe_regime(self, name: str, rows: Records, trip_keys: Longs | None) -> None:
        """Today's regime is inferred from the times."""

    def in_order(self) -> Records:
        records = np.concatenate(self._parts)
        return records[np.argsort(records["time_s"], kind="stable")]


def read_documents(
    network: Network, readings: Sequence[Reading], now: datetime
) -> tuple[Records, IntakeReport]:
    """They become a table, so that one set of rules judges documents and files."""
    import pyarrow as pa  # slow to import
    import pyarrow.parquet

    if not readings:
        return Collector().in_order(), IntakeReport()
    as_text = cache(datetime.isoformat)
    columns = {name: list(map(attrgetter(name), readings)) for name in Reading.model_fields}
    columns["time"] = list(map(as_text, columns["time"]))
    given = {name: cells for name, cells in columns.items() if cells.count(None) < len(cells)}
    with TemporaryDirectory() as folder:
        pyarrow.parquet.write_table(pa.table(given), path := Path(folder, "readings"), compression="none")
        return read_tables(network, path, ReadOptions(), now.timestamp(), now.timestamp())


def read_tables(
    network: Network,
    files: Source | list[Source],
    options: ReadOptions,
    now_s: float,
    speeds_at_s: float,
    progress: Progress = no_progress,
) -> tuple[Records, IntakeReport]:
    """OSRM's speed files have no times, and their readings are taken to be from `speeds_at_s`."""
    from planner.readers.observations.clocks import utc_clock  # these are slow to import
    from planner.readers.observations.reader import LinkReader

    latest_s, collector, report = now_s + CLOCK_SKEW_S, Collector(), IntakeReport()
    if speeds_at_s > latest_s:
        raise InvalidInputError("time: it is in the future; give the time at which the speeds were observed")
    reader = LinkReader(network, collector, report, partial(utc_clock, latest_s))
    reader.read_files(files, options, progress)
    if reader.link_speeds:
        speed_kph, is_closed = reader.link_speeds.by_edge()
        seconds = crossing_s(network.edges.length_m, speed_kph)
        edges = np.flatnonzero(~np.isnan(seconds))
        collector.add(edges, seconds[edges], speeds_at_s, NO_TRIP)
        if closed := int(is_closed.sum()):
            report.notes.append(
                f"{closed:,} edges have a speed of zero, and give no reading. An incident closes a road."
            )
    records = collector.in_order()
    records = records[records["time_s"] <= latest_s]  # a row may stand for several days
    report.accepted = len(records)
    return records, report
