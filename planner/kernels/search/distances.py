"""A corridor's least distances for every regime and θ, and the steps at which a vertex can matter."""

import math
from typing import NamedTuple

from planner.arrays import Flags, Floats, Longs, Records, Singles
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import inlined, kernel, single
from planner.kernels.runtime.simd import broadcast, largest, load, maximum, minimum, store
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import NOT_VIRTUAL, Incidence
from planner.kernels.search.utility import Utility
from planner.kernels.time.tables import FIRST_STOP, Traffic
from planner.kernels.time.weights import (
    LEAST_WEIGHT,
    MEAN_WEIGHT,
    THETA_COUNT,
    THETAS,
    delay_weights,
    weigh_span,
)

_PAST_EVERY_HORIZON = 1e8


class Distances(NamedTuple):
    """Chernoff weights by arc, and their least sums by vertex, with a row by θ for each of `regimes`."""

    weights: Singles
    from_source: Singles
    to_sink: Singles
    regimes: Longs  # those that are still open


@kernel
def complete_weights(arcs: Records, by_virtual_arc: Singles, weights: Singles) -> None:
    """Turn the weights of the arcs' whole edges into those of the arcs."""
    width = weights.shape[1] * THETA_COUNT
    for number, arc in enumerate(arcs):
        is_virtual = arc.virtual != NOT_VIRTUAL
        table, row = (by_virtual_arc, arc.virtual + 0) if is_virtual else (weights, number)
        delay = delay_weights(0.0 if is_virtual else arc.delay)  # a virtual arc's weights hold its own
        for at in range(0, width, THETA_COUNT):
            store(weights, number * width + at, load(table, row * width + at, THETA_COUNT) + delay)


@kernel
def measure_distances(
    incidence: Incidence,
    order: Singles,
    root: int,
    weights: Singles,
    floors: Singles,
    out: Singles,
    is_queued: Flags,
    heap: Longs,
    timer: Floats,
) -> bool:
    """Fill `out` from `root`, by vertex, row and θ. Say whether time allowed.

    All are relaxed at once, as vectors, so a vertex may be taken more than once. No distance is below its
    vertex's in `floors`, if there are any. Distances past every horizon are not told apart.
    """
    width = weights.shape[1] * THETA_COUNT
    for at in range(0, out.size, THETA_COUNT):
        store(out, at, broadcast(single(_PAST_EVERY_HORIZON), THETA_COUNT))
    out[root] = 0.0
    is_queued[:] = False
    heap[0] = 0
    push(heap, 0.0, root)
    while heap[0]:
        if runs_out(timer, 10.0 * width):
            return False
        vertex = pop(heap)
        is_queued[vertex] = False
        for i in range(incidence.first[vertex], incidence.first[vertex + 1]):
            end, arc = incidence.ends[i], incidence.arcs[i]
            gain = broadcast(single(0.0), THETA_COUNT)
            floor = broadcast(floors[end] if len(floors) else single(0.0), THETA_COUNT)
            for at in range(0, width, THETA_COUNT):
                old = load(out, end * width + at, THETA_COUNT)
                new = load(out, vertex * width + at, THETA_COUNT)
                new = maximum(new + load(weights, arc * width + at, THETA_COUNT), floor)
                store(out, end * width + at, minimum(old, new))
                gain = maximum(gain, old - new)
            if largest(gain) > 0.0 and not is_queued[end]:
                is_queued[end] = True
                push(heap, order[end], end)
    return True


@inlined
def plausible_steps(
    distances: Distances, vertex: int, row: int, horizon: int, log_odds: float
) -> tuple[int, int]:
    """The first step at which a vehicle may be at a vertex, and the last from which it may be in time.

    By the Chernoff bounds, other steps have a chance of at most exp(−`log_odds`) for each θ.
    """
    before, after = distances.from_source[vertex, row], distances.to_sink[vertex, row]
    earliest, least_rest = float(before[LEAST_WEIGHT]), float(after[LEAST_WEIGHT])
    for k in range(MEAN_WEIGHT + 1, LEAST_WEIGHT):
        earliest = max(earliest, before[k] - log_odds / THETAS[k])
        least_rest = max(least_rest, after[k] - log_odds / THETAS[k])
    if earliest + least_rest > horizon:
        return 0, -1
    return math.floor(earliest), math.ceil(horizon - least_rest)


@kernel
def weigh_at_plausible_steps(
    traffic: Traffic,
    arcs: Records,
    distances: Distances,
    utility: Utility,
    log_odds: float,
    known: Singles,
    timer: Floats,
) -> bool:
    """Replace each arc's weights by the least for entries at the plausible steps of its tail.

    These hold for every entry if a vehicle that leaves those steps is counted as lost. Say whether time
    allowed.
    """
    for number, arc in enumerate(arcs):
        if arc.profile <= FIRST_STOP:
            continue
        if runs_out(timer, 20.0 * THETA_COUNT * len(distances.regimes)):
            return False
        for row, regime in enumerate(distances.regimes):
            horizon = utility.horizon - utility.shortening[regime]
            first, last = plausible_steps(distances, arc.tail, row, horizon, log_odds)
            span_s, out = (first * traffic.step_s, last * traffic.step_s + 1), distances.weights[number, row]
            if first > last:
                out[:] = _PAST_EVERY_HORIZON
            else:
                weigh_span(traffic, arc, regime, span_s, known, out)
    return True
