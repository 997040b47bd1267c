"""Every profile's least Chernoff weights over a span of time. The latest spans are kept, for all threads."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import accumulate
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np

from planner.arrays import Floats, Longs, Records, Singles
from planner.kernels.time.tables import Clock
from planner.kernels.time.weights import MEAN_WEIGHT, THETA_COUNT, least_weights, lower_ratios
from planner.traffic.clock import EPOCH, clock_from
from planner.traffic.grid_time import QUANTILE_SLACK
from planner.traffic.model import TravelModel
from planner.traffic.workspace import Workspace

_CACHE_BYTES, _LEAST_CACHED, _MOST_CACHED = 64 << 20, 16, 256
# Spans are widened to multiples of the first, if all periods start on one, or else of the second.
_COARSE_S, _FINE_S = 900, 300
SLOT_S = 900
_MOST_COLUMNS = 16
_MOST_JOINED = 16  # a span of up to so many slots is made from theirs, which other spans share
_FEW_PROFILES = 10_000  # with more, a span whose regimes differ in length is made from whole ones too
Kept = TypeVar("Kept")


@dataclass(frozen=True)
class SpanBounds:
    start_s: int  # since 1970
    clock: Clock  # from the span's start
    lengths_s: Longs  # by regime
    weights: Singles  # by profile, regime and θ
    ratios: Singles  # by regime b, regime r and θ: no weight in r is below this multiple of that in b
    regimes_by_speed: Longs
    is_steady: bool  # no edge's times change within the span
    # Cut from `weights` at first use, so that a query's work does not grow with the number of profiles.
    _columns: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def means(self, probabilities: Floats, confidence: float | None = None) -> Singles:
        """By profile: over all regimes, or in the one where a long trip's quantile at a confidence falls."""
        if not confidence:
            shares = probabilities.astype(np.float32)
            return self.kept(("mean", shares.tobytes()), lambda: self.weights[:, :, MEAN_WEIGHT] @ shares)
        reached = accumulate(probabilities[self.regimes_by_speed].tolist()[:-1])
        position = bisect_left(list(reached), confidence - QUANTILE_SLACK)
        return self.column(int(self.regimes_by_speed[position]), MEAN_WEIGHT)

    def column(self, regime: int, theta_index: int) -> Singles:
        """By profile. It is shared, and must not be written to."""
        return self.kept((regime, theta_index), lambda: self.weights[:, regime, theta_index].copy())

    def kept(self, key: tuple[Any, ...], make: Callable[[], Kept]) -> Kept:
        if (kept := self._columns.get(key)) is None:
            if len(self._columns) >= _MOST_COLUMNS:
                self._columns.clear()
            kept = self._columns[key] = make()
        return kept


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
        self._cache: OrderedDict[tuple[int, ...], SpanBounds] = OrderedDict()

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
                slot = self.covering(workspace, EPOCH + timedelta(seconds=start_s), [SLOT_S - 1])
                extras.append(np.maximum(slot.weights[:, regime, theta_index] - least, 0))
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
        bounds = self._cache.get(key) or self._bound_span(workspace, start_s, lengths_s)
        most = min(max(_LEAST_CACHED, _CACHE_BYTES // bounds.weights.nbytes), _MOST_CACHED)
        with self._lock:
            self._cache[key] = bounds
            self._cache.move_to_end(key)
            while len(self._cache) > most:
                self._cache.popitem(last=False)
        return bounds

    def _bound_span(self, workspace: Workspace, start_s: int, lengths_s: tuple[int, ...]) -> SpanBounds:
        model, regimes = self.model, len(self.model.regime_names)
        if len(lengths_s) == 1 and SLOT_S < lengths_s[0] <= _MOST_JOINED * SLOT_S:
            last_s = (start_s + lengths_s[0] - 1) // SLOT_S * SLOT_S
            return _joined(
                self._span(workspace, start_s, last_s - start_s),
                self._span(workspace, last_s, start_s + lengths_s[0] - last_s),
            )
        if len(lengths_s) > 1 and model.profile_count > _FEW_PROFILES:
            return _by_regime([self._span(workspace, start_s, length_s) for length_s in lengths_s])
        clock = clock_from(EPOCH + timedelta(seconds=start_s), model.zone, model.holidays)
        spans_s = np.full(regimes, lengths_s, np.int64)
        weights, is_steady = self.weigh(workspace, clock, spans_s, model.whole_edges)
        ratios = np.full((regimes, regimes, THETA_COUNT), 1e6, np.float32)
        ratios[np.diag_indices(regimes)] = 1.0
        lower_ratios(weights, ratios)
        by_speed = np.argsort(weights[:, :, MEAN_WEIGHT].sum(axis=0), kind="stable")
        return SpanBounds(start_s, clock, spans_s, weights, ratios, by_speed, is_steady)


def _joined(first: SpanBounds, then: SpanBounds) -> SpanBounds:
    return SpanBounds(
        first.start_s,
        first.clock,
        first.lengths_s + then.lengths_s,
        np.minimum(first.weights, then.weights),
        np.minimum(first.ratios, then.ratios),
        first.regimes_by_speed,
        first.is_steady and then.is_steady and np.array_equal(first.weights, then.weights),
    )


def _by_regime(spans: list[SpanBounds]) -> SpanBounds:
    """Each regime from its own span. A base says nothing of a regime that lasts longer than itself."""
    lengths_s = np.array([span.lengths_s[0] for span in spans])
    ratios = np.array([span.ratios[base] for base, span in enumerate(spans)])
    ratios[lengths_s[:, None] < lengths_s] = 0.0
    weights = np.stack([span.weights[:, regime] for regime, span in enumerate(spans)], axis=1)
    longest = spans[int(lengths_s.argmax())]
    return replace(longest, lengths_s=lengths_s, weights=weights, ratios=ratios, _columns={})
