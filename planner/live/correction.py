"""Keep promises true under drift, by moving the level and the spread as recent promises fared.

This is adaptive conformal inference (Gibbs and Candès 2021). It moves the edges' distributions, and not
the confidence, so that every figure stays exact and every certificate true.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from scipy.special import ndtri

from planner.arrays import Flags, Floats
from planner.live.readings import SLOT_S
from planner.network.holidays import holidays_in
from planner.traffic.model import TravelModel
from planner.units import DAY_S

CONFIDENCES = np.array([0.5, 0.8, 0.9, 0.95])
# Forecasts are scored every 25 minutes, on journeys that begin early in that round. Rounds of half an hour
# would always meet the weekly model's periods at the same points, where it errs in its own way.
ROUND_SLOTS, ROUND_JOURNEYS = 5, 16
ANY_HOUR = 48  # the row after those for the hours of a workday and of a day off
# A miss at a high confidence is rarer, and so says more. The median only keeps the level from wandering.
_WEIGHTS = np.array([0.15, 1, 1.3, 1.8]) / 4.25
# Of the level and the spread. The pinball loss is least near these rates, and flat for a factor of 2 or 3.
_RATES, _LIMITS = np.array([0.03, 0.15]), np.log([1.15, 2.0])
_COVERAGE_MEMORY_S = 3 * DAY_S


def hour_of(slot: float, model: TravelModel) -> int:
    local = datetime.fromtimestamp(slot * SLOT_S, model.zone)
    is_day_off = local.weekday() >= 5 or local.date() in holidays_in(model.holidays, local.year)
    return 24 * is_day_off + local.hour


@dataclass(frozen=True)
class Correction:
    """Peaks drift otherwise than nights, so each hour has its own share beside the common one."""

    shares: tuple[tuple[float, float], ...] = ((0.0, 0.0),) * (ANY_HOUR + 1)
    slot: int = 0  # of the last scoring, to which the counts below have faded
    journeys: float = 0.0
    met: tuple[float, ...] = (0.0,) * len(CONFIDENCES)

    def at(self, hour: int) -> Floats:
        """The logarithms of the factors on the level and on the spread."""
        own = (0.0, 0.0) if hour == ANY_HOUR else self.shares[hour]
        return np.asarray(np.add(self.shares[ANY_HOUR], own).clip(-_LIMITS, _LIMITS))

    def after(self, slot: int, model: TravelModel, is_met: Flags) -> Self:
        """`is_met` has a row for each journey, and a column for each of `CONFIDENCES`."""
        shortfall = _WEIGHTS * (CONFIDENCES - is_met).sum(axis=0) / ROUND_JOURNEYS
        # What all the confidences lack is made up by the level, and what the high ones lack by the spread.
        step = _RATES * [shortfall.sum(), shortfall @ ndtri(CONFIDENCES)]
        shares, (is_day_off, hour) = np.array(self.shares), divmod(hour_of(slot, model), 24)
        shares[24 * is_day_off + (hour + np.arange(-1, 2)) % 24] += np.outer([0.5, 1, 0.5], step)
        shares[ANY_HOUR] += step / 2
        fading = np.exp((self.slot - slot) * SLOT_S / _COVERAGE_MEMORY_S)
        return type(self)(
            tuple(map(tuple, shares.clip(-_LIMITS, _LIMITS).tolist())),
            slot,
            float(fading * self.journeys + len(is_met)),
            tuple((fading * np.array(self.met) + is_met.sum(axis=0)).tolist()),
        )
