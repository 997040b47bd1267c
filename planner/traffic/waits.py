"""Where a route waits long at a closure, and how likely that is."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.kernels.closures import NEVER, NO_CLOSURE
from planner.traffic.arrivals import Piece, carry_exactly
from planner.traffic.evaluation import Candidate, traversals_by_leg
from planner.traffic.workspace import Workspace

LONG_WAIT_S = 300


class Wait(NamedTuple):
    """The span `[first, release)` of a closure on the route's arc at `position`."""

    position: int
    first: int
    release: int
    chance: float


def long_waits(
    route: Candidate, workspace: Workspace, least_chance: float, horizon: int = NEVER
) -> Iterator[Wait]:
    """In order along the route. Only the part of a wait that lies before the horizon counts."""
    scenario, long = route.scenario, LONG_WAIT_S // route.scenario.grid.step_s
    if (
        scenario.closures.is_empty
        or (scenario.closures.arc_times.closure[route.path.arcs] == NO_CLOSURE).all()
    ):
        return
    starts = [[Piece(0, scenario.probabilities[:, None])], *route.stop_arrivals]
    legs = zip(traversals_by_leg(scenario, route.path), starts, [0, *route.path.stop_positions], strict=True)
    for number, (traversals, pieces, before) in enumerate(legs):
        carried, stop_count = 0, min(number, 1)  # a later leg begins with its stop
        for row in np.flatnonzero(traversals["closure"] != NO_CLOSURE)[stop_count:].tolist():
            for first, release in scenario.spans_of(traversals["closure"][row]):
                end = min(release, horizon) - long
                if first >= end or 1 - route.time.chance_within(release - 1) < least_chance:
                    continue
                if row > carried:
                    pieces, carried = carry_exactly(scenario, workspace, traversals[carried:row], pieces), row
                chance = sum(float(piece.between(first, end).masses.sum()) for piece in pieces)
                if chance >= least_chance:
                    yield Wait(before + row - stop_count, first, release, chance)
