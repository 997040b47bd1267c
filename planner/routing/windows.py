"""Every profile's least weights over a span of time, kept for the spans that a thread met last."""

from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import numpy as np

from planner.arrays import Floats, Ints, Longs, Singles
from planner.kernels.time.tables import Taps, Traffic
from planner.kernels.time.weights import LANES, MEAN_LANE, least_weights, lower_ratios
from planner.routing.model import TravelModel
from planner.traffic.clock import clock_from
from planner.traffic.grid_time import QUANTILE_SLACK

MAX_PART_EDGES = 64
_CACHE_BYTES, _MOST_CACHED = 16 << 20, 256
# Spans are widened to multiples of the first, if all periods start on one, or else of the second.
_COARSE_S, _FINE_S = 900, 300


@dataclass(frozen=True)
class Window:
    traffic: Traffic  # with the clock at the span's start
    lengths_s: Longs  # by regime
    weights: Singles  # by profile, regime and lane, and then rows for the parts of edges
    ratios: Singles
    regimes_by_speed: Longs
    is_steady: bool  # no edge's times change within the span

    def means(self, probabilities: Floats, confidence: float | None = None) -> Singles:
        """By row: over all regimes, or in the one where a long trip's quantile at a confidence falls."""
        means = self.weights[:, :, MEAN_LANE]
        if not confidence:
            return means @ probabilities.astype(np.float32)
        reached = accumulate(probabilities[self.regimes_by_speed].tolist()[:-1])
        return means[:, self.regimes_by_speed[bisect_left(list(reached), confidence - QUANTILE_SLACK)]].copy()


class Windows:
    def __init__(self, model: TravelModel, taps: Taps) -> None:
        self._model, self._taps = model, taps
        self.known = np.zeros((int(model.first_variant[-1]) + 1, LANES), np.float32)
        self._rounding_s = _FINE_S if (model.schedules.period_start_s % _COARSE_S).any() else _COARSE_S
        self._cache: OrderedDict[tuple[int, ...], Window] = OrderedDict()

    def covering(self, start: datetime, lengths_s: list[int]) -> Window:
        """`lengths_s` has a length for each regime, or one for all."""
        second, rounding_s = int(start.timestamp() // 1), self._rounding_s
        start_s = second - second % rounding_s
        key = (
            start_s,
            *(((second - start_s + length_s) // rounding_s + 1) * rounding_s for length_s in lengths_s),
        )
        if key not in self._cache:
            window = self._cache[key] = self._weigh(start_s, key[1:])
            while len(self._cache) > min(max(2, _CACHE_BYTES // window.weights.nbytes), _MOST_CACHED):
                self._cache.popitem(last=False)
        self._cache.move_to_end(key)
        return self._cache[key]

    def with_parts(self, window: Window, profiles: Ints, shares: Floats) -> Window:
        """Fill the spare rows, which stay so until this is next called for the same window."""
        count, ratios = self._model.profile_count, window.ratios.copy()
        weights = window.weights[: count + len(shares)]
        least_weights(window.traffic, profiles, shares, window.lengths_s, self.known, weights[count:])
        lower_ratios(weights[count:], ratios)
        return replace(window, weights=weights, ratios=ratios)

    def _weigh(self, start_s: int, lengths_s: tuple[int, ...]) -> Window:
        model, count, regimes = self._model, self._model.profile_count, len(self._model.regime_names)
        clock = clock_from(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=start_s), model.zone)
        traffic, spans_s = model.traffic(self._taps, clock), np.full(regimes, lengths_s, np.int64)
        weights = np.zeros((count + MAX_PART_EDGES, regimes, LANES), np.float32)
        is_steady = least_weights(
            traffic, np.arange(count, dtype=np.int32), np.ones(count), spans_s, self.known, weights
        )
        ratios = np.full((regimes, regimes, LANES), 1e6, np.float32)
        ratios[np.diag_indices(regimes)] = 1.0
        lower_ratios(weights, ratios)
        by_speed = np.argsort(weights[:, :, MEAN_LANE].sum(axis=0), kind="stable")
        return Window(traffic, spans_s, weights, ratios, by_speed, is_steady)
