"""Match files of pings of any size, a batch at a time, on all cores or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import closing
from functools import partial

from planner.arrays import Records
from planner.cancel import stop_if_cancelled
from planner.cores import usable_cores
from planner.errors import InvalidInputError
from planner.graph.topology import Topology
from planner.matching.batches import Batch, add_to_report, match_batch
from planner.matching.options import MatchOptions
from planner.matching.reports import MatchReport
from planner.matching.roads import roads_of
from planner.matching.trips import Trips
from planner.readers.observations.regime_column import RegimeColumn
from planner.readers.observations.row_counts import RowCounts
from planner.readers.observations.sources import Progress, ReadOptions, Source, no_progress
from planner.readers.pings.reader import read_pings
from planner.readers.pings.store import PingStore, TraceId

# Does `match_batch` on each array of pings, wherever it likes, and gives the results in order.
Executor = Callable[[Topology, Iterable[Records], MatchOptions], Iterator[Batch]]
_BATCH_PINGS = 20_000
_POOR_SHARE = 0.2


def match_pings(
    topology: Topology,
    files: Source | list[Source],
    report: MatchReport,
    *,
    reading: ReadOptions | None = None,
    options: MatchOptions | None = None,
    progress: Progress = no_progress,
    executor: Executor | None = None,
    trace_ids: list[TraceId] | None = None,
    regimes: RegimeColumn | None = None,
) -> Iterator[Trips]:
    """Yield the trips in files of pings. All of one trace come in one batch, in the order of time.

    Args:
        topology: Of the network to match to.
        files: CSV, Parquet or GPX. Their rows may be in any order.
        report: Is filled as the batches go by.
        reading: What the files leave open: column names, the order of dates, the decimal mark.
        options: What is known of the vehicles and their receivers.
        progress: Is told the stage, reading or matching, and the share of it that is done.
        executor: Where the work is done. Default: a thread for each core.
        trace_ids: Is filled, before the first batch, with the ids that `Trips.trace` counts.
        regimes: Is filled from the column `regime`, with the names that `Trips.regime` counts.

    Raises:
        InvalidInputError: A file cannot be read, or holds no trip on this network.
    """
    roads, counts = roads_of(topology), RowCounts()
    with closing(PingStore(regimes)) as store:
        read_pings(files, roads.zone, reading or ReadOptions(), store, counts, progress)
        report.pings = report.rejected["unreadable"] = counts.rejected
        report.traces, report.examples, report.notes = (
            len(store.traces),
            counts.rejected_examples,
            counts.notes,
        )
        if trace_ids is not None:
            trace_ids += store.traces
        for batch in (executor or on_threads)(
            topology, store.batches(_BATCH_PINGS), options or MatchOptions()
        ):
            stop_if_cancelled()
            add_to_report(report, batch, store.files)
            progress("matching", report.pings / counts.rows)
            if len(batch.trips):
                yield batch.trips
    report.noise_m = report.noise_m and round(report.noise_m, 1)
    report.driven_km = round(report.driven_km, 3)
    _explain(report, topology)


def on_threads(
    topology: Topology, batches: Iterable[Records], options: MatchOptions, threads: int | None = None
) -> Iterator[Batch]:
    """The kernels release the GIL, so threads keep all cores busy and share one copy of the map."""
    roads, cores = roads_of(topology), threads or usable_cores()
    with futures.ThreadPoolExecutor(cores, "matcher") as pool:
        yield from in_order(pool, partial(match_batch, roads, options=options), batches, lambda: cores)


def in_order(
    pool: futures.Executor,
    work: Callable[[Records], Batch],
    batches: Iterable[Records],
    headcount: Callable[[], int],
) -> Iterator[Batch]:
    """Only a few batches for each worker are under way, so memory does not grow with the file."""
    pending: deque[futures.Future[Batch]] = deque()
    try:
        for pings in batches:
            pending.append(pool.submit(work, pings))
            while len(pending) > 2 * headcount():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_extent(topology: Topology) -> str:
    """For pings that miss the map, as when their longitudes and latitudes are swapped."""
    west, south, east, north = topology.network.bounds or []
    return f"the map spans lon {west:.3f} to {east:.3f} and lat {south:.3f} to {north:.3f}"


def _explain(report: MatchReport, topology: Topology) -> None:
    rejected = {reason: count for reason, count in report.rejected.items() if count}
    counted = ", ".join(f"{count:,} {reason}" for reason, count in rejected.items())
    if "off_map" in rejected:
        counted += f"; {map_extent(topology)}"
    if not report.trips:
        shown = "".join(f"; line {fault.line}: {fault.reason}" for fault in report.examples[:2])
        raise InvalidInputError(
            f"file: no trip could be matched to the network ({report.pings:,} pings: {report.standing:,} "
            f"standing{counted and ', '}{counted}){shown}"
        )
    if (share := sum(rejected.values()) / report.pings) > _POOR_SHARE:
        report.notes.append(f"{share:.0%} of the pings were rejected: {counted}.")
