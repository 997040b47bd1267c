"""How far, and for how long, a reading of today's traffic foretells an edge's times. A fit learns this."""

from math import log
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from planner.arrays import Singles
from planner.fields import Document, Number
from planner.units import DAY_S

# Readings are summed with weights that fall by a factor of e in each of these times.
MEMORIES_S = np.array([150, 600, 2400, 14_400, 3 * DAY_S], np.float32)
DAYS = len(MEMORIES_S) - 1  # the position of the longest
POOLS = ("network", "area", "neighbours", "edge")
LEAST_PRIOR, MOST_PRIOR = 0.01, 100_000
FACTOR_RANGE = (0.2, 5.0)
LEAST_LEVEL, MOST_LEVEL, LEAST_SPREAD, MOST_SPREAD = 0.1, 12.0, 0.1, 3.0
# A fit absorbs the drift of its own days, and so cannot learn these two from them.
_DAY_WEIGHT, _DAY_PRIORS = 0.7, (2000.0, 100.0, 3.0, 1.0)
_USUAL_VARIATION = 0.2

_Weights = Annotated[list[Annotated[Number, Field(ge=0, le=1)]], Field(min_length=DAYS, max_length=DAYS)]
_Prior = Annotated[Number, Field(ge=LEAST_PRIOR, le=MOST_PRIOR)]
_Priors = Annotated[list[_Prior], Field(min_length=DAYS, max_length=DAYS)]
_Factor = Annotated[Number, Field(ge=FACTOR_RANGE[0], le=FACTOR_RANGE[1])]
_Effects = Annotated[list[Annotated[Number, Field(ge=-10, le=10)]], Field(min_length=5, max_length=5)]


class Outlook(NamedTuple):
    """By edge."""

    level: Singles  # a factor on the weekly times
    own_shares: Singles  # by memory, how much of the estimate rests on the edge's own readings

    def features(self, variation: Singles) -> Singles:
        """What the spread depends on. `variation` is the weekly model's coefficient of variation."""
        level, (latest, _, hour, *_) = np.log(self.level), self.own_shares
        unusual = hour * np.log(np.maximum(variation, 0.01) / _USUAL_VARIATION)
        return np.array([latest, hour, np.maximum(level, 0), np.minimum(level, 0), unusual])


class Dynamics(Document):
    """A reading's excess is its time over the usual mean, less 1.

    For each memory, an edge's mean excess is shrunk towards that of its neighbours, theirs towards that of
    the area, and that towards the network's. The level is 1 plus a weighted sum of those estimates.
    """

    weights: _Weights = Field(
        [0.4, 0.3, 0.2, 0.1], description="For memories of 2.5, 10, 40 and 240 minutes."
    )
    priors: Annotated[list[_Priors], Field(min_length=len(POOLS), max_length=len(POOLS))] = Field(
        [[2000] * DAYS, [100] * DAYS, [3] * DAYS, [0.05, 0.1, 0.3, 1]],
        description="By memory, the readings that give half their weight to the network, area, neighbours "
        "and edge.",
    )
    spread_effects: _Effects = Field([0] * 5, description="On the logarithm of the spread; see docs/live.md.")
    trip_level: _Factor = Field(1.0, description="What pings usually take on their roads, over the mean.")
    trip_spread: _Factor = Field(1.0, description="The same for their spread.")

    def outlook(self, evidence: Singles, age_s: Singles) -> Outlook:
        """`evidence` holds a count and a sum of excesses by pool, memory and edge, as `age_s` ago.

        `age_s` is by edge, or has more axes, for each of which `evidence` has one of length 1.
        """
        fading = np.exp(-np.multiply.outer(1 / MEMORIES_S, age_s))
        given = np.column_stack([self.priors, _DAY_PRIORS]).astype(np.float32)
        # To raise the priors is the same as to fade the sums, and is less work.
        priors: Singles = given.reshape(*given.shape, *[1] * age_s.ndim) / fading.clip(1e-20)
        level, own = 1 + _weighted(self._all_weights, _shrunk(evidence, priors)), evidence[-1, 0]
        return Outlook(level.clip(LEAST_LEVEL, MOST_LEVEL), own / (own + priors[-1]))

    def spread(self, features: Singles) -> Singles:
        """The logarithm of a factor on each time's distance from the mean."""
        effects = np.array(self.spread_effects, np.float32)
        return _weighted(effects, features).clip(log(LEAST_SPREAD), log(MOST_SPREAD))

    def live_share(self, outlook: Outlook) -> Singles:
        """By edge, how much of the next minutes' forecast rests on its own readings."""
        weights = self._all_weights[:DAYS]
        return _weighted(weights / max(weights.sum(), 1e-6), outlook.own_shares[:DAYS])

    @property
    def _all_weights(self) -> Singles:
        return np.array([*np.divide(self.weights, max(sum(self.weights), 1)), _DAY_WEIGHT], np.float32)


def lasting_excess(evidence: Singles) -> Singles:
    """What the evidence of the longest memory alone says of each edge. The others measure from this."""
    return _DAY_WEIGHT * _shrunk(evidence, np.array(_DAY_PRIORS, np.float32))[0]


def _weighted(weights: Singles, rows: Singles) -> Singles:
    """Without BLAS, whose threads are slow to meet while queries keep the cores busy."""
    return np.asarray(np.einsum("i,i...", weights, rows))


def _shrunk(evidence: Singles, priors: Singles) -> Singles:
    estimate = np.zeros(np.broadcast_shapes(evidence.shape[2:], priors.shape[1:]), np.float32)
    for (count, total), prior in zip(evidence, priors, strict=True):
        estimate *= prior
        estimate += total
        estimate /= count + prior
    return estimate
