"""Carry an arrival-time distribution over some arcs.

A long closure tears a distribution into those who get through before it and those who wait. The two are
carried apart, so that the empty hours or months between them cost nothing.
"""

from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Records
from planner.cancel import start_timer, stop_if_cancelled
from planner.errors import TooLargeError
from planner.kernels.closures import NEVER, NO_CLOSURE
from planner.kernels.time.convolution import EXACT
from planner.kernels.time.evaluation import ARC_TRIM, FRONT, TOO_LONG, TRIP_TRIM, Coarsening, follow_path
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

EXACTLY = Coarsening(EXACT, 0, 0)
_LONG_GAP_STEPS = 1024


class Piece(NamedTuple):
    first: int
    masses: Floats  # by regime, and by step from `first`

    @property
    def end(self) -> int:
        return self.first + self.masses.shape[1]

    def between(self, first: int, end: int) -> "Piece":
        first = max(first, self.first)
        return Piece(first, self.masses[:, first - self.first : max(end - self.first, 0)])


def joined(pieces: list[Piece], regimes: int, first: int = 0) -> Floats:
    """Their masses by regime, and by step from `first`."""
    masses = np.zeros((regimes, max((piece.end for piece in pieces), default=first + 1) - first))
    for piece in pieces:
        masses[:, piece.first - first : piece.end - first] += piece.masses
    return masses


def carry_exactly(
    scenario: Scenario, workspace: Workspace, traversals: Records, pieces: list[Piece]
) -> list[Piece]:
    closures = traversals["closure"]
    closed = [] if scenario.closures.is_empty else np.flatnonzero(closures != NO_CLOSURE).tolist()
    closings = {position: scenario.long_closings(closures[position], _LONG_GAP_STEPS) for position in closed}
    starts = sorted({0, *(position for position, steps in closings.items() if steps)})
    for start, end in pairwise([*starts, len(traversals)]):
        borders = list(pairwise([0, *closings.get(start, ()), NEVER]))
        parts = [part for piece in pieces for span in borders if (part := piece.between(*span)).masses.any()]
        trim = _trim(scenario, traversals) / max(len(parts), 1)
        pieces = _merged(
            [carry(scenario, workspace, traversals[start:end], part, trim=trim) for part in parts]
        )
    return pieces


def carry(
    scenario: Scenario,
    workspace: Workspace,
    traversals: Records,
    piece: Piece,
    coarsening: Coarsening = EXACTLY,
    supports: Ints | None = None,
    trim: float | None = None,
) -> Piece:
    """Exactly or as a bound, which needs the `supports` that an exact run has filled."""
    regimes, arrivals = len(piece.masses), workspace.arrivals
    arrivals[:, piece.first : piece.end], fronts = piece.masses, np.zeros(regimes, FRONT)
    last = follow_path(
        scenario.traffic(workspace),
        traversals,
        trim or _trim(scenario, traversals),
        coarsening,
        np.zeros((regimes, len(traversals), 2), np.int32) if supports is None else supports,
        workspace.convolution,
        workspace.line,
        arrivals,
        fronts,
        (piece.first, piece.end - 1),
        start_timer(inf),  # even a search that is out of time needs a route; only cancelling ends this
    )
    if last < 0:
        workspace.clear_lines()
        stop_if_cancelled()
        fault = f"can last over {MAX_TRIP_STEPS} steps" if last == TOO_LONG else "is too spread"
        raise grid_too_fine(f"the route {fault}", scenario.grid.step_s)
    first = min(first for first, _, _, is_empty, _ in fronts.tolist() if not is_empty)
    carried = Piece(first, arrivals[:, first : last + 1].copy())
    arrivals[:, first : last + 1] = 0.0
    return carried


def grid_too_fine(fault: str, step_s: int) -> TooLargeError:
    return TooLargeError(f"{fault} on a grid of {step_s} s; upload the network with a larger step_s")


def _trim(scenario: Scenario, traversals: Records) -> float:
    """What each arc of a leg may take off the tail in each regime."""
    trims = (len(traversals) + 1) * len(scenario.probabilities) * (len(scenario.stops) + 1)
    return min(TRIP_TRIM / trims, ARC_TRIM)


def _merged(pieces: list[Piece]) -> list[Piece]:
    """In order, with those that lie near each other made one."""
    merged: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.first):
        if merged and piece.first <= (near := merged[-1]).end + _LONG_GAP_STEPS:
            merged[-1] = Piece(near.first, joined([near, piece], len(piece.masses), near.first))
        else:
            merged.append(piece)
    return merged
