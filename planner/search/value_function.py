"""The backward pass over a corridor, whose value function bounds what each vertex can still offer."""

from dataclasses import dataclass
from math import inf

import numpy as np

from planner.arrays import Floats, Ints, Singles, enlarged
from planner.kernels.runtime.rounding import ROUND_UP
from planner.kernels.search.corridor import SOURCE, Corridor
from planner.kernels.search.distances import Distances
from planner.kernels.search.utility import Utility
from planner.kernels.search.value_function import (
    DONE,
    FIRST,
    FULL,
    OFFSET,
    SIZE,
    Precision,
    ValueFunction,
    fill_with_chernoff_bounds,
    iterate_values,
)
from planner.search.corridor import Extracted
from planner.search.distances import OutOfTimeError, log_odds_within
from planner.search.trip import Trip
from planner.traffic.memory import OutOfBudgetError

_OWN_VALUES = np.empty(0, np.float32)


@dataclass(frozen=True)
class Relaxation:
    """The best that a vehicle which may re-plan can expect, and what must be added to make that a bound."""

    utility: Utility
    probabilities: Floats  # 0 for the regimes that the allowance covers
    corridor: Corridor
    u: ValueFunction
    allowance: float  # for the steps and regimes that were left out
    residual: float
    arena_mark: tuple[int, int]  # past its own arrays
    ceiling: float = inf  # a bound for all routes that is known by other means

    @property
    def useful_arcs(self) -> Ints:
        """The arcs of the search graph that a route above the cutoff can use, and `NO_ARC` for stops."""
        return self.corridor.arcs["arc"][self.u.is_useful]

    def bounds_by_departure(self) -> Floats:
        """For leaving at each step. The last holds for all later ones too."""
        domains = self.u.domains[SOURCE]
        expected = np.zeros(int((domains[:, FIRST] + domains[:, SIZE]).max()) + 1)
        for probability, domain in zip(self.probabilities, domains, strict=True):
            expected[: domain[SIZE]] += probability * self.u.values[domain[OFFSET] :][: domain[SIZE]]
        return expected * ROUND_UP + self.allowance + self.residual


def pass_backward(
    trip: Trip, extracted: Extracted, utility: Utility, target: float, cutoff: float, margin: float
) -> tuple[float, Relaxation | None]:
    """A bound for the routes that the pass ruled out, and the relaxation if any others remain.

    Raises `OutOfTimeError` or `OutOfBudgetError` at a limit.
    """
    corridor, options = extracted.corridor, trip.options
    precision = Precision(
        log_odds=log_odds_within(
            options.shares.cut_domains * margin, utility, extracted.probabilities, len(trip.legs)
        ),
        residual=options.shares.bellman_residual * margin or options.residual_without_margin * cutoff,
    )
    allowance = options.shares.cut_domains * margin + extracted.allowance
    least_useful = (
        max(min(target, cutoff - allowance - precision.residual), 0.0) if options.uses_backward_pass else 0.0
    )
    ruled_out, u = iterate(
        trip, corridor, extracted.distances, extracted.probabilities, utility, least_useful, precision
    )
    if not options.uses_backward_pass:
        fill_with_chernoff_bounds(extracted.distances, utility, u)
    residual, mark = float(u.residual.sum()), trip.workspace.arena.mark
    relaxation = Relaxation(utility, extracted.probabilities, corridor, u, allowance, residual, mark)
    return ruled_out + allowance + relaxation.residual, relaxation if u.is_reached[SOURCE] else None


def iterate(
    trip: Trip,
    corridor: Corridor,
    distances: Distances,
    probabilities: Floats,
    utility: Utility,
    cutoff: float,
    precision: Precision,
    at_sink: Singles = _OWN_VALUES,
) -> tuple[float, ValueFunction]:
    """Run `iterate_values` in as much memory as it needs. Return its bound for the arcs that it left out."""
    u, ruled_out, used = _blank_value_function(trip, corridor), 0.0, 0
    heap = np.empty(len(corridor.to_sink) + 2, np.int64)
    for capacity in trip.options.capacities_bytes:
        if capacity > u.values.nbytes:
            u = u._replace(values=enlarged(u.values[:used], capacity // u.values.itemsize, trip.empty))
        status, lately_ruled_out, used = iterate_values(
            trip.traffic,
            corridor,
            distances,
            probabilities,
            utility,
            at_sink,
            cutoff,
            precision,
            u,
            used,
            trip.workspace.single_line,
            heap,
            trip.timer,
        )
        ruled_out = max(ruled_out, lately_ruled_out)
        if status != FULL:
            break
    if status == FULL:
        raise OutOfBudgetError
    if status != DONE:
        raise OutOfTimeError
    return ruled_out, u


def _blank_value_function(trip: Trip, corridor: Corridor) -> ValueFunction:
    count = len(corridor.to_sink)
    return ValueFunction(
        values=trip.empty((trip.options.capacities_bytes[0] // 4,), np.float32),
        domains=trip.empty((count, len(trip.probabilities), 3), np.int32),
        is_reached=np.empty(count, np.bool_),
        is_useful=np.empty(len(corridor.arcs), np.bool_),
        residual=np.empty(count),
        is_queued=np.empty(count, np.bool_),
    )
