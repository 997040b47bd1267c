"""Feed a router the readings of a history as they became known."""

import numpy as np

from planner.arrays import Floats, Records
from planner.backtesting.reports import BacktestOptions
from planner.feeding.files import read_history
from planner.fitting.reports import Report
from planner.fitting.trips.intervals import LONGEST_INTERVAL_S
from planner.matching.stream import Executor
from planner.network.core import Network
from planner.readers.observations.row_counts import Layout
from planner.readers.observations.sources import Source
from planner.routing.router import Router
from planner.units import DAY_S

_LONGEST_BATCH_S = DAY_S // 2  # a router scores only the last day of a batch


class Replay:
    def __init__(self, router: Router, readings: Records, layout: Layout, is_averaged: bool) -> None:
        known_s = _known_s(readings, layout, is_averaged)
        order = np.argsort(known_s, kind="stable")
        self._router, self._readings, self._known_s, self._fed = router, readings[order], known_s[order], 0

    def until(self, time_s: float) -> Router:
        """With every reading that was known by then, and no other. Times must not go back."""
        while self._fed < len(self._known_s) and (next_s := self._known_s[self._fed]) <= time_s:
            end = int(self._known_s.searchsorted(min(time_s, next_s + _LONGEST_BATCH_S), "right"))
            self._router, self._fed = self._router.updated(self._readings[self._fed : end]), end
        return self._router


def replay_of(
    router: Router,
    network: Network,
    files: Source | list[Source],
    options: BacktestOptions,
    report: Report,
    executor: Executor | None,
) -> Replay:
    """The files are read on `network`, whose leg delay is whole. `report` tells their layout."""
    intake = read_history(network, files, options, executor=executor)
    return Replay(router, intake.readings, report.layout, report.averaged)


def _known_s(readings: Records, layout: Layout, is_averaged: bool) -> Floats:
    entered_s = readings["time_s"].astype(np.float64)
    if is_averaged:  # one is stamped with the start of its interval
        return entered_s + float(np.gcd.reduce(np.diff(readings["time_s"]), initial=DAY_S))
    left_s: Floats = entered_s + 1 + readings["seconds"].astype(np.float64)
    if layout == "pings":  # the time of an edge is shared out from that between two pings
        return left_s + LONGEST_INTERVAL_S
    if layout == "trip_ends":
        trips, trip = np.unique(readings["trip"], return_inverse=True)
        np.maximum.at(ended_s := np.zeros(len(trips)), trip, left_s)
        return ended_s[trip]
    return left_s
