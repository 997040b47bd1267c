"""Travel times that a fit learned for all roads together (docs/model.md).

An edge has a typical time and one of a few weekly patterns, which together give its mean. As in the assumed
model, that is a floor plus a gamma delay which the regime multiplies, and the delay's variance is
proportional to its mean. So a route has the same spread however finely the map cuts it.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, field_validator
from scipy.special import ndtri

from planner.arrays import Floats, Ints, Longs, Singles
from planner.distributions import MAX_REGIMES, Distributions, Kind
from planner.fields import Document, Number
from planner.units import DAY_S, WEEK_S

SLOT_S = 1800
DAY_SLOTS, WEEK_SLOTS = DAY_S // SLOT_S, WEEK_S // SLOT_S
SLOTS = WEEK_SLOTS + DAY_SLOTS  # the week, then a public holiday
NO_PATTERN = -1
MAX_TYPICAL_S = 86_400
# Means lie on a ladder, so that edges share distributions. A pattern's rounding is common to many edges and
# must be fine. That of typical times cancels along a route, so they take only every other rung.
RUNG = float(np.log(1.02))
MAX_RUNGS = 150
DELAY_SHARE = 0.7
_LEAST_S = 0.1

_Rungs = Annotated[int, Field(strict=True, ge=-MAX_RUNGS, le=MAX_RUNGS)]
_Pattern = Annotated[list[_Rungs], Field(min_length=WEEK_SLOTS, max_length=SLOTS)]


def floors_and_delays_s(mean_s: Floats | Singles, factors: Floats) -> tuple[Floats, Floats]:
    """The two parts of a mean, in the regimes that have these rows of `LearnedTraffic.factors`."""
    return (1 - DELAY_SHARE) * mean_s * factors[:, 0], DELAY_SHARE * mean_s * factors[:, 1]


class Spread(Document):
    """How times stray from their means."""

    level: Number = Field(1.0, ge=0.1, le=10, description="A factor on every learned mean.")
    wait_s: Number = Field(12.0, ge=0.01, le=100, description="A delay's variance over its mean.")
    variation: Number = Field(0.25, ge=0, le=1.5, description="The deviation of a regime's log factor.")
    skew: Number = Field(0.0, ge=-0.3, le=0.7, description="How much further the slow regimes lie.")

    def delay_factors(self, probabilities: Floats) -> Floats:
        """What each derived regime multiplies delays by. Their mean is 1."""
        score = ndtri(np.cumsum(probabilities) - probabilities / 2)
        factors = np.exp(self.variation * (score + self.skew * score**2 / 2))
        return np.asarray(factors / (factors @ probabilities))


class LearnedTraffic(Document):
    """Written by a fit, for the edges that have `typical_s` and `pattern`."""

    patterns: Annotated[list[_Pattern], Field(min_length=1, max_length=64)] = Field(
        description="For each half-hour from Monday 00:00, the power of 1.02 that multiplies typical_s. "
        "Those of a holiday may follow the week's."
    )
    spread: Spread = Spread()
    regime_levels: (
        Annotated[list[Annotated[Number, Field(ge=0.1, le=10)]], Field(max_length=MAX_REGIMES)] | None
    ) = Field(None, description="The factor on every learned mean in each named regime.")

    @field_validator("patterns")
    @classmethod
    def _check_days(cls, patterns: list[list[int]]) -> list[list[int]]:
        if any(len(pattern) % DAY_SLOTS for pattern in patterns):
            raise ValueError(f"each must have {WEEK_SLOTS} half-hours, or {SLOTS} with a holiday's")
        return patterns

    def factors(self, probabilities: Floats, is_named: bool) -> Floats:
        """On the floor and on the delay: a row for each regime, or one for all."""
        if is_named:
            return np.outer(self.regime_levels or [1.0], np.ones(2))
        return np.column_stack([np.ones(len(probabilities)), self.spread.delay_factors(probabilities)])

    def distinct_roads(self, typical_s: Floats, pattern: Ints) -> tuple[Longs, Longs, Longs]:
        """The rung and the pattern of each distinct road, and each edge's road."""
        multiple = np.maximum(self.spread.level * typical_s / _LEAST_S, 1)
        rung = 2 * np.rint(np.log(multiple) / (2 * RUNG)).astype(np.int64)
        keys, road = np.unique(rung * len(self.patterns) + pattern, return_inverse=True)
        return *np.divmod(keys, len(self.patterns)), road

    def distributions(self, rungs: Longs, factors: Floats) -> Distributions:
        """One for each rung and each row of factors, in that order."""
        mean_s = np.minimum(_LEAST_S * np.exp(RUNG * rungs), MAX_TYPICAL_S)[:, None]
        floor_s, delay_s = floors_and_delays_s(mean_s, factors)
        moments = np.stack([floor_s, floor_s + delay_s, np.sqrt(self.spread.wait_s * delay_s)], axis=-1)
        kinds, no_points = np.full(delay_s.size, Kind.ASSUMED, np.int32), np.empty(0)
        return Distributions(
            kinds, np.zeros(len(kinds) + 1, np.int64), no_points, no_points, moments.reshape(-1, 3)
        )
