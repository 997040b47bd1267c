"""A corridor's least distances in every regime and lane, and the steps at which a vertex can matter."""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Longs, Records, Singles
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import inlined, kernel, single
from planner.kernels.runtime.simd import broadcast, largest, load, maximum, minimum, store
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import Incidence
from planner.kernels.time.tables import Traffic
from planner.kernels.time.weights import LANES, LEAST_LANE, MEAN_LANE, THETAS, Goal, weigh_span

_PAST_EVERY_HORIZON = 1e8


class Potentials(NamedTuple):
    """Weights by row, and least distances by vertex, each for every regime and lane."""

    weights: Singles
    from_source: Singles
    to_sink: Singles


@kernel
def measure_lanes(
    arcs: Records,
    incidence: Incidence,
    order: Singles,
    root: int,
    weights: Singles,
    distances: Singles,
    is_queued: Flags,
    heap: Longs,
    timer: Floats,
) -> bool:
    """Fill `distances` from `root`, by vertex, regime and lane. Say whether time allowed."""
    width = weights.shape[1] * LANES
    distances[:] = np.inf
    distances[root] = 0.0
    is_queued[:] = False
    heap[0] = 0
    push(heap, 0.0, root)
    while heap[0]:
        if runs_out(timer, 10.0 * width):
            return False
        vertex = pop(heap)
        is_queued[vertex] = False
        for i in range(incidence.first[vertex], incidence.first[vertex + 1]):
            end, row = incidence.ends[i], arcs[incidence.arcs[i]].row
            gain = broadcast(single(0.0), LANES)
            for at in range(0, width, LANES):
                old = load(distances, end * width + at, LANES)
                new = load(distances, vertex * width + at, LANES)
                new = new + load(weights, row * width + at, LANES)
                store(distances, end * width + at, minimum(old, new))
                gain = maximum(gain, old - new)
            if largest(gain) > 0.0 and not is_queued[end]:
                is_queued[end] = True
                push(heap, order[end], end)
    return True


@inlined
def plausible_steps(
    potentials: Potentials, vertex: int, regime: int, horizon: int, log_odds: float
) -> tuple[int, int]:
    """The first step at which a vehicle may be at a vertex, and the last from which it may be in time."""
    before, after = potentials.from_source[vertex, regime], potentials.to_sink[vertex, regime]
    earliest, least_rest = float(before[LEAST_LANE]), float(after[LEAST_LANE])
    for lane in range(MEAN_LANE + 1, LEAST_LANE):
        earliest = max(earliest, before[lane] - log_odds / THETAS[lane])
        least_rest = max(least_rest, after[lane] - log_odds / THETAS[lane])
    if earliest + least_rest > horizon:
        return 0, -1
    return math.floor(earliest), math.ceil(horizon - least_rest)


@kernel
def weigh_when_it_matters(
    traffic: Traffic,
    arcs: Records,
    potentials: Potentials,
    goal: Goal,
    log_odds: float,
    known: Singles,
    weights: Singles,
) -> None:
    """Fill `weights`, by arc, with the least for entries at the plausible steps of the arc's tail.

    These hold for every entry if a vehicle that leaves those steps is counted as lost.
    """
    for number, arc in enumerate(arcs):
        for regime in range(weights.shape[1]):
            horizon = goal.horizon - goal.cut[regime]
            first, last = plausible_steps(potentials, arc.tail, regime, horizon, log_odds)
            span_s, lanes = (first * traffic.step_s, last * traffic.step_s + 1), weights[number, regime]
            if first > last:
                lanes[:] = _PAST_EVERY_HORIZON
            else:
                weigh_span(traffic, arc.profile, regime, arc.share, span_s, known, lanes)
