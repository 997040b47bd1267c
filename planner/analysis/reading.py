"""Read what was observed as travel times of edges, whatever its layout."""

from dataclasses import fields
from zoneinfo import ZoneInfo

import numpy as np

from planner.errors import InvalidInputError
from planner.feeding.files import read_history
from planner.fitting.options import ObservationOptions
from planner.matching.stream import Executor
from planner.network.core import Network
from planner.readers.observations.reader import LinkReader, no_rows_matched
from planner.readers.observations.readings import Readings, make_readings
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import Progress, Source
from planner.readers.observations.trip_ends import holds_trip_ends
from planner.readers.pings.reader import holds_pings
from planner.readers.tables.instants import Instants

_PINGS_NOTE = (
    "The time between two pings is shared among its edges. Single vehicles vary more than a stream's mean, "
    "so roads with few of them look less reliable."
)


def read_travel_times(
    network: Network,
    files: Source | list[Source],
    options: ObservationOptions,
    readings: Readings,
    progress: Progress,
    executor: Executor | None,
) -> RowCounts:
    """Fills `readings`."""
    if holds_trip_ends(files, options):
        raise InvalidInputError("file: trips' ends do not say which roads were slow; send pings or readings")
    if holds_pings(files, options.columns):
        counts = _read_pings(network, files, options, readings, progress, executor)
    else:
        reader = LinkReader(network, readings, counts := RowCounts(), as_published=True)
        reader.read_files(files, options, progress)
        if reader.link_speeds:
            raise InvalidInputError("file: OSRM speeds have no times, so they say nothing of reliability")
        counts.averaged = counts.layout != "plain" or readings.interval_s is not None
    if not len(readings):
        raise no_rows_matched(counts)
    return counts


def _read_pings(
    network: Network,
    files: Source | list[Source],
    options: ObservationOptions,
    readings: Readings,
    progress: Progress,
    executor: Executor | None,
) -> RowCounts:
    rows, report, _, _ = read_history(network, files, options, progress, executor)
    clock_s = Instants(rows["time_s"], np.zeros(len(rows))).local_s(ZoneInfo(network.settings.timezone))
    readings.add(make_readings(rows["edge"], np.floor(clock_s), rows["seconds"]))
    report.notes.append(_PINGS_NOTE)
    return RowCounts(**{field.name: getattr(report, field.name) for field in fields(RowCounts)})
