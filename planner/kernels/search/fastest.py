"""Time-dependent Dijkstra over a corridor: each arc takes its mean time for the moment when it is entered."""

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.kernels.closures import NEVER, NO_CLOSURE
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import inlined, kernel
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.time.crossing import crossing_at
from planner.kernels.time.moments import crossing_moments, nearest_step
from planner.kernels.time.tables import Traffic

MEAN, UNTIL = 0, 1


@kernel
def settle_on_means(
    traffic: Traffic,
    corridor: Corridor,
    probabilities: Floats,
    arrivals: Floats,
    last_arcs: Ints,
    heap: Longs,
    known: Floats,
) -> None:
    """Lower `arrivals`, which are infinite at first, until the sink's is known. Record the arcs taken.

    `known` begins as zeros. It remembers each profile's `MEAN`, and the step `UNTIL` which that holds.
    """
    leaving = corridor.leaving
    arrivals[SOURCE], heap[0] = 0.0, 0
    push(heap, 0.0, SOURCE)
    while heap[0]:
        vertex = pop(heap)
        if vertex == SINK:
            return
        elapsed = arrivals[vertex]
        if elapsed == -np.inf:  # settled already
            continue
        arrivals[vertex] = -np.inf
        for row in range(leaving.first[vertex], leaving.first[vertex + 1]):
            arc, head = leaving.arcs[row], leaving.ends[row]
            if arrivals[head] > elapsed:
                step = nearest_step(elapsed)
                arrival = elapsed + _mean_at(traffic, corridor.arcs[arc], probabilities, step, known)
                if arrival < arrivals[head]:
                    arrivals[head], last_arcs[head] = arrival, arc
                    push(heap, arrival, head)


@inlined
def _mean_at(traffic: Traffic, arc: np.record, probabilities: Floats, step: int, known: Floats) -> float:
    is_plain = arc.closure == NO_CLOSURE and arc.share == 1.0
    if is_plain and step < known[arc.profile, UNTIL]:
        return float(known[arc.profile, MEAN] + arc.delay)
    mean, until = 0.0, NEVER
    for regime, probability in enumerate(probabilities):
        crossing = crossing_at(traffic, arc, regime, step)
        mean += probability * crossing_moments(traffic, crossing, step)[0]
        until = min(until, step if crossing.is_fixed else crossing.until)
    if is_plain:
        known[arc.profile, MEAN], known[arc.profile, UNTIL] = mean - arc.delay, until
    return mean
