"""What a network knew before a fit, and how firmly."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.arrays import Flags, Longs, group_by, offsets
from planner.fitting.dates import as_date, as_day
from planner.fitting.learning.likeness import Likeness
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.regression import Prior
from planner.fitting.learning.stretches import USUAL_STRETCH_S, Paths, Stretches, precision
from planner.network.core import Network
from planner.network.definition import FitHistory
from planner.network.learned import Spread
from planner.units import DAY_S, WEEK_S

HALF_LIFE_DAYS, _LEAST_WEIGHT = 120, 1 / 32
_RECENT = 0.995  # a few rows with a mistyped year must not make all others old
_MOST_STAND_INS, _LEAST_STAND_INS = 300_000, 3000
_MOST_STEPS = 12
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
        today = int(np.quantile(day, _RECENT, method="lower"))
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


def slowdown_between(before: Network, after: Network, stand_ins: list[Stretches]) -> float:
    """How many times as long the earlier evidence takes in one fit as in another, before calibration."""
    if not stand_ins:
        return 1.0
    old, new = (WeeklyMeans.of(with_spread(network, Spread())) for network in (before, after))
    return float(new.along(stand_ins[0]).sum() / old.along(stand_ins[0]).sum())


def faded(stretches: Stretches, today: int) -> Stretches:
    age_days = np.maximum(today - stretches.clock_s // DAY_S, 0)
    return replace(
        stretches, weight=stretches.weight * np.maximum(0.5 ** (age_days / HALF_LIFE_DAYS), _LEAST_WEIGHT)
    )


def stand_ins(network: Network, earlier: Earlier) -> list[Stretches]:
    """Stretches that stand for the earlier evidence, and took just what the network expects.

    They are random walks along the roads that were observed, through the days that were, so they hold
    each effect about as firmly as the real ones did.
    """
    history, edges, random = earlier.history, network.edges, np.random.default_rng(0)
    if not (history and earlier.driven_s and network.settings.learned):
        return []
    count = int(np.clip(history.driven_s / USUAL_STRETCH_S, _LEAST_STAND_INS, _MOST_STAND_INS))
    use, typical_s = edges.sample_size + 1e-3, WeeklyMeans.of(network).typical_s
    leaving = group_by(edges.tail, len(network.nodes.ids))
    reached = np.r_[0.0, np.cumsum(use[leaving.values])]
    walk = [random.choice(len(use), count, p=use * typical_s / (use @ typical_s))]
    is_driven, walked_s = [np.ones(count, np.bool_)], typical_s[walk[0]]
    for _ in range(_MOST_STEPS):
        low, high = (reached[leaving.first[edges.head[walk[-1]] + end]] for end in (0, 1))
        # Of two draws, the second is taken if the first would turn back.
        places = np.searchsorted(reached, low + random.random((2, count)) * (high - low), "right") - 1
        one, other = leaving.values[places.clip(0, len(use) - 1)]
        edge = np.where(edges.head[one] == edges.tail[walk[-1]], other, one)
        is_onward = (
            (high > low) & (edges.head[edge] != edges.tail[walk[-1]]) & (use[edge] > use[walk[-1]] / 100)
        )
        is_driven.append(is_driven[-1] & is_onward & (walked_s < USUAL_STRETCH_S))
        walked_s = walked_s + is_driven[-1] * typical_s[edge]
        walk.append(edge)

    mask = np.column_stack(is_driven)
    matrices = Paths(network).matrices(
        offsets(mask.sum(axis=1)), np.column_stack(walk)[mask], np.ones(mask.sum())
    )
    end_s = (as_day(history.last_day) + 1) * DAY_S
    clock_s = end_s - 1 - random.integers(max(end_s - as_day(history.first_day) * DAY_S, WEEK_S), size=count)
    weight = precision(np.full(count, USUAL_STRETCH_S)) * earlier.driven_s / walked_s.sum()
    regime = np.zeros(count, np.int64)
    if network.settings.regimes and network.settings.learned.regime_levels:
        shares = np.cumsum([regime.probability for regime in network.settings.regimes])
        regime = 1 + np.searchsorted(shares[:-1], random.random(count))
    return [Stretches(np.full(count, np.nan), clock_s, weight, np.zeros(count), regime, *matrices)]
