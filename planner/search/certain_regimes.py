"""Spare the work in regimes in which the best route so far is nearly certain of the greatest utility.

No route can gain more than a trifle there, so every route is simply granted that utility. These are the
fast regimes, whose wide slack would make them the most costly of all.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.kernels.search.utility import Utility
from planner.traffic.evaluation import Candidate


class OpenRegimes(NamedTuple):
    probabilities: Floats  # 0 for the certain regimes
    granted: float = 0.0  # the expected utility that those add to every bound


def open_regimes(
    probabilities: Floats, utility: Utility, best: Candidate | None, cutoff: float, allowance: float
) -> OpenRegimes:
    """The best route is granted at most `allowance` more than it has."""
    if not (best and allowance and utility.deadline) or best.punctual is not None:
        return OpenRegimes(probabilities)
    late = best.masses[:, utility.deadline + 1 :]
    shortfalls = np.arange(late.shape[1]) + (utility.maximum - utility.horizon + utility.deadline + 1)
    losses = (late * np.minimum(shortfalls, utility.maximum)).sum(axis=1)
    certain = losses.argsort()[:-1]
    granted = (probabilities * (utility.maximum - utility.shortening[: len(losses)]))[certain].cumsum()
    count = np.count_nonzero((losses[certain].cumsum() <= allowance) & (granted < cutoff - allowance))
    remaining = probabilities.copy()
    remaining[certain[:count]] = 0.0
    return OpenRegimes(remaining, float(granted[count - 1]) if count else 0.0)
