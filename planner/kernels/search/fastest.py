"""Time-dependent Dijkstra over a corridor: each arc takes its mean time for the moment when it is entered."""

import numpy as np

from planner.arrays import Floats, Ints, Longs
from planner.kernels.runtime.heap import pop, push
from planner.kernels.runtime.jit import kernel
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.time.moments import moments_at
from planner.kernels.time.tables import Traffic


@kernel
def settle_on_means(
    traffic: Traffic,
    corridor: Corridor,
    probabilities: Floats,
    arrivals: Floats,
    last_arcs: Ints,
    heap: Longs,
) -> None:
    """Lower `arrivals`, which are infinite at first, until the sink's is known. Record the arcs taken."""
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
            arc, head, arrival = leaving.arcs[row], leaving.ends[row], elapsed
            if arrivals[head] > elapsed:
                for regime, probability in enumerate(probabilities):
                    arrival += probability * moments_at(traffic, corridor.arcs[arc], regime, elapsed)[0]
                if arrival < arrivals[head]:
                    arrivals[head], last_arcs[head] = arrival, arc
                    push(heap, arrival, head)
