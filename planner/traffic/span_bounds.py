"""Every profile's least Chernoff weights over one span of time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any, Self, TypeVar

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Singles
from planner.kernels.time.tables import Clock
from planner.kernels.time.weights import MEAN_WEIGHT, THETA_COUNT, lower_ratios, lower_weights
from planner.traffic.grid_time import QUANTILE_SLACK

_MOST_COLUMNS = 16
Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class SpanBounds:
    """A span has one table of weights by profile, regime and θ, or else shares those of its parts.

    With live traffic every edge can have its own profile, and a table then takes tens of megabytes.
    """

    start_s: int  # since 1970
    clock: Clock  # from the span's start
    lengths_s: Longs  # by regime
    ratios: Singles  # by regime b, regime r and θ: no weight in r is below this multiple of that in b
    regimes_by_speed: Longs
    is_steady: bool  # no edge's times change within the span
    _table: Singles  # with parts, that of the first
    _parts: tuple["SpanBounds", ...] = ()
    # Cut from the tables at first use, so that a query's work does not grow with the number of profiles.
    _columns: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, start_s: int, clock: Clock, lengths_s: Longs, table: Singles, is_steady: bool) -> Self:
        regimes = len(lengths_s)
        ratios = np.full((regimes, regimes, THETA_COUNT), 1e6, np.float32)
        ratios[np.diag_indices(regimes)] = 1.0
        lower_ratios(table, ratios)
        by_speed = np.argsort(table[:, :, MEAN_WEIGHT].sum(axis=0), kind="stable")
        return cls(start_s, clock, lengths_s, ratios, by_speed, is_steady, table)

    @classmethod
    def joined(cls, parts: Sequence[Self], lengths_s: Longs) -> Self:
        """Of consecutive spans, each of which counts for the regimes that last into it."""
        first, *later = parts
        ratios = reduce(np.minimum, (part.ratios for part in parts)).copy()
        ratios[lengths_s[:, None] < lengths_s] = 0.0  # a base says nothing of a regime that outlasts it
        is_steady = all(part.is_steady for part in parts) and all(
            np.array_equal(part._table, first._table) for part in later
        )
        return replace(
            first, lengths_s=lengths_s, ratios=ratios, is_steady=is_steady, _parts=tuple(parts), _columns={}
        )

    def merged(self) -> Self:
        """The same with a table of its own, which is quicker to read."""
        table = self.at(np.arange(self.profile_count, dtype=np.int32))
        return self.of(self.start_s, self.clock, self.lengths_s, table, self.is_steady)

    @property
    def profile_count(self) -> int:
        return len(self._table)

    @property
    def tables(self) -> list[Singles]:
        return [part._table for part in self._parts or [self]]

    def at(self, profiles: Ints, regimes: Longs | None = None, out: Singles | None = None) -> Singles:
        """The weights of some profiles by θ, in some regimes or in all."""
        regimes = np.arange(len(self.lengths_s)) if regimes is None else regimes
        weights = np.empty((len(profiles), len(regimes), THETA_COUNT), np.float32) if out is None else out
        weights.fill(np.inf)
        profiles = np.ascontiguousarray(profiles)
        for part, counts in self._counted_parts():
            lower_weights(part._table, profiles, regimes, counts, weights)
        return weights

    def column(self, regime: int, theta_index: int) -> Singles:
        """By profile. It is shared, and must not be written to."""

        def cut() -> Singles:
            if not self._parts:
                return self._table[:, regime, theta_index].copy()
            parts = [part for part, counts in self._counted_parts() if counts[regime]]
            return reduce(np.minimum, (part.column(regime, theta_index) for part in parts))

        return self.kept((regime, theta_index), cut)

    def by_regime(self, theta_index: int) -> Singles:
        """A row by profile for each regime."""
        return np.stack([self.column(regime, theta_index) for regime in range(len(self.lengths_s))])

    def means(self, probabilities: Floats, confidence: float | None = None) -> Singles:
        """By profile: over all regimes, or in the one where a long trip's quantile at a confidence falls."""
        if not confidence:
            shares = probabilities.astype(np.float32)
            # Not `@`, whose threads spin while the cores are busy.
            mixed = partial(np.einsum, "r,rp->p", shares)
            return self.kept(("mean", shares.tobytes()), lambda: mixed(self.by_regime(MEAN_WEIGHT)))
        reached = accumulate(probabilities[self.regimes_by_speed].tolist()[:-1])
        position = bisect_left(list(reached), confidence - QUANTILE_SLACK)
        return self.column(int(self.regimes_by_speed[position]), MEAN_WEIGHT)

    def kept(self, key: tuple[Any, ...], make: Callable[[], Kept]) -> Kept:
        if (kept := self._columns.get(key)) is None:
            kept = make()
            if len(self._columns) >= _MOST_COLUMNS + 2 * len(self.lengths_s):
                self._columns.clear()
            self._columns[key] = kept
        return kept

    def _counted_parts(self) -> Iterator[tuple["SpanBounds", Flags]]:
        """Each with the regimes that last into it."""
        for part in self._parts or [self]:
            yield part, self.lengths_s > part.start_s - self.start_s
