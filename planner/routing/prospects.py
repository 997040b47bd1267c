"""One run of the backward pass over a corridor."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.kernels.search.corridor import SOURCE, Corridor
from planner.kernels.search.value_function import (
    DONE,
    FIRST,
    OFFSET,
    OUT_OF_ROOM,
    ROUND_UP,
    SIZE,
    Precision,
    Utilities,
    pass_backward,
)
from planner.kernels.time.weights import Goal
from planner.routing.lanes import log_odds_within
from planner.routing.narrowing import Narrowed
from planner.routing.trip import Trip
from planner.routing.workspace import ROOM_BYTES, enlarged

# Shares of the margin: for each cutting off of implausible steps, and for rises that are not passed on.
WINDOW_SHARE, _UNSENT_SHARE = 0.05, 0.25
_UNSENT_WITHOUT_MARGIN = 1e-4  # of the bar; the forward search makes up the difference


@dataclass(frozen=True)
class Prospect:
    """The outcome of a backward pass, and what must be added to its values to make them bounds."""

    goal: Goal
    corridor: Corridor
    utilities: Utilities
    window_allowance: float
    unsent: float

    def best_by_departure(self, probabilities: Floats) -> Floats:
        """The most that leaving at each step can be worth. A later one is worth no more than the last."""
        windows = self.utilities.windows[SOURCE]
        worth = np.zeros(int((windows[:, FIRST] + windows[:, SIZE]).max()) + 1)
        for probability, window in zip(probabilities, windows, strict=True):
            worth[: window[SIZE]] += probability * self.utilities.values[window[OFFSET] :][: window[SIZE]]
        return worth * ROUND_UP + self.window_allowance + self.unsent


def find_prospect(
    trip: Trip, narrowed: Narrowed, goal: Goal, aim: float, bar: float, margin: float
) -> tuple[float, Prospect | None]:
    """The most that a route which the pass left out is worth, and what remains to be explored, if any."""
    corridor = narrowed.corridor
    precision = Precision(
        log_odds=log_odds_within(WINDOW_SHARE * margin, goal, len(trip.stages)),
        unsent=_UNSENT_SHARE * margin or _UNSENT_WITHOUT_MARGIN * bar,
    )
    allowance = WINDOW_SHARE * margin + narrowed.allowance
    least_worth = max(min(aim, bar - allowance - precision.unsent), 0.0)
    utilities, skipped, used = _blank_utilities(trip, corridor), 0.0, 0
    for room in ROOM_BYTES:
        if room > utilities.values.nbytes:
            utilities = utilities._replace(values=enlarged(utilities.values[:used], room // 4))
        status, lately_skipped, used = pass_backward(
            trip.departure.traffic,
            corridor,
            narrowed.potentials,
            trip.probabilities,
            goal,
            least_worth,
            precision,
            utilities,
            used,
            trip.workspace.single_line,
            trip.workspace.heap,
            trip.timer,
        )
        skipped = max(skipped, lately_skipped)
        if status != OUT_OF_ROOM:
            break
    if status != DONE:
        return goal.top, None
    prospect = Prospect(goal, corridor, utilities, allowance, float(utilities.unsent.sum()))
    return skipped + allowance + prospect.unsent, prospect if utilities.is_reached[SOURCE] else None


def _blank_utilities(trip: Trip, corridor: Corridor) -> Utilities:
    count = len(corridor.to_sink)
    return Utilities(
        values=trip.workspace.utilities[: ROOM_BYTES[0] // 4],
        windows=trip.workspace.scratch("windows", (count, len(trip.probabilities), 3), np.int32),
        is_reached=np.empty(count, np.bool_),
        is_useful=np.empty(len(corridor.arcs), np.bool_),
        unsent=np.empty(count),
        is_queued=np.empty(count, np.bool_),
    )
