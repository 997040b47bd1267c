"""The plain time-dependent fastest route, which the answer of a search that stops must not be worse than."""

from dataclasses import replace
from math import inf

import numpy as np

from planner.graph.paths import Path
from planner.kernels.search.corridor import SINK, SOURCE
from planner.kernels.search.fastest import settle_on_means
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.kernels.time.weights import MEAN_WEIGHT, THETA_COUNT
from planner.search.corridor import extract_leg
from planner.search.distances import Weighted
from planner.search.legs import chain_corridors, path_along
from planner.search.shortest_paths import weight_costs
from planner.search.trip import Trip
from planner.traffic.evaluation import Candidate
from planner.traffic.scenario import mean_costs

_STRETCH = 1.1  # a route's exact mean differs somewhat from the sum of its arcs' means


def fastest_on_means(trip: Trip, known: Candidate) -> Path | None:
    """It is sought among the routes whose legs could be as quick as those of a known one."""
    trip = replace(trip, scenario=known.scenario, must_meet_windows=False)
    grid, legs, start = trip.scenario.grid, [], 0.0
    times, stops = [*known.stop_times, known.time], [*trip.scenario.stops, None]
    for ends, leg, time, stop in zip(trip.legs, known.path.legs, times, stops, strict=True):
        means = trip.span_bounds(int(start), [int(time.mean)]).means(trip.probabilities)
        virtual = mean_costs(ends.traversals, means).astype(np.float32)
        costs = weight_costs(trip, means, virtual, MEAN_WEIGHT, _STRETCH * known.time.mean + 1)
        length = max(time.mean - start, float(mean_costs(trip.scenario.traversals(*leg), means).sum()))
        corridor, *_ = extract_leg(trip, ends, costs, _STRETCH * length + 1, keeps_loops=False)
        legs.append(Weighted(corridor, np.empty((len(corridor.arcs), 0, THETA_COUNT), np.float32)))
        if stop:
            start = max(time.mean, stop.opens(grid)) + stop.least_dwell(grid)
    corridor = chain_corridors(trip, legs, MAX_TRIP_STEPS).corridor

    arrivals, last_arcs = np.full(len(corridor.to_sink), inf), np.empty(len(corridor.to_sink), np.int32)
    heap, latest = np.empty(len(corridor.arcs) + 3, np.int64), np.zeros((trip.metric.model.profile_count, 2))
    settle_on_means(trip.traffic, corridor, trip.probabilities, arrivals, last_arcs, heap, latest)
    if arrivals[SINK] > MAX_TRIP_STEPS:
        return None
    driven, vertex = [], SINK
    while vertex != SOURCE:
        driven.append(last_arcs[vertex])
        vertex = corridor.arcs["tail"][driven[-1]]
    return path_along(corridor.arcs[driven[::-1]])
