"""Turn files in any layout that a fit reads into readings of today's traffic."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa

from planner.feeding.collector import CLOCK_SKEW_S, Intake
from planner.feeding.pings import PingFeed, from_pings
from planner.feeding.tables import read_tables
from planner.feeding.trip_ends import from_trip_ends
from planner.fitting.options import IntakeOptions, ObservationOptions
from planner.graph.topology import Topology
from planner.matching.stream import Executor, on_threads
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.readers.observations.reader import no_rows_matched
from planner.readers.observations.readings import LAST_DAY
from planner.readers.observations.sources import Progress, Source, no_progress
from planner.readers.observations.trip_ends import holds_trip_ends
from planner.readers.pings.reader import holds_pings
from planner.units import DAY_S

_NO_OPTIONS = IntakeOptions()


def read_readings(
    topology: Topology,
    files: Source | list[Source],
    options: IntakeOptions = _NO_OPTIONS,
    *,
    now: datetime | None = None,
    earlier_pings: pa.Table | None = None,
    progress: Progress = no_progress,
    executor: Executor | None = None,
) -> Intake:
    """Raises `InvalidInputError` if a file cannot be read, or has rows of which none can be used.

    A reading from pings is known only once the ping after it has come, and one from a trip's ends when the
    trip is over.

    Args:
        topology: Of the network that was observed.
        files: One path or several, in any layout of docs/observations.md.
        options: What the files leave open.
        now: Readings from later than this are rejected. Default: the present.
        earlier_pings: What earlier calls `recorded`, so that a vehicle's trace continues across uploads.
        progress: Called now and then with the name of a stage and the share of it that is done.
        executor: Where pings are matched. By default, on a thread for each core.
    """
    now_s, zone = (now or datetime.now(UTC)).timestamp(), ZoneInfo(topology.network.settings.timezone)
    if holds_trip_ends(files, options):
        return from_trip_ends(topology, files, options, zone, now_s + CLOCK_SKEW_S)
    if holds_pings(files, options.columns):
        feed = PingFeed(executor or on_threads, earlier_pings, now_s + CLOCK_SKEW_S)
        return from_pings(topology, files, options, feed, progress)
    speeds_at_s = to_utc(options.time, zone, "time").timestamp() if options.time else now_s
    intake = read_tables(topology.network, files, options, now_s, speeds_at_s, progress)
    if intake.report.rows and not intake.report.matched:
        raise no_rows_matched(intake.report)
    return intake


def read_history(
    network: Network,
    files: Source | list[Source],
    options: ObservationOptions,
    progress: Progress = no_progress,
    executor: Executor | None = None,
) -> Intake:
    """As `read_readings`, for files that are studied and not fed, so that no time counts as the future."""
    chosen = IntakeOptions(**{name: getattr(options, name) for name in ObservationOptions.model_fields})
    never = datetime.fromtimestamp(LAST_DAY * DAY_S, UTC)
    return read_readings(Topology(network), files, chosen, now=never, progress=progress, executor=executor)
