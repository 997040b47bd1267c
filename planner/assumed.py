"""Travel times for roads that come with only a length and a speed (docs/model.md).

A road takes a floor, plus a delay, plus now and then a jam. The delay's mean, its variance within a
regime and the chance of a jam are all proportional to the road's length, and a regime multiplies
them. So a road has the same mean and spread however finely the map cuts it.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.distributions import Distributions, Kind
from planner.regimes import lognormal_factors
from planner.units import DAY_S

RoadClass = Literal["motorway", "arterial", "collector", "local"]
ROAD_CLASSES: tuple[RoadClass, ...] = get_args(RoadClass)
UNKNOWN_CLASS = -1
_LEAST_CLASS_SPEEDS_KPH = (80, 50, 35)
_PERIOD_S = 900
_LEVELS = 10
# Free-flow times are rounded to this ratio, so that a city has a thousand profiles and not 100,000.
_TIME_RATIO = 1.03
_LEAST_TIME_S = 0.05
_MAX_JAM_CHANCE = 0.5
_JAM_ROUNDING_S = 5.0  # on the usual grids a jam is then one point and not two

_Curve = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class AssumedTraffic:
    """The model's figures. A network stores its own, so changing a default alters no stored one."""

    correlation: float = 0.2
    floor: float = 0.9  # this and the next two are multiples of the free-flow time, by road class
    quiet_delay: tuple[float, ...] = (0.14, 0.2, 0.22, 0.25)
    peak_delay: tuple[float, ...] = (0.5, 0.55, 0.4, 0.2)
    signal_quiet_s: float = 6.0
    signal_peak_s: float = 6.0
    # The delay on a typical block, and its coefficient of variation. Between two such blocks the
    # correlation is the network's. docs/calibration.md tells how these figures were set.
    block_delay_s: float = 4.5
    block_variation: float = 1.35
    peak_jams_per_hour: tuple[float, ...] = (0.3, 0.2, 0.12, 0.06)  # of free-flow driving
    quiet_jam_share: float = 0.2
    jam_seconds: tuple[float, ...] = (120, 300, 720)
    jam_shares: tuple[float, ...] = (0.6, 0.3, 0.1)
    # Hours of the day, and the share of the full peak that is in force then.
    weekday: _Curve = (
        (5.5, 0), (6.5, 0.25), (7.75, 1), (8.75, 1), (10, 0.4), (15, 0.45),
        (17, 1), (18.5, 1), (20, 0.3), (22.5, 0),
    )  # fmt: skip
    weekend: _Curve = ((7.5, 0), (11, 0.4), (18, 0.4), (23, 0))

    def peak_shares(self, slot_s: int) -> Floats:
        """The share of the full peak, by day from Monday and slot of the day."""
        hours = (np.arange(0, DAY_S, slot_s) + slot_s / 2) / 3600
        return np.array(
            [np.interp(hours, *np.transpose(day)) for day in [self.weekday] * 5 + [self.weekend] * 2]
        )

    def week(self) -> list[tuple[int, int]]:
        """Each start in the week, in seconds from Monday, with its level of congestion."""
        levels = np.rint(self.peak_shares(_PERIOD_S).ravel() * _LEVELS).astype(int)
        starts = np.flatnonzero(np.diff(levels, prepend=-1))
        return [(int(start) * _PERIOD_S, int(levels[start])) for start in starts]

    def regime_factors(self, probabilities: Floats, correlation: float, level_variation: float) -> Floats:
        """For each derived regime, what it multiplies the floor by, and what the delays and jams."""
        level = lognormal_factors(probabilities, level_variation)
        delay = level * lognormal_factors(probabilities, self.block_variation * np.sqrt(correlation))
        return np.column_stack([level, delay / (probabilities @ delay) if level_variation else delay])

    def quiet_distribution(self, length_m: float, speed_kph: float, signals: int) -> dict[str, Any]:
        """One road out of the peak, in the JSON form, for a network whose correlation binds stated edges."""
        free_s = 3.6 * length_m / speed_kph
        quiet_delay = self.quiet_delay[np.digitize(speed_kph, _LEAST_CLASS_SPEEDS_KPH)]
        floor_s, delay_s = self.floor * free_s, free_s * quiet_delay + signals * self.signal_quiet_s
        blocks = self.correlation * delay_s + (1 - self.correlation) * self.block_delay_s
        sd_s = self.block_variation * (delay_s * blocks) ** 0.5
        return {"kind": "gamma", "min_s": floor_s, "mean_s": floor_s + delay_s, "sd_s": sd_s}

    def distributions(self, roads: Floats, factors: Floats, correlation: float) -> Distributions:
        """One for each of the `distinct_roads`, each row of factors and each level, in that order."""
        free_s, road_class, signals = (column[:, None, None] for column in roads.T)
        road_class, level, factor = road_class.astype(int), factors[:, :1], factors[:, 1:]
        peak = np.arange(_LEVELS + 1) / _LEVELS

        delay = np.take(self.quiet_delay, road_class) + np.take(self.peak_delay, road_class) * peak
        delay_s = factor * (free_s * delay + signals * (self.signal_quiet_s + self.signal_peak_s * peak))
        floor_s = np.broadcast_to(self.floor * level * free_s, delay_s.shape)
        variance = (1 - correlation) * self.block_variation**2 * self.block_delay_s * delay_s
        moments = np.stack([floor_s, floor_s + delay_s, np.sqrt(variance)], axis=-1).reshape(-1, 3)

        jam_rate = np.take(self.peak_jams_per_hour, road_class) / 3600
        jam_chance = factor * free_s * jam_rate * (self.quiet_jam_share * (1 - peak) + peak)
        count = len(moments)
        return Distributions(
            kind=np.full(count, Kind.ASSUMED, np.int32),
            first_point=np.arange(count + 1) * len(self.jam_seconds),
            seconds=_JAM_ROUNDING_S * np.rint((moments[:, 1:2] + self.jam_seconds).ravel() / _JAM_ROUNDING_S),
            probabilities=np.outer(np.minimum(jam_chance, _MAX_JAM_CHANCE), self.jam_shares).ravel(),
            moments=moments,
        )


def road_classes(road_class: Ints, speed_kph: Floats) -> Ints:
    """Where the class is unknown, the speed tells it."""
    return np.where(road_class == UNKNOWN_CLASS, np.digitize(speed_kph, _LEAST_CLASS_SPEEDS_KPH), road_class)


def distinct_roads(
    length_m: Floats, speed_kph: Floats, road_class: Ints, signals: Ints
) -> tuple[Floats, Longs]:
    """Rows of free-flow time, class and signals, and each road's row."""
    road_class = road_classes(road_class, speed_kph)
    multiple = np.maximum(3.6 * length_m / speed_kph / _LEAST_TIME_S, 1)
    rung = np.rint(np.log(multiple) / np.log(_TIME_RATIO)).astype(np.int64)
    key = (signals.astype(np.int64) * len(ROAD_CLASSES) + road_class) << 16 | rung
    _, example, row = np.unique(key, return_index=True, return_inverse=True)
    free_s = np.where(rung[example] > 0, _LEAST_TIME_S * _TIME_RATIO ** rung[example], 0.0)
    return np.column_stack([free_s, road_class[example], signals[example]]), row
