"""Put fitted periods into a network, in place of its edges' earlier travel times."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from planner.arrays import Flags, Longs
from planner.distributions import Kind
from planner.fitting.estimation.atoms import LEVELS, Atoms
from planner.fitting.estimation.periods import Periods
from planner.fitting.estimation.seasonality import SeasonalProfile
from planner.network.core import ASSUMED, UNTAGGED, Network
from planner.network.definition import Settings
from planner.network.learned import NO_PATTERN
from planner.network.stated import Shape, StatedTimes, Timing, timings_of
from planner.network.week import DAILY, HOLIDAY, SUNDAY
from planner.units import WEEK_S

_MASS_UNITS = 100_000
_FREE_FLOW_LEVEL = 0.15  # in an edge's quickest period


class FittedProfiles:
    def __init__(self, parent: Network, is_fitted: Flags, seasonal: SeasonalProfile) -> None:
        self._parent, self._seasonal = parent, seasonal
        self._profile, self._free_flow_s = parent.edges.profile.copy(), parent.edges.free_flow_s.copy()
        is_kept = ~is_fitted & (self._profile != ASSUMED)
        kept, numbers = np.unique(self._profile[is_kept], return_inverse=True)
        profiles = [timings_of(parent.profiles, profile) for profile in kept.tolist()]
        self.needs_regimes = any(timing.regime != UNTAGGED for timings in profiles for timing in timings)
        regimes = parent.settings.regimes if self.needs_regimes else None
        self._times = StatedTimes([regime.name for regime in regimes or ()])
        self._profile[is_kept] = np.array([self._times.add_copy(parent, own) for own in kept], np.int32)[
            numbers
        ]

    def add(self, periods: Periods, atoms: Atoms, distribution_of_period: Longs) -> None:
        distribution = np.array([self._times.add_shape(shape) for shape in _shapes(atoms)])[
            distribution_of_period
        ]
        kind, slot = np.divmod(periods.slot, self._seasonal.slots_per_day)
        kinds = self._seasonal.kind_of_weekday
        kinds = kinds[:HOLIDAY] if kinds[HOLIDAY] == kinds[SUNDAY] else kinds  # that goes without saying
        bits = np.bincount(kinds, 1 << np.arange(len(kinds))).astype(np.int64)
        days = bits[kind] if len(bits) > 1 else np.full(len(kind), DAILY)
        is_change = (slot == 0) | (np.diff(distribution, prepend=-1) != 0)
        columns = (slot * self._seasonal.slot_s, days, np.full(len(slot), UNTAGGED), distribution)
        timings = list(map(Timing, *(column[is_change].tolist() for column in columns)))
        edges, first = np.unique(periods.edge[is_change], return_index=True)
        quick_s = atoms.by_level()[distribution_of_period, np.searchsorted(LEVELS, _FREE_FLOW_LEVEL) - 1]
        self._free_flow_s[edges] = np.minimum.reduceat(quick_s, np.searchsorted(periods.edge, edges)).round(2)
        self._profile[edges] = [
            self._times.add_profile(tuple(timings[begin:end]))
            for begin, end in pairwise([*first.tolist(), len(timings)])
        ]

    def network(self, settings: Settings, sample_size: Longs) -> Network:
        profiles, distributions = self._times.tables()
        sizes = np.minimum(sample_size, 2**31 - 1).astype(np.int32)
        edges, is_stated = self._parent.edges, self._profile != ASSUMED
        edges = replace(
            edges,
            profile=self._profile,
            sample_size=sizes,
            typical_s=np.where(is_stated, np.nan, edges.typical_s),
            pattern=np.where(is_stated, NO_PATTERN, edges.pattern),
            free_flow_s=self._free_flow_s,
        )
        return replace(
            self._parent, settings=settings, edges=edges, profiles=profiles, distributions=distributions
        )


def _shapes(atoms: Atoms) -> list[Shape]:
    """Rounded, so that the JSON form is short and a change of unit in the input changes nothing."""
    owner = atoms.owner
    seconds = np.minimum(atoms.values, WEEK_S).round(2)
    is_last = np.r_[(np.diff(owner) > 0) | (np.diff(seconds) > 0), True]
    units = np.diff(np.rint(np.cumsum(atoms.masses)[is_last] * _MASS_UNITS), prepend=0)
    owner, seconds = owner[is_last][units > 0], seconds[is_last][units > 0]
    values, masses = seconds.tolist(), (units[units > 0] / _MASS_UNITS).tolist()
    first = np.searchsorted(owner, np.arange(len(atoms.first))).tolist()
    return [Shape(Kind.PMF, values[begin:end], masses[begin:end]) for begin, end in pairwise(first)]
