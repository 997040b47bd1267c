"""Upper and lower CDFs of a given route, from a limited number of superstates at each node."""

import numpy as np

from planner.arrays import Floats
from planner.errors import TooLargeError
from planner.kernels.time.aggregation import EQUAL_WIDTH, MOST_PROBABLE, POSITIONAL
from planner.kernels.time.convolution import LOWER, UPPER
from planner.kernels.time.evaluation import Coarsening
from planner.routing.departure import EXACTLY, Departure
from planner.routing.describe import step_cdf
from planner.routing.places import Path
from planner.routing.query import Grouping
from planner.routing.results import CdfBounds
from planner.traffic.grid_time import GridTime

_METHODS = {"positional": POSITIONAL, "most_probable": MOST_PROBABLE, "equal_width": EQUAL_WIDTH}
_MAX_PARTITION_CELLS = 3e8


def cdf_bounds(departure: Departure, path: Path, max_states: int, grouping: Grouping) -> CdfBounds:
    start, supports = departure.probabilities[:, None], departure.new_supports(path)
    exact = GridTime(departure.follow(path, start, EXACTLY, supports).sum(axis=0))
    states = np.diff(supports[departure.probabilities > 0]).astype(float) + 1
    if (max_states * np.maximum(states - max_states, 0)).sum() > _MAX_PARTITION_CELLS:
        raise TooLargeError("max_states: too much grouping for so long a route; ask for fewer states")
    upper, lower = (
        GridTime(
            departure.follow(path, start, Coarsening(side, max_states, _METHODS[grouping]), supports).sum(
                axis=0
            )
        )
        for side in (UPPER, LOWER)
    )
    size = max(len(time.masses) for time in (upper, exact, lower))

    # Trimmed tails could otherwise make a bound just cross the exact CDF.
    step_s = departure.model.step_s
    return CdfBounds(
        upper=step_cdf(_unless_just_past(upper.padded_cdf(size), exact.padded_cdf(size), UPPER), step_s),
        lower=step_cdf(_unless_just_past(lower.padded_cdf(size), exact.padded_cdf(size), LOWER), step_s),
    )


def _unless_just_past(bound: Floats, exact: Floats, side: int) -> Floats:
    overshoot = side * (exact - bound)
    return np.where((overshoot > 1e-12) & (overshoot < 1e-7), exact, bound)
