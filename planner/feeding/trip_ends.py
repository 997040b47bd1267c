"""Readings from trips of which only the ends and the duration are known."""

from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from planner.feeding.collector import Collector, Intake, IntakeReport, as_times
from planner.fitting.calibration.doors import on_fastest_routes
from planner.fitting.learning.means import means_of
from planner.fitting.options import IntakeOptions
from planner.fitting.reports import Report
from planner.fitting.trips.recordings import read_ends
from planner.fitting.trips.sharing import shared_out
from planner.graph.topology import Topology
from planner.readers.observations.reader import trip_key
from planner.readers.observations.sources import Source
from planner.readers.tables.instants import Instants


def from_trip_ends(
    topology: Topology, files: Source | list[Source], options: IntakeOptions, zone: ZoneInfo, latest_s: float
) -> Intake:
    """Each trip is taken to have followed the route of least mean."""
    network, collector, counts = topology.network, Collector(), Report()
    trips = read_ends(topology, files, options, counts)
    start_s = Instants(trips["clock_s"].astype(np.float64), np.full(len(trips), np.nan)).utc_s(zone)
    is_past = start_s + trips["seconds"] <= latest_s
    trips, start_s = trips[is_past], start_s[is_past]
    if unusable := int(np.count_nonzero(~is_past)):
        counts.matched, counts.rejected = len(trips), counts.rejected + unusable
        counts.notes.append(f"{unusable:,} trips end in the future, or begin in an hour that occurs twice.")
    if len(trips):
        routed, rows = on_fastest_routes(network, trips)
        keys = np.array([trip_key(str(trip)) for trip in trips[rows].tolist()], np.int64)
        collector.add(*shared_out(network, means_of(topology), routed, start_s[rows], keys))
    columns = {"time": as_times(start_s), "travel_time_s": trips["seconds"].copy()}
    for end in ("origin", "destination"):
        columns[f"{end}_lon"], columns[f"{end}_lat"] = trips[end].T.copy()
    fields = {name: value for name, value in vars(counts).items() if name != "matching"}
    return Intake(collector.in_order(), IntakeReport(**fields, accepted=len(collector)), pa.table(columns))
