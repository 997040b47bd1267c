"""Report how reliable the observed roads were."""

from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from planner.analysis.changes import corridor_changes, edge_changes
from planner.analysis.corridors import Trips, by_hour, corridor_edges, drive
from planner.analysis.means import QUARTER_S, Means, days_within, quarter_hour_means
from planner.analysis.reports import EdgeReliability, Reliability, ReliabilityOptions, ReliabilityReport
from planner.analysis.segments import rate_edges, reliable_share, tttr_index
from planner.errors import InvalidInputError
from planner.fields import parse
from planner.fitting.dates import as_date
from planner.interop.values import plain
from planner.network.core import Network
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, Source, no_progress
from planner.units import DAY_S

if TYPE_CHECKING:
    from planner.matching.stream import Executor

_ENOUGH_MEANS = 20  # below which the 95th percentile is the slowest of all


def reliability(
    network: Network,
    files: Source | list[Source],
    progress: Progress = no_progress,
    executor: "Executor | None" = None,
    **options: Any,
) -> ReliabilityReport:
    """LOTTR and TTTR by edge and period and, if asked, a corridor by hour and before against after.

    Args:
        network: The roads that were observed. It need not be fitted.
        files: Paths or DataFrames of readings or pings, as in docs/observations.md.
        progress: Called now and then with the name of a stage and the share of it that is done.
        executor: Where pings are matched. By default, on a thread for each core.
        options: `corridor`, `after_from` and the other fields of `ReliabilityOptions`.
    """
    from planner.analysis.reading import read_travel_times  # slow to import

    chosen = parse(ReliabilityOptions, plain(options))
    corridor = corridor_edges(network, chosen.corridor or [])
    spans = [_Span(chosen.first_day, chosen.last_day)]
    if chosen.sides:
        spans += [_Span(chosen.first_day, chosen.sides[0]), _Span(chosen.sides[1], chosen.last_day)]
    with closing(Readings(len(network.edges.ids))) as readings:
        counts, on_corridor = read_travel_times(network, files, chosen, readings, progress, executor), []
        for means in quarter_hour_means(readings):
            means = means.within(chosen.first_day, chosen.last_day)
            for span in spans:
                span.add(network, means)
            on_corridor.append(means.take(np.flatnonzero(np.isin(means.edge, corridor))))
    for span in spans:
        span.require_days(readings)

    trips, free_flow_s = None, None
    if corridor:
        means = Means(*map(np.concatenate, zip(*on_corridor, strict=True)))
        trips = drive(network, corridor, means, readings.interval_s, chosen.min_coverage)
        free_flow_s = chosen.free_flow_s or trips.free_flow_s
    whole, *sides = (span.figures(trips, free_flow_s) for span in spans)
    report = ReliabilityReport(**vars(counts), **vars(whole), free_flow_s=free_flow_s)
    if sides:
        report.before, report.after = sides
        report.changes, report.corridor_changes = list(edge_changes(*sides)), list(corridor_changes(*sides))
    report.notes += _notes(report, readings.interval_s) + _corridor_notes(network, corridor, trips)
    return report


@dataclass
class _Span:
    first: date | None
    last: date | None
    edges: list[EdgeReliability] = field(default_factory=list)
    days: set[int] = field(default_factory=set)

    def add(self, network: Network, means: Means) -> None:
        means = means.within(self.first, self.last)
        self.edges += rate_edges(network, means)
        self.days.update(np.unique(means.clock_s // DAY_S).tolist())

    def require_days(self, readings: Readings) -> None:
        if not self.days:
            first, last = map(as_date, readings.days[[0, -1]].tolist())
            ends = [f"{word} {day}" for word, day in (("from", self.first), ("until", self.last)) if day]
            raise InvalidInputError(
                f"file: it has no observations {' '.join(ends)}; its days are from {first} to {last}"
            )

    def figures(self, trips: Trips | None, free_flow_s: float | None) -> Reliability:
        hours = []
        if trips and free_flow_s:
            rows = days_within(trips.clock_s, self.first, self.last)
            hours = by_hour(trips.clock_s[rows], trips.seconds[rows], free_flow_s)
        return Reliability(
            first_day=as_date(min(self.days)),
            last_day=as_date(max(self.days)),
            days=len(self.days),
            reliable_share=reliable_share(self.edges),
            tttr_index=tttr_index(self.edges),
            edges=self.edges,
            corridor=hours,
        )


def _notes(report: ReliabilityReport, interval_s: int | None) -> list[str]:
    notes = []
    if thin := sum(min(period.count for period in edge.periods) < _ENOUGH_MEANS for edge in report.edges):
        notes.append(
            f"{thin:,} of {len(report.edges):,} edges have a period with fewer than {_ENOUGH_MEANS} means, "
            "whose percentiles say little."
        )
    if interval_s and interval_s > QUARTER_S:
        notes.append(
            f"The readings are {interval_s // 60} minutes apart. Means over more than 15 minutes vary less, "
            "so the roads look more reliable."
        )
    if report.first_day.year < report.last_day.year and not report.before:
        notes.append(
            "The days are of several years. A federal report is for one: set first_day and last_day."
        )
    return notes


def _corridor_notes(network: Network, corridor: list[int], trips: Trips | None) -> list[str]:
    notes, edges = [], network.edges
    if len(gaps := np.flatnonzero(edges.head[corridor[:-1]] != edges.tail[corridor[1:]])):
        notes.append(
            f"The corridor's edges do not meet in {len(gaps)} places, the first after "
            f"{edges.ids[corridor[gaps[0]]]!r}. No time is counted for a gap."
        )
    if trips and trips.incomplete:
        notes.append(
            f"{trips.incomplete:,} of {len(trips.seconds):,} trips along the corridor lacked a mean on some "
            "edge, and were scaled up from the rest."
        )
    return notes
