"""Choose the next arc by vertex and step, and follow those choices exactly.

This is the on-time arrival policy of Fan, Kalaba and Moore (2005).

The driver does not see the regime. Being at a vertex at some step is evidence of it, though, and the
arcs' chances in each regime are weighed by that evidence. With one regime the choices are optimal.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.runtime.jit import allocating_kernel, helper, inlined, kernel
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.distances import Distances, plausible_steps
from planner.kernels.time.crossing import counted_from, crossing_at
from planner.kernels.time.tables import Traffic
from planner.kernels.time.weights import MEAN_WEIGHT, THETAS

_LOG_ODDS = 23.0  # domains leave out a chance of about a billionth
_SETTLED, _NEGLIGIBLE = 1e-11, 1e-14
_CHOOSING_SWEEPS = 16
_SPREAD_WEIGHT = 3  # the θ index whose weight, beside the mean, gives an estimate of the variance


class Cells(NamedTuple):
    """Vertex `v` at step `t`, from `first[v]` to `last[v]`, is cell `base[v] + t`."""

    first: Longs
    last: Longs
    base: Longs
    domains: Longs  # by vertex and regime, its own first and last step


@kernel
def lay_out_cells(distances: Distances, deadline: int, cells: Cells) -> int:
    """Fill `cells`, and return their number."""
    count = 0
    for vertex in range(len(cells.base)):
        earliest, latest = deadline + 1, -1
        cells.domains[vertex, :, 0], cells.domains[vertex, :, 1] = 0, -1
        for row, regime in enumerate(distances.regimes):
            first, last = plausible_steps(distances, vertex, row, deadline, _LOG_ODDS)
            cells.domains[vertex, regime, 0], cells.domains[vertex, regime, 1] = first, last
            if first <= last:
                earliest, latest = min(earliest, first), max(latest, last)
        cells.first[vertex], cells.last[vertex], cells.base[vertex] = earliest, latest, count - earliest
        count += max(latest - earliest + 1, 0)
    return count


@allocating_kernel
def choose_arcs(
    traffic: Traffic,
    corridor: Corridor,
    distances: Distances,
    probabilities: Floats,
    cells: Cells,
    order: Ints,
    chances: Floats,
    choices: Ints,
    timer: Floats,
) -> bool:
    """Fill `choices` by cell, and their `chances` by cell and regime. Say whether time allowed.

    `order` runs outward from the sink, and leaves it out.
    """
    regimes, leaving, entering = len(probabilities), corridor.leaving, corridor.entering
    chances[cells.base[SINK] + cells.first[SINK] : cells.base[SINK] + cells.last[SINK] + 1] = 1.0
    # An arc's chance is `later + instant × (its head's chance at this same step)`.
    later, instant = np.empty((len(corridor.arcs), regimes)), np.empty((len(corridor.arcs), regimes))
    outlook, is_stale = (later, instant), np.empty(len(cells.base), np.bool_)
    beliefs, active = np.empty((len(cells.base), regimes)), np.empty(len(order), np.int32)
    for step in range(cells.last.max(), -1, -1):
        count = _active_at(cells, order, step, active)
        for vertex in active[:count]:
            _believe(distances, probabilities, vertex, step, beliefs[vertex])
            for arc in leaving.arcs[leaving.first[vertex] : leaving.first[vertex + 1]]:
                _look_ahead(traffic, corridor.arcs[arc], cells, chances, step, later[arc], instant[arc])
            is_stale[vertex] = True
        # Arcs that can take no time tie a step's cells together, so they are swept until still.
        sweeps, is_moving = 0, True
        while is_moving:
            sweeps, is_moving = sweeps + 1, False
            if runs_out(timer, 50.0 * regimes * count):
                return False
            for vertex in active[:count]:
                if not is_stale[vertex]:
                    continue
                is_stale[vertex], cell = False, cells.base[vertex] + step
                # Beliefs that disagree could switch for ever.
                if regimes == 1 or sweeps <= _CHOOSING_SWEEPS:
                    choices[cell] = _best_arc(
                        corridor, cells, outlook, chances, beliefs[vertex], vertex, step, choices[cell]
                    )
                if choices[cell] == NO_ARC:
                    continue
                arc, change = choices[cell], 0.0
                head = _cell(cells, corridor.arcs[arc].head, step)
                for regime in range(regimes):
                    onward = later[arc, regime] + instant[arc, regime] * chances[head, regime]
                    change, chances[cell, regime] = max(change, abs(onward - chances[cell, regime])), onward
                if change > _SETTLED:
                    for tail in entering.ends[entering.first[vertex] : entering.first[vertex + 1]]:
                        is_stale[tail] = is_moving = True
    return True


@allocating_kernel
def follow_choices(
    traffic: Traffic,
    arcs: Records,
    probabilities: Floats,
    cells: Cells,
    order: Ints,
    choices: Ints,
    masses: Floats,
    visits: Floats,
) -> None:
    """Add to `visits` the chance of being in each cell, or of passing through. `masses` is zeroed scratch."""
    active, pmfs = np.empty(len(order), np.int32), traffic.pmfs
    for regime, probability in enumerate(probabilities):
        masses[_cell(cells, SOURCE, 0), regime] = probability
    for step in range(cells.last.max() + 1):
        count, is_moving, sweeps = _active_at(cells, order, step, active), True, 0
        while is_moving and sweeps < 100_000:  # what circles longer never arrives
            is_moving, sweeps = False, sweeps + 1
            for vertex in active[:count][::-1]:
                cell = cells.base[vertex] + step
                for regime in range(len(probabilities) if choices[cell] != NO_ARC else 0):
                    mass, arc = masses[cell, regime], arcs[choices[cell]]
                    if mass < _NEGLIGIBLE:
                        continue
                    masses[cell, regime], is_moving = 0.0, True
                    visits[cell] += mass
                    crossing = crossing_at(traffic, arc, regime, step)
                    for atom in range(crossing.begin, crossing.end):
                        arrival = pmfs.steps[atom] + counted_from(crossing, step)
                        masses[_cell(cells, arc.head, arrival), regime] += mass * pmfs.masses[atom]
    for step in range(cells.first[SINK], cells.last[SINK] + 1):
        visits[cells.base[SINK] + step] = masses[cells.base[SINK] + step].sum()


@inlined
def _cell(cells: Cells, vertex: int, step: int) -> int:
    """Steps outside a vertex's domain share the spare last cell, from which nobody arrives."""
    return cells.base[vertex] + step if cells.first[vertex] <= step <= cells.last[vertex] else -1


@inlined
def _best_arc(
    corridor: Corridor,
    cells: Cells,
    outlook: tuple[Floats, Floats],
    chances: Floats,
    beliefs: Floats,
    vertex: int,
    step: int,
    chosen: int,
) -> int:
    """A tie goes to the arc chosen so far, which keeps choices out of loops that take no time."""
    (later, instant), leaving = outlook, corridor.leaving
    best, best_expected = chosen, 0.0
    for arc in leaving.arcs[leaving.first[vertex] : leaving.first[vertex + 1]]:
        head, expected = _cell(cells, corridor.arcs[arc].head, step), _NEGLIGIBLE * (arc == chosen)
        for regime, belief in enumerate(beliefs):
            expected += belief * (later[arc, regime] + instant[arc, regime] * chances[head, regime])
        if expected > best_expected:
            best, best_expected = arc, expected
    return best


@helper
def _active_at(cells: Cells, order: Ints, step: int, active: Ints) -> int:
    count = 0
    for vertex in order:
        active[count] = vertex
        count += cells.first[vertex] <= step <= cells.last[vertex]
    return count


@inlined
def _believe(distances: Distances, probabilities: Floats, vertex: int, step: int, beliefs: Floats) -> None:
    """Each regime's chance given this arrival, taking arrivals to be Student's t about their mean."""
    beliefs[:] = 0.0
    for row, regime in enumerate(distances.regimes):
        weights = distances.from_source[vertex, row]
        variance = 2 * max(weights[MEAN_WEIGHT] - weights[_SPREAD_WEIGHT], 0.0) / THETAS[_SPREAD_WEIGHT] + 1.0
        surprise = 1 + (step - weights[MEAN_WEIGHT]) ** 2 / (3 * variance)
        beliefs[regime] = probabilities[regime] / (math.sqrt(variance) * surprise**2)
    total = beliefs.sum()
    for regime in range(len(beliefs)):
        beliefs[regime] /= total


@inlined
def _look_ahead(
    traffic: Traffic, arc: np.record, cells: Cells, chances: Floats, step: int, later: Floats, instant: Floats
) -> None:
    pmfs = traffic.pmfs
    for regime, domain in enumerate(cells.domains[arc.tail]):
        later[regime] = instant[regime] = 0.0
        if domain[0] <= step <= domain[1]:
            crossing = crossing_at(traffic, arc, regime, step)
            for atom in range(crossing.begin, crossing.end):
                arrival = pmfs.steps[atom] + counted_from(crossing, step)
                if arrival == step:
                    instant[regime] = pmfs.masses[atom]
                else:
                    later[regime] += pmfs.masses[atom] * chances[_cell(cells, arc.head, arrival), regime]
