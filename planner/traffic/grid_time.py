"""A travel time on the grid, and its figures."""

from dataclasses import dataclass
from functools import cached_property
from sys import float_info

import numpy as np

from planner.arrays import Floats

QUANTILE_SLACK = 1e-9


@dataclass(frozen=True)
class GridTime:
    """`masses[k]` is the chance of taking `k` steps. All figures are in steps."""

    masses: Floats

    @cached_property
    def cdf(self) -> Floats:
        cdf = np.minimum(self.masses.cumsum(), 1.0)
        cdf[-1] = 1.0
        return cdf

    @cached_property
    def mean(self) -> float:
        return float((self.masses * np.arange(len(self.masses))).sum())

    @property
    def deviation(self) -> float:
        return float((self.masses * (np.arange(len(self.masses)) - self.mean) ** 2).sum() ** 0.5)

    def chance_within(self, steps: int) -> float:
        return float(self.cdf[min(steps, len(self.cdf) - 1)]) if steps >= 0 else 0.0

    def quantile(self, confidence: float) -> int:
        """The least possible time whose CDF reaches `confidence`."""
        return int(self.cdf.searchsorted(max(confidence - QUANTILE_SLACK, float_info.min)))

    def tail_mean(self, confidence: float) -> float:
        """The mean of the slowest 1 − `confidence` share of trips."""
        start = self.quantile(confidence)
        excess = (self.masses[start:] * np.arange(len(self.masses) - start)).sum()
        return start + float(excess) / (1 - confidence) if confidence < 1 else start

    def padded_cdf(self, size: int) -> Floats:
        return np.concatenate([self.cdf[:size], np.ones(max(size - len(self.cdf), 0))])

    def horizon(self, excess: float) -> int:
        """The least h for which the mean time past h, E(T − h)⁺, is at most `excess`."""
        beyond = self.masses[:0:-1].cumsum()
        return len(beyond) - int(beyond.cumsum().searchsorted(excess, side="right"))
