"""Turn files in any layout that a fit reads into readings of today's traffic."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from planner.arrays import Flags, Floats, Longs, Records
from planner.errors import InvalidInputError, TooLargeError
from planner.fitting.calibration.doors import on_fastest_routes
from planner.fitting.intervals import Timed
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.stretches import Paths
from planner.fitting.recordings import read_ends
from planner.fitting.reports import IntakeOptions, ObservationOptions, Report
from planner.fitting.sharing import shared_out
from planner.graph.topology import Topology
from planner.live.intake import CLOCK_SKEW_S, MAX_READINGS, Collector, IntakeReport, read_tables
from planner.matching.batches import Batch
from planner.matching.options import MatchOptions
from planner.matching.reports import MatchReport
from planner.matching.stream import Executor, match_pings, on_threads
from planner.network.core import Network
from planner.network.zones import to_utc
from planner.readers.observations.clocks import FROM_THE_FUTURE
from planner.readers.observations.reader import no_rows_matched, trip_key
from planner.readers.observations.readings import LAST_DAY
from planner.readers.observations.row_counts import RowFault
from planner.readers.observations.sources import Progress, Source, no_progress
from planner.readers.observations.trip_ends import holds_trip_ends
from planner.readers.pings.reader import holds_pings
from planner.readers.pings.store import PING, TraceId
from planner.readers.tables.cells import Instants
from planner.units import DAY_S

JOINED_WITHIN_S = 300  # a trace continues from the pings of an earlier upload that are this recent
_MILLISECOND_BITS = 42
_means: WeakKeyDictionary[Topology, WeeklyMeans] = WeakKeyDictionary()
_NO_OPTIONS = IntakeOptions()


class Intake(NamedTuple):
    readings: Records  # of `LIVE_READING`, in the order of time
    report: IntakeReport
    # The pings or the trips' ends, in the plain layout. A fit learns more from them than from the readings.
    recorded: pa.Table | None = None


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
        return _from_trip_ends(topology, files, options, zone, now_s + CLOCK_SKEW_S)
    if holds_pings(files, options.columns):
        feed = _PingFeed(executor or on_threads, earlier_pings, now_s + CLOCK_SKEW_S)
        return _from_pings(topology, files, options, feed, progress)
    speeds_at_s = to_utc(options.time, zone, "time").timestamp() if options.time else now_s
    readings, report = read_tables(topology.network, files, options, now_s, speeds_at_s, progress)
    if report.rows and not report.matched:
        raise no_rows_matched(report)
    return Intake(readings, report)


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


def _means_of(topology: Topology) -> WeeklyMeans:
    if topology not in _means:
        _means[topology] = WeeklyMeans.of(topology.network)
    return _means[topology]


def _as_times(utc_s: Floats) -> pa.Array:
    return pa.array(np.rint(1000 * utc_s).astype(np.int64), pa.timestamp("ms", "UTC"))


def _from_trip_ends(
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
        collector.add(*shared_out(network, _means_of(topology), routed, start_s[rows], keys))
    columns = {"time": _as_times(start_s), "travel_time_s": trips["seconds"].copy()}
    for end in ("origin", "destination"):
        columns[f"{end}_lon"], columns[f"{end}_lat"] = trips[end].T.copy()
    fields = {name: value for name, value in vars(counts).items() if name != "matching"}
    return Intake(collector.in_order(), IntakeReport(**fields, accepted=len(collector)), pa.table(columns))


class _PingFeed:
    """An executor that holds back pings from the future, and continues traces from earlier uploads."""

    def __init__(self, executor: Executor, earlier: pa.Table | None, latest_s: float) -> None:
        self._executor, self._earlier_table, self._latest_s = executor, earlier, latest_s
        self.trace_ids: list[TraceId] = []
        self.new: list[Records] = []  # by batch, in the order of trace and time
        self.future_lines: list[int] = []
        self.repeated = self.carried = 0

    def __call__(
        self, topology: Topology, batches: Iterable[Records], options: MatchOptions
    ) -> Iterator[Batch]:
        earlier = self._earlier()
        joined = (self._joined(pings, earlier) for pings in batches)
        return self._executor(topology, filter(len, joined), options)

    def _earlier(self) -> Records:
        if not (table := self._earlier_table):
            return np.zeros(0, PING)
        numbers = {trace: number for number, trace in enumerate(self.trace_ids)}
        traces = list(zip(*(table[name].to_pylist() for name in TraceId._fields), strict=True))
        pings = np.zeros(len(table), PING)
        pings["trace"] = [numbers.get(TraceId(*trace), -1) for trace in traces]
        pings["is_trip"] = [trip is not None for _, trip in traces]
        pings["utc_s"] = table["time"].cast(pa.int64()).to_numpy() / 1000
        pings["lon"], pings["lat"] = table["lon"].to_numpy(), table["lat"].to_numpy()
        return pings[pings["trace"] >= 0]

    def _joined(self, pings: Records, earlier: Records) -> Records:
        is_future = pings["utc_s"] > self._latest_s
        self.future_lines += pings["line"][is_future].tolist()
        pings = pings[~is_future]
        earlier_keys = _keys(earlier["trace"], earlier["utc_s"])
        is_repeated = np.isin(_keys(pings["trace"], pings["utc_s"]), earlier_keys)
        pings = pings[~is_repeated]
        self.new.append(pings[np.lexsort((pings["utc_s"], pings["trace"]))])
        if sum(map(len, self.new)) > MAX_READINGS:
            raise TooLargeError(f"file: it has over {MAX_READINGS:,} pings; send it in parts")
        carried = earlier[_has_ping(self.new[-1], earlier["trace"], earlier["utc_s"], JOINED_WITHIN_S)]
        self.repeated += int(is_repeated.sum())
        self.carried += len(carried)
        return np.concatenate([carried, pings], dtype=PING)

    def new_pings(self, traces: Longs) -> Records:
        """Those of the batch that holds these traces."""
        return next(p for p in reversed(self.new) if len(p) and p["trace"][0] <= traces.min())

    def table(self) -> pa.Table:
        pings = np.concatenate([np.zeros(0, PING), *self.new], dtype=PING)
        ids = {
            name: pa.array([getattr(trace, name) for trace in self.trace_ids], pa.string()).take(
                pings["trace"]
            )
            for name in TraceId._fields
        }
        return pa.table(ids | {"time": _as_times(pings["utc_s"]), "lon": pings["lon"], "lat": pings["lat"]})


def _keys(trace: Longs, utc_s: Floats) -> Longs:
    return (trace << _MILLISECOND_BITS) + np.rint(1000 * utc_s).astype(np.int64)


def _has_ping(pings: Records, trace: Longs, after_s: Floats, within_s: Floats | float) -> Flags:
    """Whether the sorted pings have one of each trace in the span that follows."""
    keys = _keys(pings["trace"], pings["utc_s"])
    begin, end = (np.searchsorted(keys, _keys(trace, s), "right") for s in (after_s, after_s + within_s))
    return np.asarray(end > begin)


def _from_pings(
    topology: Topology,
    files: Source | list[Source],
    options: IntakeOptions,
    feed: _PingFeed,
    progress: Progress,
) -> Intake:
    network, collector, matching = topology.network, Collector(), MatchReport()
    chosen = MatchOptions(**{name: getattr(options, name) for name in MatchOptions.model_fields})
    paths = Paths(network)
    try:
        for trips in match_pings(
            topology,
            files,
            matching,
            reading=options,
            options=chosen,
            progress=progress,
            executor=feed,
            trace_ids=feed.trace_ids,
        ):
            stretches, start_s, trip = Timed(trips, network.edges.length_m).dated_intervals(paths)
            is_used = _has_ping(feed.new_pings(trips.trace), trips.trace[trip], start_s, stretches.seconds)
            if network.settings.leg_delay_s:
                # The first and last pings of an upload need not be where the vehicle was at rest.
                is_moving = stretches.rests == 0
                is_used &= is_moving | (np.bincount(trip, is_moving)[trip] == 0)
            edge, seconds, entry_s, trip = shared_out(
                network, _means_of(topology), stretches.take(is_used), start_s[is_used], trip[is_used]
            )
            keys = np.array([trip_key(repr(feed.trace_ids[trace])) for trace in trips.trace.tolist()])
            collector.add(edge, seconds, entry_s, keys[trip])
    except InvalidInputError:
        # A fleet that stands still, or has sent one ping each, makes no trip and no mistake.
        if matching.trips or not (matching.standing or matching.rejected["isolated"] or feed.repeated):
            if feed.future_lines and not matching.pings:
                raise InvalidInputError(f"file: line {feed.future_lines[0]}: {FROM_THE_FUTURE}") from None
            raise
    return Intake(collector.in_order(), _ping_report(matching, feed, len(collector)), feed.table())


def _ping_report(matching: MatchReport, feed: _PingFeed, accepted: int) -> IntakeReport:
    report = IntakeReport("pings", accepted=accepted, notes=matching.notes)
    sent = matching.pings - feed.carried
    report.rows = sent + len(feed.future_lines) + feed.repeated
    report.unmatched = min(matching.rejected["off_map"], sent)
    # A ping that stands alone may be joined to the next upload's.
    usable = matching.matched + matching.standing + matching.rejected["isolated"]
    report.matched = max(usable - feed.carried, 0) + feed.repeated
    report.rejected = report.rows - report.matched - report.unmatched
    future = [RowFault("file", line, FROM_THE_FUTURE) for line in feed.future_lines[:3]]
    report.rejected_examples = (future + [fault for fault in matching.examples if fault.line])[
        : report.rejected
    ]
    return report
