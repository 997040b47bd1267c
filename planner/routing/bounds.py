"""Upper and lower CDFs of a given route, from a limited number of superstates at each node."""

import numpy as np

from planner.arrays import Floats, Ints
from planner.distribution import GridTime
from planner.errors import TooLargeError
from planner.kernels.evaluation import Coarsening
from planner.kernels.extension import LOWER, UPPER
from planner.kernels.grouping import EQUAL_WIDTH, MOST_PROBABLE, POSITIONAL
from planner.routing.describe import step_cdf
from planner.routing.places import Path
from planner.routing.query import Grouping
from planner.routing.results import CdfBounds
from planner.routing.trip import Departure

_METHODS = {"positional": POSITIONAL, "most_probable": MOST_PROBABLE, "equal_width": EQUAL_WIDTH}
_MAX_PARTITION_CELLS = 3e8


def cdf_bounds(
    departure: Departure, path: Path, exact: GridTime, supports: Ints, max_states: int, grouping: Grouping
) -> CdfBounds:
    """`supports` comes from the run that gave the `exact` travel time."""
    states = np.diff(supports[departure.probabilities > 0]).astype(float) + 1
    if (max_states * np.maximum(states - max_states, 0)).sum() > _MAX_PARTITION_CELLS:
        raise TooLargeError("max_states: too much grouping for so long a route; ask for fewer states")
    upper, lower = (
        departure.follow(path, Coarsening(side, max_states, _METHODS[grouping]), supports)
        for side in (UPPER, LOWER)
    )
    size = max(len(time.masses) for time in (upper, exact, lower))

    def padded(time: GridTime) -> Floats:
        return np.pad(time.cdf, (0, size - len(time.cdf)), constant_values=1.0)

    # Folded tails could otherwise make a bound cross the exact CDF by a billionth.
    step_s = departure.model.step_s
    return CdfBounds(
        upper=step_cdf(_unless_just_past(padded(upper), padded(exact), UPPER), step_s),
        lower=step_cdf(_unless_just_past(padded(lower), padded(exact), LOWER), step_s),
    )


def _unless_just_past(bound: Floats, exact: Floats, side: int) -> Floats:
    overshoot = side * (exact - bound)
    return np.where((overshoot > 1e-12) & (overshoot < 1e-7), exact, bound)
