"""The closures that a query names, laid over those of the map's timed rules."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Longs, Ragged, offsets
from planner.kernels.closures import NO_CLOSURE
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.traffic.clock import EPOCH, TimeGrid
from planner.traffic.metric import Metric

_MICROSECOND = timedelta(microseconds=1)
_ENDLESS = MAX_TRIP_STEPS + 1  # no trip lasts longer, and so a closure that does is as good as permanent


class ClosedEdges(NamedTuple):
    """A row for each time that an edge is closed. Rows may overlap, and come in any order."""

    edges: Longs
    spans_us: Longs  # the start and the end, in microseconds since 1970

    @classmethod
    def of(cls, rows: Sequence[tuple[int, datetime, datetime]]) -> Self:
        """From each row's edge, start and end."""
        spans_us = [(instant - EPOCH) // _MICROSECOND for row in rows for instant in row[1:]]
        edges = [row[0] for row in rows]
        return cls(np.array(edges, np.int64), np.array(spans_us, np.int64).reshape(-1, 2))

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))

    def lasting(self, grid: TimeGrid, steps: float) -> Self:
        """Those that begin within so many steps of the departure, and then hold for longer than that."""
        first, release = grid.steps_from(self.spans_us).T
        rows = (first <= steps) & (release - first > steps)
        return type(self)(self.edges[rows], self.spans_us[rows])


NO_CLOSED_EDGES = ClosedEdges.of([])


class ClosurePlan:
    """A closure for each of the map's schedules, then one for each closed edge under each of its schedules.

    It holds instants and not steps, so that all the departures of one query share it.
    """

    def __init__(self, metric: Metric, closed: ClosedEdges) -> None:
        self._calendar, self.arc_times, self.closed = metric.calendar, metric.arc_times, closed
        self.is_empty, self._of_query = not (len(closed.edges) or metric.access.schedules), None
        if not len(closed.edges):
            return
        edges, counts = np.unique(closed.edges, return_counts=True)
        graph, of_map, schedule_count = metric.graph, metric.arc_times.closure, len(metric.access.schedules)
        of_arc = of_map.copy() if len(of_map) else np.full(len(graph.edge), NO_CLOSURE, np.int32)
        arcs = graph.arcs_on.take(edges)
        owners = np.repeat(np.arange(len(arcs)), arcs.sizes)
        pairs, number = np.unique(
            owners * (schedule_count + 1) + of_arc[arcs.values] + 1, return_inverse=True
        )
        of_arc[arcs.values] = schedule_count + number
        self.arc_times = self.arc_times._replace(closure=of_arc)
        owners, schedules = np.divmod(pairs, schedule_count + 1)
        spans_us = Ragged(offsets(counts), closed.spans_us[np.argsort(closed.edges)])
        self._of_query = spans_us.take(owners), schedules - 1

    def spans(self, grid: TimeGrid) -> Ragged:
        """By closure, in steps, apart and in order. Those that have ended are left out."""
        of_map = self._calendar.spans_s(grid.start)
        count, spans_us = len(of_map), of_map.values * 1_000_000
        closure = np.repeat(np.arange(count), of_map.sizes)
        if self._of_query:
            own, schedules = self._of_query
            timed = np.flatnonzero(schedules != NO_CLOSURE)
            also = of_map.take(schedules[timed])
            own_closure = np.concatenate(
                [np.repeat(np.arange(len(own)), own.sizes), np.repeat(timed, also.sizes)]
            )
            closure = np.concatenate([closure, count + own_closure])
            count, spans_us = (
                count + len(own),
                np.concatenate([spans_us, own.values, also.values * 1_000_000]),
            )
        steps = np.minimum(grid.steps_from(spans_us), _ENDLESS)
        kept = steps[:, 0] < steps[:, 1]
        return _merged(steps[kept], closure[kept], count)


def _merged(spans: Longs, closure: Longs, count: int) -> Ragged:
    """By closure, with the spans that touch or overlap made one."""
    # Each closure gets its own stretch of one line, so that all are merged together.
    placed = np.sort(spans + (_ENDLESS + 1) * closure[:, None], axis=0)
    is_kept = np.ones(placed.shape, np.bool_)
    is_kept[1:, 0] = is_kept[:-1, 1] = placed[1:, 0] > placed[:-1, 1]
    owners, steps = np.divmod(placed[is_kept].reshape(-1, 2), _ENDLESS + 1)
    return Ragged(offsets(np.bincount(owners[:, 0], minlength=count)), steps)
