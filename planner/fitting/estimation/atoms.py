"""Many discrete distributions at once, each with few atoms, since every atom costs time in a search."""

from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Floats, Longs, Ragged, offsets

# Groups narrow towards the slow tail, and the usual confidences lie in the middle of theirs.
LEVELS = np.array([
    0, 0.03, 0.09, 0.17, 0.26, 0.36, 0.46, 0.54, 0.63, 0.71, 0.775, 0.825, 0.88, 0.92,
    0.94, 0.96, 0.975, 0.986, 0.994, 0.998, 1,
])  # fmt: skip
_WIDEST_GROUP = np.log(2.0)
_LEAST_VALUE = 1e-3
_SORT_STEPS = 1 << 24  # for each unit of the logarithm


class Atoms(NamedTuple):
    """Distribution `d` has the atoms from `first[d]` to `first[d + 1]`, ascending. Its masses sum to 1."""

    first: Longs
    values: Floats
    masses: Floats

    @classmethod
    def grouped(cls, owner: Longs, values: Floats, weights: Floats) -> Self:
        """Group weighted, positive values by level, keeping their mean. Owners count from 0 without a gap."""
        logs = np.log(values)
        order = np.argsort((owner.astype(np.int64) << 32) + (logs * _SORT_STEPS).astype(np.int64))
        masses = (weights / np.bincount(owner, weights)[owner])[order]
        owner, values, logs = owner[order], values[order], logs[order]
        level = np.searchsorted(LEVELS[1:-1], np.cumsum(masses) - masses / 2 - owner)
        is_first = np.r_[True, (level[1:] != level[:-1]) | (owner[1:] != owner[:-1])]
        # A jam and a clear run must not be averaged into a time that never occurs.
        band = (logs - logs[is_first][np.cumsum(is_first) - 1]) // _WIDEST_GROUP
        starts = np.flatnonzero(is_first | np.r_[True, band[1:] != band[:-1]])
        group_masses = np.add.reduceat(masses, starts)
        means = np.add.reduceat(masses * values, starts) / group_masses
        return cls(offsets(np.bincount(owner[starts])), means, group_masses)

    @classmethod
    def of_levels(cls, by_level: Floats) -> Self:
        rows, levels = by_level.shape
        values = np.maximum(by_level.ravel(), _LEAST_VALUE)
        return cls(np.arange(rows + 1) * levels, values, np.tile(np.diff(LEVELS), rows))

    @property
    def owner(self) -> Longs:
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    def take(self, rows: Longs) -> Self:
        places = Ragged(self.first, np.arange(len(self.values))).take(rows)
        return type(self)(places.first, self.values[places.values], self.masses[places.values])

    def scaled(self, factors: Floats) -> Self:
        return self._replace(values=self.values * factors[self.owner])

    def stretched(self, factors: Floats | float) -> Self:
        """Multiply each one's deviation, and keep its mean. A power does that and leaves times positive."""
        owner = self.owner

        def mean(values: Floats) -> Floats:
            return np.asarray(np.bincount(owner, self.masses * values), np.float64)

        means = mean(self.values)
        ratios = self.values / means[owner]
        logs = np.log(ratios)
        # How fast the deviation grows with the power, which is faster for a skewed distribution.
        growth = mean((ratios - 1) * ratios * (logs - mean(ratios * logs)[owner])) / (
            mean((ratios - 1) ** 2) + 1e-12
        )
        raised = ratios ** (1 + (factors - 1) / np.maximum(growth, 1))[owner]
        return self._replace(values=raised).scaled(means / mean(raised))

    def widened(self, deviation: float) -> Self:
        """Stretch each, as far as an independent factor of this logarithmic deviation would."""
        owner, logs = self.owner, np.log(self.values)
        apart = logs - np.bincount(owner, self.masses * logs)[owner]
        variance = np.bincount(owner, self.masses * apart**2)
        stretch = np.sqrt(1 + deviation**2 / np.maximum(variance, 1e-6)) - 1
        change = np.clip(stretch[owner] * apart, -3 * deviation, 3 * deviation)
        return self._replace(values=self.values * np.exp(change))

    def by_level(self) -> Floats:
        """A row for each distribution, of its means between consecutive `LEVELS`."""
        reached, moment = (np.r_[0.0, np.cumsum(v)] for v in (self.masses, self.masses * self.values))
        levels = reached[self.first[:-1], None] + LEVELS
        return np.diff(np.interp(levels, reached, moment)) / np.diff(LEVELS)
