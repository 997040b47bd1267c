"""What files of pings, or of trips' ends, hold for a fit or a back-test."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from planner.arrays import Flags, Floats, Longs, Records
from planner.fitting.learning.stretches import Paths, Stretches
from planner.fitting.options import ObservationOptions
from planner.fitting.reports import Report
from planner.fitting.trips.intervals import Timed
from planner.fitting.trips.standstills import fair_trips
from planner.graph.snapping import ANY_EDGE
from planner.graph.topology import Topology
from planner.matching.reports import MatchReport
from planner.matching.stream import Executor, match_pings
from planner.network.core import Network
from planner.readers.observations.regime_column import RegimeColumn
from planner.readers.observations.sources import Progress, Source
from planner.readers.observations.trip_ends import holds_trip_ends, read_trip_ends
from planner.readers.pings.reader import holds_pings

_NEAR_M = 300.0
_MAX_INTERVALS, _MAX_TRIPS = 3_000_000, 400_000
_ENOUGH_WHOLE_TRIPS = 100
_DROPPED_SHARE = 0.25


@dataclass(frozen=True)
class Recordings:
    intervals: Stretches  # between pings
    start_s: Longs  # when the trip of each interval began
    passes: Longs  # by edge
    trips: Records  # door to door
    driven: Stretches | None  # the same trips on the roads that they took, if those are known
    regimes: dict[str, int]  # the rows that name each, in the order of their numbers

    @classmethod
    def read(
        cls,
        network: Network,
        files: Source | list[Source],
        options: ObservationOptions,
        report: Report,
        progress: Progress,
        executor: Executor | None,
    ) -> Self | None:
        """`None` if the files are of another layout."""
        regimes = RegimeColumn(regime.name for regime in network.settings.regimes or ())
        if holds_trip_ends(files, options):
            trips = read_ends(Topology(network), files, options, report, regimes)
            none, passes = Paths(network).no_stretches(), np.zeros(len(network.edges.ids), np.int64)
            return cls(none, none.clock_s, passes, trips, None, regimes.rows)
        if holds_pings(files, options.columns):
            batches = _matched(network, files, options, report, progress, executor, regimes)
            return cls._of_batches(network, batches, options.stop_s, regimes, report)
        return None

    @classmethod
    def _of_batches(
        cls, network: Network, batches: Iterator[Timed], stop_s: float, regimes: RegimeColumn, report: Report
    ) -> Self:
        paths, passes = Paths(network), np.zeros(len(network.edges.ids), np.int64)
        intervals, whole, pieces = _Sample(_MAX_INTERVALS), _Sample(_MAX_TRIPS), _Sample(_MAX_TRIPS)
        for timed in batches:
            passes += np.bincount(timed.trips.edge, minlength=len(passes))
            intervals.add(*timed.intervals(paths))
            whole.add(*timed.whole(paths))
            whole.add(*timed.rejoined(paths))
            if len(whole) < _ENOUGH_WHOLE_TRIPS:
                pieces.add(*timed.pieces(paths))
        if len(whole) < min(_ENOUGH_WHOLE_TRIPS, len(pieces) / 4):
            whole = pieces
            report.notes.append(
                "Few trips run straight from one stop to the next, so ten-minute pieces stand in for them."
            )
        driven, trips = whole.joined()
        is_fair = fair_trips(trips, stop_s)
        if held_up := np.count_nonzero(trips["has_stop"] & is_fair):
            report.notes.append(
                f"{held_up:,} trips stood for {stop_s:g} s or more. That is no more than the shorter "
                "standstills foretell, so it is taken for traffic, and counts from door to door."
            )
        return cls(*intervals.joined(), passes, trips[is_fair], driven.take(is_fair), regimes.rows)


class _Sample:
    """Stretches, each with a record. Past the limit a fair sample is kept, so that memory is bounded."""

    def __init__(self, limit: int) -> None:
        self._limit, self._share, self._random = limit, 1.0, np.random.default_rng(0)
        self._parts: list[tuple[Stretches, Records]] = []

    def __len__(self) -> int:
        return sum(len(records) for _, records in self._parts)

    def add(self, stretches: Stretches, records: Records) -> None:
        self._parts.append(self._some(stretches, records, self._share))
        if len(self) > self._limit:
            self._parts = [self._some(*part, 1 - _DROPPED_SHARE) for part in self._parts]
            self._share *= 1 - _DROPPED_SHARE

    def joined(self) -> tuple[Stretches, Records]:
        stretches, records = zip(*self._parts, strict=True)
        return Stretches.join(stretches), np.concatenate(records)

    def _some(self, stretches: Stretches, records: Records, share: float) -> tuple[Stretches, Records]:
        is_kept = self._random.random(len(records)) < share
        return stretches.take(is_kept), records[is_kept]


def read_ends(
    topology: Topology,
    files: Source | list[Source],
    options: ObservationOptions,
    report: Report,
    regimes: RegimeColumn | None = None,
) -> Records:
    def is_near_road(points: Floats) -> Flags:
        return np.array(
            [bool(topology.snapper.nearest(lon, lat, _NEAR_M, ANY_EDGE)) for lon, lat in points.tolist()],
            np.bool_,
        )

    zone = ZoneInfo(topology.network.settings.timezone)
    return read_trip_ends(files, zone, options, report, is_near_road, regimes or RegimeColumn(()))


def _matched(
    network: Network,
    files: Source | list[Source],
    options: ObservationOptions,
    report: Report,
    progress: Progress,
    executor: Executor | None,
    regimes: RegimeColumn,
) -> Iterator[Timed]:
    report.layout, report.matching = "pings", (matching := MatchReport())
    for trips in match_pings(
        Topology(network),
        files,
        matching,
        reading=options,
        options=options.of_matching,
        progress=progress,
        executor=executor,
        regimes=regimes,
    ):
        yield Timed(trips, network.edges.length_m)
    report.rows, report.matched = matching.pings, matching.matched + matching.standing
    report.unmatched = matching.rejected["off_map"]
    report.rejected = report.rows - report.matched - report.unmatched
    report.rejected_examples = matching.examples
    report.notes += matching.notes
