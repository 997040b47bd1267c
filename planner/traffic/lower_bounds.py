"""Every profile's least Chernoff weights over a span of time. The latest spans are kept, for all threads."""

from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from threading import Lock

import numpy as np

from planner.arrays import Floats, Longs, Records, Singles
from planner.kernels.time.tables import Clock
from planner.kernels.time.weights import MEAN_WEIGHT, THETA_COUNT, least_weights, lower_ratios
from planner.traffic.clock import EPOCH, clock_from
from planner.traffic.grid_time import QUANTILE_SLACK
from planner.traffic.model import TravelModel
from planner.traffic.workspace import Workspace

_CACHE_BYTES, _LEAST_CACHED, _MOST_CACHED = 32 << 20, 8, 256
# Spans are widened to multiples of the first, if all periods start on one, or else of the second.
_COARSE_S, _FINE_S = 900, 300


@dataclass(frozen=True)
class SpanBounds:
    clock: Clock  # from the span's start
    lengths_s: Longs  # by regime
    weights: Singles  # by profile, regime and θ
    ratios: Singles  # by regime b, regime r and θ: no weight in r is below this multiple of that in b
    regimes_by_speed: Longs
    is_steady: bool  # no edge's times change within the span

    def means(self, probabilities: Floats, confidence: float | None = None) -> Singles:
        """By profile: over all regimes, or in the one where a long trip's quantile at a confidence falls."""
        means = self.weights[:, :, MEAN_WEIGHT]
        if not confidence:
            return means @ probabilities.astype(np.float32)
        reached = accumulate(probabilities[self.regimes_by_speed].tolist()[:-1])
        return means[:, self.regimes_by_speed[bisect_left(list(reached), confidence - QUANTILE_SLACK)]].copy()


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
        key = (
            start_s,
            *(((second - start_s + length_s) // rounding_s + 1) * rounding_s for length_s in lengths_s),
        )
        # Weighing can take long, so it holds no lock. Two threads that both do it get the same.
        bounds = self._cache.get(key) or self._bound_span(workspace, start_s, key[1:])
        most = min(max(_LEAST_CACHED, _CACHE_BYTES // bounds.weights.nbytes), _MOST_CACHED)
        with self._lock:
            self._cache[key] = bounds
            self._cache.move_to_end(key)
            while len(self._cache) > most:
                self._cache.popitem(last=False)
        return bounds

    def weigh(
        self, workspace: Workspace, clock: Clock, lengths_s: Longs, traversals: Records
    ) -> tuple[Singles, bool]:
        """Least weights by traversal, regime and θ, and whether they hold steady through the spans."""
        weights = np.empty((len(traversals), len(lengths_s), THETA_COUNT), np.float32)
        traffic = self.model.traffic(workspace.pmfs, clock)
        return weights, least_weights(traffic, traversals, lengths_s, self.known, weights)

    def _bound_span(self, workspace: Workspace, start_s: int, lengths_s: tuple[int, ...]) -> SpanBounds:
        model, regimes = self.model, len(self.model.regime_names)
        clock = clock_from(EPOCH + timedelta(seconds=start_s), model.zone, model.holidays)
        spans_s = np.full(regimes, lengths_s, np.int64)
        weights, is_steady = self.weigh(workspace, clock, spans_s, model.whole_edges)
        ratios = np.full((regimes, regimes, THETA_COUNT), 1e6, np.float32)
        ratios[np.diag_indices(regimes)] = 1.0
        lower_ratios(weights, ratios)
        by_speed = np.argsort(weights[:, :, MEAN_WEIGHT].sum(axis=0), kind="stable")
        return SpanBounds(clock, spans_s, weights, ratios, by_speed, is_steady)
