"""The on-time arrival policy: the next arc by vertex and step, for the best chance of meeting a deadline."""

import numpy as np

from planner.arrays import Floats, Ints
from planner.errors import TooLargeError
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.policy import Cells, choose_arcs, follow_choices, lay_out_cells
from planner.kernels.search.utility import on_time_utility
from planner.search.branch_and_bound import FixedCutoff, Search
from planner.search.corridor import CorridorExtraction
from planner.search.distances import OutOfTimeError
from planner.traffic.evaluation import Candidate
from planner.traffic.memory import OutOfBudgetError

_MAX_CHANCES = 4e7
# The corridor loses at most this much of the optimum.
_CORRIDOR_LOSS = 1e-4
# In its fastest regime a correlated trip could go almost anywhere, so its policy keeps to the edges of
# routes whose chance may be within this much of the best.
_NEAR_BEST = 0.01
_NEGLIGIBLE = 1e-12

Choices = list[tuple[int, int]]  # at one vertex: from each step on, the arc to take


def near_best(search: Search, deadline: int, fixed: Candidate) -> Search:
    cutoff = fixed.chance(deadline) - _NEAR_BEST
    if cutoff <= 0:
        return search
    _, relaxation = search.bound(on_time_utility(deadline), FixedCutoff(cutoff, _NEAR_BEST / 10, fixed))
    return search.confined_to(search.edges_of(relaxation.useful_arcs)) if relaxation else search


def find_policy(search: Search, deadline: int) -> tuple[float, list[Choices]]:
    """Its exact chance, and its choices at the vertices that it can reach, beginning at the origin."""
    try:
        return _find_policy(search, deadline)
    except (OutOfTimeError, OutOfBudgetError):
        raise TooLargeError(
            "the policy is too large to find in line; ask for a shorter trip or a nearer deadline, "
            "raise time_limit_s, or plan fixed routes as a batch job (/v1/jobs)"
        ) from None


def _find_policy(search: Search, deadline: int) -> tuple[float, list[Choices]]:
    trip = search.trip
    extraction = CorridorExtraction(trip, search.initial, on_time_utility(deadline), _CORRIDOR_LOSS, 0.0)
    extracted = extraction.extract(keeps_loops=True)
    corridor, distances, probabilities = extracted.corridor, extracted.distances, trip.probabilities
    count, regimes = len(corridor.to_sink), len(probabilities)
    first, last, base = np.empty((3, count), np.int64)
    cells = Cells(first, last, base, np.empty((count, regimes, 2), np.int64))
    size = lay_out_cells(distances, deadline, cells) + 1
    if size * regimes > _MAX_CHANCES:
        raise OutOfBudgetError

    corridor.to_sink[SOURCE] = corridor.to_sink.max() + 1
    order = np.argsort(corridor.to_sink, kind="stable").astype(np.int32)
    order, chances, chosen = (
        order[order != SINK],
        trip.empty((size, regimes), np.float64),
        np.full(size, NO_ARC, np.int32),
    )
    chances[:] = 0.0
    if not choose_arcs(
        trip.traffic, corridor, distances, probabilities, cells, order, chances, chosen, trip.timer
    ):
        raise OutOfTimeError

    chances[:], visits = 0.0, np.zeros(size)
    follow_choices(trip.traffic, corridor.arcs, probabilities, cells, order, chosen, chances, visits)
    by_vertex = (_choices_at(corridor, cells, vertex, chosen, visits) for vertex in order[::-1].tolist())
    return min(float(visits[_cells_of(cells, SINK)].sum()), 1.0), [
        choices for choices in by_vertex if choices
    ]


def _cells_of(cells: Cells, vertex: int) -> slice:
    first = cells.base[vertex] + cells.first[vertex]
    return slice(first, first + max(cells.last[vertex] - cells.first[vertex] + 1, 0))


def _choices_at(corridor: Corridor, cells: Cells, vertex: int, chosen: Ints, visits: Floats) -> Choices:
    """At just the steps at which a vehicle can really be at a vertex."""
    own = _cells_of(cells, vertex)
    used = np.flatnonzero(visits[own] > _NEGLIGIBLE)
    if not len(used):
        return []
    arcs = chosen[own][used]
    changes = np.flatnonzero(np.diff(arcs, prepend=NO_ARC))
    steps = cells.first[vertex] + used[changes]
    return list(zip(steps.tolist(), corridor.arcs["arc"][arcs[changes]].tolist(), strict=True))
