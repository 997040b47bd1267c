"""Readings from tables that name their edges."""

from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from planner.arrays import Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.feeding.collector import CLOCK_SKEW_S, Collector, Intake, IntakeReport
from planner.live.incidents import MAX_INCIDENT_EDGES, Incident
from planner.live.readings import NO_TRIP
from planner.network.core import Network
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.readers.speeds import crossing_s

_CLOSURE_ID, _CLOSURE_HOURS = "osrm-speeds", 4  # about as long as its readings count


def read_tables(
    network: Network,
    files: Source | list[Source],
    options: ReadOptions,
    now_s: float,
    speeds_at_s: float,
    progress: Progress = no_progress,
) -> Intake:
    """OSRM's speed files have no times, and their readings are taken to be from `speeds_at_s`."""
    from planner.readers.observations.clocks import utc_clock  # these are slow to import
    from planner.readers.observations.reader import LinkReader

    latest_s, collector, report = now_s + CLOCK_SKEW_S, Collector(), IntakeReport()
    if speeds_at_s > latest_s:
        raise InvalidInputError("time: it is in the future; give the time at which the speeds were observed")
    reader = LinkReader(network, collector, report, partial(utc_clock, latest_s))
    reader.read_files(files, options, progress)
    incidents = {}
    if reader.link_speeds:
        speed_kph, is_closed = reader.link_speeds.by_edge()
        seconds = crossing_s(network.edges.length_m, speed_kph)
        edges = np.flatnonzero(~np.isnan(seconds))
        collector.add(edges, seconds[edges], speeds_at_s, NO_TRIP)
        incidents[_CLOSURE_ID] = _closure(network, np.flatnonzero(is_closed), speeds_at_s, report)
    records = collector.in_order()
    records = records[records["time_s"] <= latest_s]  # a row may stand for several days
    report.accepted = len(records)
    return Intake(records, report, incidents=incidents)


def _closure(network: Network, edges: Longs, time_s: float, report: IntakeReport) -> Incident | None:
    """To OSRM a speed of zero closes a road, until the next file."""
    if not len(edges):
        return None
    if len(edges) > MAX_INCIDENT_EDGES:
        raise TooLargeError(f"file: its speeds of zero close over {MAX_INCIDENT_EDGES:,} edges")
    report.notes.append(
        f"{len(edges):,} edges have a speed of zero. The incident {_CLOSURE_ID} closes them until the next "
        f"speed file, or for {_CLOSURE_HOURS} hours."
    )
    start, ids = (
        datetime.fromtimestamp(int(time_s), UTC),
        [network.edges.ids[edge] for edge in edges.tolist()],
    )
    return Incident(start=start, end=start + timedelta(hours=_CLOSURE_HOURS), edges=ids, closed=True)
