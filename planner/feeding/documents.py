"""Readings that are sent as JSON."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

from pydantic import Field, model_validator

from planner.arrays import Records
from planner.feeding.collector import Collector, IntakeReport
from planner.feeding.tables import read_tables
from planner.fields import Document, Id, Instant, Number
from planner.network.core import Network
from planner.readers.observations.sources import ReadOptions

MAX_DOCUMENTS = 500_000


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
        return read_tables(network, path, ReadOptions(), now.timestamp(), now.timestamp())[:2]
