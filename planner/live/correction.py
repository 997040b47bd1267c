"""Keep promises true under drift, by moving the level and the spread as recent promises fared.

This is adaptive conformal inference (Gibbs and Candès 2021). It moves the edges' distributions, and not
the confidence, so that every figure stays exact and every certificate true.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from planner.arrays import Floats
from planner.live.readings import SLOT_S
from planner.units import DAY_S

CONFIDENCES = np.array([0.5, 0.8, 0.9, 0.95])
ROUND_SLOTS, ROUND_JOURNEYS = 6, 16  # forecasts are scored every half-hour, on so many journeys
# A miss at a high confidence is rarer, and so says more. The median only keeps the level from wandering.
_WEIGHTS = np.array([0.15, 1, 1.3, 1.8]) / 4.25
_LEVEL_RATE, _SPREAD_RATE = 0.01, 0.1
_MOST_LEVEL, _MOST_SPREAD = np.log(1.15), np.log(2.0)
_COVERAGE_MEMORY_S = 3 * DAY_S


@dataclass(frozen=True)
class Correction:
    level: float = 0.0  # this and the spread are logarithms of factors
    spread: float = 0.0
    slot: int = 0  # of the last scoring, to which the counts below have faded
    journeys: float = 0.0
    met: tuple[float, ...] = (0.0,) * len(CONFIDENCES)

    def after(self, slot: int, is_met: Floats) -> Self:
        """`is_met` has a row for each journey, and a column for each of `CONFIDENCES`."""
        shortfall = _WEIGHTS * (CONFIDENCES - is_met).sum(axis=0) / ROUND_JOURNEYS
        scores = ndtri(CONFIDENCES)
        # What all the confidences lack is made up by the level, and what the high ones lack by the spread.
        level = self.level + _LEVEL_RATE * shortfall.sum()
        spread = self.spread + _SPREAD_RATE * shortfall @ scores
        fading = np.exp((self.slot - slot) * SLOT_S / _COVERAGE_MEMORY_S)
        return type(self)(
            float(np.clip(level, -_MOST_LEVEL, _MOST_LEVEL)),
            float(np.clip(spread, -_MOST_SPREAD, _MOST_SPREAD)),
            slot,
            float(fading * self.journeys + len(is_met)),
            tuple((fading * np.array(self.met) + is_met.sum(axis=0)).tolist()),
        )
