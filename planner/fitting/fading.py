"""How much less an observation counts when it is old, or one of many that were made together."""

import numpy as np

from planner.arrays import Floats, Longs

HALF_LIFE_DAYS, LEAST_WEIGHT = 120, 1 / 32
# Ages count from the day by which this share was observed, so that a mistyped year makes no others old.
RECENT_SHARE = 0.995
_SAME_DAY_CORRELATION = 0.5


def weight_by_age(age_days: Longs, half_life_days: int = HALF_LIFE_DAYS) -> Floats:
    return np.maximum(0.5 ** (np.maximum(age_days, 0) / half_life_days), LEAST_WEIGHT)


def worth_of_visit(rows: Longs) -> Floats:
    """In independent readings, of so many on one edge at about the same time of one day."""
    return rows / (1 + (rows - 1) * _SAME_DAY_CORRELATION)
