"""What a network knew before a fit, and how firmly."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.arrays import Flags, Longs
from planner.fitting.dates import as_date, as_day
from planner.fitting.fading import HALF_LIFE_DAYS, RECENT_SHARE, weight_by_age
from planner.fitting.learning.likeness import Likeness
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.regression import Prior
from planner.fitting.learning.stretches import Stretches
from planner.network.core import Network
from planner.network.definition import FitHistory
from planner.network.learned import Spread
from planner.units import DAY_S

_LEAST_LEG_S = 10.0  # a factor could not make anything of nothing


def with_spread(network: Network, spread: Spread) -> Network:
    learned = network.settings.learned and network.settings.learned.model_copy(update={"spread": spread})
    return network.with_settings(learned=learned)


def prior_of(network: Network, is_free: Flags, alike: Likeness, leg_s: float) -> Prior:
    """Its means are without the level that a calibration gave them, since a new one will follow."""
    means = WeeklyMeans.of(with_spread(network, Spread()))
    return Prior(means, is_free, alike.turn_kind, network.turn_delays.seconds, max(leg_s, _LEAST_LEG_S))


@dataclass(frozen=True)
class Earlier:
    """The earlier fits' evidence beside the new."""

    history: FitHistory | None
    kept: float  # the share of it that still counts
    new: FitHistory
    today: int

    @classmethod
    def of(cls, network: Network, day: Longs, driven_s: float) -> Self:
        """`day` is that of each new observation, or of a fair sample of them.

        Evidence fades with age. Of days that are sent again, as much is dropped as is sent.
        """
        history, kept = network.settings.fitted, 0.0
        today = int(np.quantile(day, RECENT_SHARE, method="lower"))
        new = FitHistory(
            first_day=as_date(day.min()),
            last_day=as_date(day.max()),
            assumed_correlation=network.assumed_correlation,
            driven_s=float(round(driven_s)),
        )
        if history:
            old_s = history.driven_s or float(network.edges.sample_size @ WeeklyMeans.of(network).typical_s)
            history = history.model_copy(update={"driven_s": old_s})
            first_day, last_day = as_day(history.first_day), as_day(history.last_day)
            again, kept = day[(day >= first_day) & (day <= last_day)], 1.0
            if len(again):
                of_days = (np.ptp(again) + 1) / (last_day - first_day + 1)
                kept -= min(of_days, new.driven_s * len(again) / len(day) / max(old_s, 1))
            kept *= 0.5 ** (max(today - last_day, 0) / HALF_LIFE_DAYS)
        return cls(history, float(kept), new, today)

    @property
    def driven_s(self) -> float:
        return self.kept * self.history.driven_s if self.history else 0.0

    @property
    def trips(self) -> int:
        return round(self.kept * self.history.trips) if self.history else 0

    @property
    def has_correlation(self) -> bool:
        return bool(self.kept and self.history and self.history.has_correlation)

    @property
    def new_share(self) -> float:
        return 1 - self.driven_s / max(self.driven_s + self.new.driven_s, 1)

    def continued(self, trips: int = 0, has_correlation: bool = True) -> FitHistory:
        both = [self.new, self.history or self.new]
        changes = {
            "first_day": min(history.first_day for history in both),
            "last_day": max(history.last_day for history in both),
            "driven_s": float(round(self.driven_s + self.new.driven_s)),
            "trips": self.trips + trips,
            "has_correlation": self.has_correlation or has_correlation,
        }
        return self.new.model_copy(update=changes)


def faded(stretches: Stretches, today: int) -> Stretches:
    return replace(stretches, weight=stretches.weight * weight_by_age(today - stretches.clock_s // DAY_S))
