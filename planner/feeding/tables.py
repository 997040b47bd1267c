"""Readings from tables that name their edges."""

from functools import partial

import numpy as np

from planner.arrays import Records
from planner.errors import InvalidInputError
from planner.feeding.collector import CLOCK_SKEW_S, Collector, IntakeReport
from planner.live.readings import NO_TRIP
from planner.network.core import Network
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.readers.speeds import crossing_s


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
