"""Closures and stated speeds that hold on some edges for a span of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs
from planner.traffic.clock import TimeGrid
from planner.traffic.closures import ClosedEdges


@dataclass(frozen=True)
class EdgeIncident:
    """It binds a vehicle that enters one of its edges from `start` on, and before `end`."""

    id: str
    edges: Ints
    start: datetime
    end: datetime
    speed_kph: float | None = None  # without one, the edges are closed


class Incidents:
    def __init__(self, incidents: Sequence[EdgeIncident] = ()) -> None:
        self.all = incidents
        sizes = [len(own.edges) for own in incidents]
        self._edges = np.concatenate([np.empty(0, np.int64), *(own.edges for own in incidents)])
        self._owner = np.repeat(np.arange(len(incidents)), sizes)
        self._spans_us = ClosedEdges.of([(0, own.start, own.end) for own in incidents]).spans_us[self._owner]
        is_closure = np.array([own.speed_kph is None for own in incidents], np.bool_)[self._owner]
        self.closed = ClosedEdges(self._edges[is_closure], self._spans_us[is_closure])

    def any_during(self, grid: TimeGrid, steps: int) -> bool:
        return bool(self._during(grid.start.timestamp(), grid.instant(steps).timestamp()).any())

    def touch(self, edges: Ints) -> bool:
        return bool(np.isin(edges, self._edges, kind="table").any())

    def met(self, edges: Ints, since_s: Floats, until_s: Floats) -> list[str]:
        """Their ids, for a vehicle that enters each edge at some time between those, in seconds from 1970."""
        rows = np.flatnonzero(np.isin(self._edges, edges))
        is_met = (self._edges[rows] == edges[:, None]) & self._during(
            since_s[:, None], until_s[:, None], rows
        )
        owners = self._owner[rows[is_met.nonzero()[1]]].tolist()
        return [self.all[owner].id for owner in dict.fromkeys(owners)]

    def _during(
        self, since_s: Floats | float, until_s: Floats | float, rows: Longs | slice = slice(None)
    ) -> Flags:
        start_s, end_s = self._spans_us[rows].T / 1e6
        return np.asarray((start_s <= until_s) & (end_s > since_s) & (start_s < end_s))


NO_INCIDENTS = Incidents()
