"""Readings from pings, whose traces go on from one upload to the next."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from planner.arrays import Flags, Floats, Longs, Records
from planner.errors import InvalidInputError, TooLargeError
from planner.feeding.collector import MAX_READINGS, Collector, Intake, IntakeReport, as_times
from planner.fitting.learning.means import means_of
from planner.fitting.learning.stretches import Paths
from planner.fitting.options import IntakeOptions
from planner.fitting.trips.intervals import Timed
from planner.fitting.trips.sharing import is_under_way, shared_out
from planner.graph.topology import Topology
from planner.matching.batches import Batch
from planner.matching.options import MatchOptions
from planner.matching.reports import MatchReport
from planner.matching.stream import Executor, match_pings
from planner.readers.observations.clocks import FROM_THE_FUTURE
from planner.readers.observations.reader import trip_key
from planner.readers.observations.row_counts import RowFault
from planner.readers.observations.sources import Progress, Source
from planner.readers.pings.store import PING, TraceId

JOINED_WITHIN_S = 300  # a trace continues from the pings of an earlier upload that are this recent
_MILLISECOND_BITS = 42


class PingFeed:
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
        return pa.table(ids | {"time": as_times(pings["utc_s"]), "lon": pings["lon"], "lat": pings["lat"]})


def _keys(trace: Longs, utc_s: Floats) -> Longs:
    return (trace << _MILLISECOND_BITS) + np.rint(1000 * utc_s).astype(np.int64)


def _has_ping(pings: Records, trace: Longs, after_s: Floats, within_s: Floats | float) -> Flags:
    """Whether the sorted pings have one of each trace in the span that follows."""
    keys = _keys(pings["trace"], pings["utc_s"])
    begin, end = (np.searchsorted(keys, _keys(trace, s), "right") for s in (after_s, after_s + within_s))
    return np.asarray(end > begin)


def from_pings(
    topology: Topology,
    files: Source | list[Source],
    options: IntakeOptions,
    feed: PingFeed,
    progress: Progress,
) -> Intake:
    network, collector, matching = topology.network, Collector(), MatchReport()
    paths = Paths(network)
    try:
        for trips in match_pings(
            topology,
            files,
            matching,
            reading=options,
            options=options.of_matching,
            progress=progress,
            executor=feed,
            trace_ids=feed.trace_ids,
        ):
            stretches, start_s, trip = Timed(trips, network.edges.length_m).dated_intervals(paths)
            is_used = _has_ping(feed.new_pings(trips.trace), trips.trace[trip], start_s, stretches.seconds)
            is_used &= is_under_way(network, stretches, trip)
            edge, seconds, entry_s, trip = shared_out(
                network, means_of(topology), stretches.take(is_used), start_s[is_used], trip[is_used]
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


def _ping_report(matching: MatchReport, feed: PingFeed, accepted: int) -> IntakeReport:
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
