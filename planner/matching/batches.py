"""A batch of pings as a unit of work, which may be done anywhere and twice, and its entry in the report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Longs, Records
from planner.matching.matcher import match_traces
from planner.matching.options import MatchOptions
from planner.matching.reports import REASONS, Cut, MatchReport, Verdict
from planner.matching.roads import Roads
from planner.matching.trips import Trips
from planner.readers.observations.row_counts import RowFault

_EXAMPLES_PER_REASON = 4


class Batch(NamedTuple):
    trips: Trips
    verdict: NDArray[np.int8]  # by ping, in the order given
    cuts: Longs  # how many there are of each kind
    stopped_s: float
    driven_m: float
    examples: dict[Verdict, Records]  # the first few pings that were rejected for each reason


def match_batch(roads: Roads, pings: Records, options: MatchOptions) -> Batch:
    """`pings` are all those of some traces, in any order."""
    order = np.lexsort((pings["utc_s"], pings["trace"]))
    order = order[
        np.append(True, (np.diff(pings["trace"][order]) != 0) | (np.diff(pings["utc_s"][order]) != 0))
    ]
    verdict = np.full(len(pings), Verdict.REPEATED, np.int8)
    trips, verdict[order], cut, stopped_s = match_traces(roads, pings[order], options)
    counts = np.bincount(verdict, minlength=len(Verdict)).tolist()
    return Batch(
        trips,
        verdict,
        np.bincount(cut, minlength=len(Cut)),
        float(stopped_s.sum()),
        float(np.sum(roads.stated_length_m[trips.edge] * (trips.to_share - trips.from_share))),
        {why: pings[verdict == why][:_EXAMPLES_PER_REASON].copy() for why in REASONS if counts[why]},
    )


def add_to_report(report: MatchReport, batch: Batch, files: Sequence[str]) -> None:
    trips, verdicts = batch.trips, np.bincount(batch.verdict, minlength=len(Verdict)).tolist()
    if len(trips):
        noise_sum_m = (report.noise_m or 0.0) * report.matched + trips.noise_m @ np.diff(trips.first_ping)
        report.noise_m = float(noise_sum_m / (report.matched + len(trips.row)))
    report.pings += sum(verdicts)
    report.matched += verdicts[Verdict.MATCHED]
    report.standing += verdicts[Verdict.STANDING]
    for verdict, examples in batch.examples.items():
        room = max(_EXAMPLES_PER_REASON - report.rejected[verdict.name.lower()], 0)
        shown = examples[["file", "line"]][:room].tolist()
        report.examples += [RowFault(files[file], line, REASONS[verdict]) for file, line in shown]
        report.rejected[verdict.name.lower()] += verdicts[verdict]
    for name in report.cuts:
        report.cuts[name] += int(batch.cuts[Cut[name.upper()]])
    report.trips += len(trips)
    report.stopped_s += batch.stopped_s
    report.driven_s += float(trips.durations_s.sum())
    report.driven_km += batch.driven_m / 1000
