"""The closures that a query names, laid over those of the map's timed rules."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import numpy as np

from planner.arrays import Ragged, offsets
from planner.kernels.closures import NO_CLOSURE
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.traffic.clock import EPOCH, TimeGrid
from planner.traffic.metric import Metric

Spans = list[tuple[datetime, datetime]]
_MICROSECOND = timedelta(microseconds=1)


class ClosurePlan:
    """A closure for each of the map's schedules, then one for each closed edge under each of its schedules.

    It holds instants and not steps, so that all the departures of one query share it.
    """

    def __init__(self, metric: Metric, by_edge: Mapping[int, Spans]) -> None:
        self._calendar, self.arc_times = metric.calendar, metric.arc_times
        self.is_empty, self._of_query = not (by_edge or metric.access.schedules), None
        if not by_edge:
            return
        graph, of_map, schedule_count = metric.graph, metric.arc_times.closure, len(metric.access.schedules)
        of_arc = of_map.copy() if len(of_map) else np.full(len(graph.edge), NO_CLOSURE, np.int32)
        arcs = graph.arcs_on.take(np.array(list(by_edge), np.int64))
        owners = np.repeat(np.arange(len(arcs)), arcs.sizes)
        pairs, number = np.unique(
            owners * (schedule_count + 1) + of_arc[arcs.values] + 1, return_inverse=True
        )
        of_arc[arcs.values] = schedule_count + number
        self.arc_times = self.arc_times._replace(closure=of_arc)
        owners, schedules = np.divmod(pairs, schedule_count + 1)
        spans_us = Ragged.of([_merged_us(spans) for spans in by_edge.values()], np.int64, width=2)
        self._of_query = spans_us.take(owners), schedules - 1

    def spans(self, grid: TimeGrid) -> Ragged:
        """By closure, in steps and in order. Those that have ended are left out."""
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
        # No trip lasts longer, and so a closure that does is as good as permanent.
        steps = np.minimum(grid.steps_from(spans_us), MAX_TRIP_STEPS + 1)
        kept = np.flatnonzero(steps[:, 0] < steps[:, 1])
        kept = kept[np.lexsort((steps[kept, 0], closure[kept]))]
        return Ragged(offsets(np.bincount(closure[kept], minlength=count)), steps[kept])


def _merged_us(spans: Spans) -> list[list[int]]:
    """Disjoint spans in microseconds since 1970."""
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        first, release = (start - EPOCH) // _MICROSECOND, (end - EPOCH) // _MICROSECOND
        if merged and first <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], release)
        else:
            merged.append([first, release])
    return merged
