"""Least Chernoff weights for any span of time. The latest spans are kept, for all threads."""

from collections import OrderedDict
from datetime import datetime, timedelta
from itertools import pairwise
from threading import Lock
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from planner.arrays import Longs, Records, Singles
from planner.kernels.time.tables import Clock
from planner.kernels.time.weights import THETA_COUNT, least_weights
from planner.traffic.clock import EPOCH, clock_from
from planner.traffic.model import TravelModel
from planner.traffic.span_bounds import SpanBounds
from planner.traffic.workspace import Workspace

# Spans are widened to multiples of the first, if all periods start on one, or else of the second.
_COARSE_S, _FINE_S = 900, 300
SLOT_S = 900
_MOST_JOINED = 16  # a span of up to so many slots is made from theirs, which other spans share
_FEW_PROFILES = 10_000  # with no more, such a span still has a table of its own
_CACHE_BYTES, _LEAST_TABLES, _LEAST_SPANS, _MOST_SPANS = 64 << 20, _MOST_JOINED, 48, 256


class BySlot(NamedTuple):
    """One regime's weights at one θ, in each slot of a span."""

    extras: Singles  # by profile and slot, over the least for the whole span
    ratios: Singles  # by regime: in no slot is a weight below this multiple of the one here


class LowerBounds:
    def __init__(self, model: TravelModel, known: Singles | None = None) -> None:
        """`known` is as for `weigh_span`. A live model shares that of its weekly one."""
        self.model, self._lock, shape = model, Lock(), (int(model.first_variant[-1]), THETA_COUNT)
        self.known = np.zeros(shape, np.float32) if known is None else known
        self._rounding_s = _FINE_S if (model.schedules.period_start_s % _COARSE_S).any() else _COARSE_S
        self._latest: OrderedDict[tuple[int, ...], SpanBounds] = OrderedDict()
        self._alive = WeakValueDictionary[tuple[int, ...], SpanBounds]()  # those, and their parts

    def covering(self, workspace: Workspace, start: datetime, lengths_s: list[int]) -> SpanBounds:
        """`lengths_s` has a length for each regime, or one for all."""
        second, rounding_s = int(start.timestamp() // 1), self._rounding_s
        start_s = second - second % rounding_s
        lengths_s = [((second - start_s + length_s) // rounding_s + 1) * rounding_s for length_s in lengths_s]
        if min(lengths_s) == max(lengths_s):
            lengths_s = [max(lengths_s)]
        return self._span(workspace, start_s, *lengths_s)

    def by_slot(self, workspace: Workspace, span: SpanBounds, regime: int, theta_index: int) -> BySlot:
        """Slots are `SLOT_S` long, and the first is the one on the clock in which the span starts."""

        def make() -> BySlot:
            first_s, end_s = span.start_s - span.start_s % SLOT_S, span.start_s + int(span.lengths_s.max())
            least, extras, ratios = span.column(regime, theta_index), [], []
            for start_s in range(first_s, end_s, SLOT_S):
                slot = self._span(workspace, start_s, SLOT_S)
                extras.append(np.maximum(slot.column(regime, theta_index) - least, 0))
                ratios.append(slot.ratios[regime, :, theta_index])
            return BySlot(np.stack(extras, axis=1), np.min(ratios, axis=0))

        return span.kept(("slots", regime, theta_index), make)

    def weigh(
        self, workspace: Workspace, clock: Clock, lengths_s: Longs, traversals: Records
    ) -> tuple[Singles, bool]:
        """Least weights by traversal, regime and θ, and whether they hold steady through the spans."""
        weights = np.empty((len(traversals), len(lengths_s), THETA_COUNT), np.float32)
        traffic = self.model.traffic(workspace.pmfs, clock)
        return weights, least_weights(traffic, traversals, lengths_s, self.known, weights)

    def _span(self, workspace: Workspace, start_s: int, *lengths_s: int) -> SpanBounds:
        # Weighing can take long, so it holds no lock. Two threads that both do it get the same.
        key = (start_s, *lengths_s)
        bounds = self._alive.get(key) or self._bound_span(workspace, start_s, lengths_s)
        with self._lock:
            is_new = key not in self._latest
            self._latest[key] = self._alive[key] = bounds
            self._latest.move_to_end(key)
            while is_new and self._is_full(bounds.tables[0].nbytes):
                self._latest.popitem(last=False)
        return bounds

    def _is_full(self, table_bytes: int) -> bool:
        fitting = _CACHE_BYTES // table_bytes
        tables = {id(table) for span in self._latest.values() for table in span.tables}
        most_spans = min(max(fitting, _LEAST_SPANS), _MOST_SPANS)
        return len(self._latest) > most_spans or len(tables) > max(fitting, _LEAST_TABLES)

    def _bound_span(self, workspace: Workspace, start_s: int, lengths_s: tuple[int, ...]) -> SpanBounds:
        model, end_s = self.model, start_s + max(lengths_s)
        by_regime = np.full(len(model.regime_names), lengths_s, np.int64)
        ends_s = {start_s + length_s for length_s in lengths_s}
        slot_starts = range(start_s + SLOT_S - start_s % SLOT_S, end_s, SLOT_S)[:_MOST_JOINED]
        borders = sorted({start_s, *slot_starts, *ends_s})
        if 1 < len(borders) - 1 <= _MOST_JOINED:
            parts = [self._span(workspace, since, until - since) for since, until in pairwise(borders)]
            joined = SpanBounds.joined(parts, by_regime)
            return joined.merged() if model.profile_count <= _FEW_PROFILES else joined
        clock = clock_from(EPOCH + timedelta(seconds=start_s), model.zone, model.holidays)
        return SpanBounds.of(
            start_s, clock, by_regime, *self.weigh(workspace, clock, by_regime, model.whole_edges)
        )
