"""What a network expects each edge to take, in each half-hour of the week and of a public holiday."""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from planner.arrays import Floats, Ints, Longs, Singles
from planner.fitting.dates import day_of_week
from planner.fitting.learning.stretches import Stretches
from planner.graph.topology import Topology
from planner.network.core import Network
from planner.network.holidays import HolidayCalendar
from planner.network.learned import DAY_SLOTS, SLOT_S, SLOTS, WEEK_SLOTS
from planner.traffic.model import build_model, distribution_means_s
from planner.units import WEEK_S

_LEAST_S = 0.01
_means: WeakKeyDictionary[Topology, "WeeklyMeans"] = WeakKeyDictionary()


def slot_of(clock_s: Longs, holidays: HolidayCalendar | None) -> Longs:
    day, slot = np.divmod(clock_s // SLOT_S, DAY_SLOTS)
    return day_of_week(day, holidays) * DAY_SLOTS + slot


class WeeklyMeans(NamedTuple):
    edge_profile: Ints
    seconds: Singles  # by profile and half-hour
    holidays: HolidayCalendar
    regime_factors: Floats  # on the learned means: 1 for an unknown regime, then one for each that is named

    @classmethod
    def of(cls, network: Network) -> Self:
        model = build_model(network)
        schedules, means_s = model.schedules, distribution_means_s(model.distributions).astype(np.float32)
        # With the schedules laid end to end, one search finds the periods of them all.
        apart_s = 4 * WEEK_S * np.arange(len(schedules.first_period) - 1)
        starts_s = schedules.period_start_s + np.repeat(apart_s, np.diff(schedules.first_period))
        middles_s = apart_s[:, None] + np.arange(SLOT_S // 2, WEEK_S, SLOT_S)
        slots = schedules.period_slot[np.searchsorted(starts_s, middles_s, "right") - 1]
        slots = np.hstack([slots, slots[schedules.holiday_schedule, -DAY_SLOTS:]])
        seconds = np.zeros((len(schedules.track), SLOTS), np.float32)
        for probability, track in zip(model.regime_probabilities.tolist(), schedules.track.T, strict=True):
            slot = schedules.first_slot[track, None] + slots[schedules.track_schedule[track]]
            seconds += probability * means_s[schedules.slot_distribution[slot]]
        return cls(
            model.edge_profile, np.maximum(seconds, _LEAST_S), model.holidays, _regime_factors(network)
        )

    def slot(self, clock_s: Longs) -> Longs:
        return slot_of(clock_s, self.holidays)

    def at(self, edge: Ints | Longs, slot: Ints | Longs) -> Singles:
        return self.seconds[self.edge_profile[edge], slot]

    def along(self, stretches: Stretches) -> Floats:
        """The time on each stretch's edges."""
        edges = stretches.edges
        slot = np.repeat(self.slot(stretches.clock_s), np.diff(edges.indptr))
        parts_s = edges.data * self.at(edges.indices, slot)
        return (
            np.add.reduceat(parts_s, edges.indptr[:-1], dtype=np.float64)
            * self.regime_factors[stretches.regime]
        )

    @property
    def typical_s(self) -> Floats:
        """By edge, the geometric mean over the week."""
        logarithms = np.log(self.seconds[:, :WEEK_SLOTS]).mean(axis=1, dtype=np.float64)
        return np.asarray(np.exp(logarithms)[self.edge_profile])


def means_of(topology: Topology) -> WeeklyMeans:
    """Built once, and kept for as long as the topology is."""
    if topology not in _means:
        _means[topology] = WeeklyMeans.of(topology.network)
    return _means[topology]


def _regime_factors(network: Network) -> Floats:
    learned, regimes = network.settings.learned, network.settings.regimes
    if not regimes:
        return np.ones(1)
    levels = np.array((learned and learned.regime_levels) or [1.0] * len(regimes))
    return np.r_[1.0, levels / (levels @ [regime.probability for regime in regimes])]
