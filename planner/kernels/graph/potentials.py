"""A* potentials: lower bounds on the cost that remains from each vertex. Every search reads this one form."""

from typing import NamedTuple

import numpy as np

from planner.arrays import Singles
from planner.kernels.runtime.jit import brief_kernel, inlined, single
from planner.kernels.runtime.simd import largest, load

LANDMARK_COLUMNS = 16
UNREACHED = 1e30  # in place of infinity, so that two of them cancel


class Potential(NamedTuple):
    """A row for each vertex, in one of three widths.

    With `LANDMARK_COLUMNS`, a row holds the distances from landmarks, negated, and to them, and the
    potential is `scale` times the greatest of `rows[v] − target`. With one column, a row is the potential
    itself. With none, the potential is 0, which gives Dijkstra's search.
    """

    rows: Singles
    target: Singles = np.empty(0, np.float32)
    scale: float = 1.0


NO_POTENTIAL = Potential(np.empty((0, 0), np.float32))


def tabulated_potential(by_vertex: Singles) -> Potential:
    return Potential(by_vertex.reshape(-1, 1))


@inlined
def potential_at(potential: Potential, vertex: int) -> float:
    if potential.rows.shape[1] == LANDMARK_COLUMNS:
        row = load(potential.rows, vertex * LANDMARK_COLUMNS, LANDMARK_COLUMNS)
        ahead = max(largest(row - load(potential.target, 0, LANDMARK_COLUMNS)), single(0.0))
        return single(potential.scale) * ahead
    return potential.rows[vertex, 0] if len(potential.rows) else single(0.0)


@brief_kernel
def closest_costs(references: Singles, costs: Singles, largest_scale: float) -> tuple[int, float]:
    """The row of `references` that is greatest once scaled down to fit under `costs`, and that scale."""
    best, best_scale, best_total = 0, 0.0, -1.0
    for number, reference in enumerate(references):
        scale, total = largest_scale, 0.0
        for profile, own in enumerate(reference):
            total += own
            if costs[profile] < scale * own:
                scale = costs[profile] / own
        if scale * total > best_total:
            best, best_scale, best_total = number, scale, scale * total
    return best, best_scale
