"""A trip with stops as one search: each leg has its own corridor, and an arc for each stop joins them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Longs, Records
from planner.graph.paths import Leg, Path
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.search.corridor import ARC, NOT_VIRTUAL, SINK, SOURCE, corridor_of, set_traversals
from planner.kernels.search.distances import Distances
from planner.kernels.time.tables import NEVER
from planner.search.distances import Measured
from planner.search.trip import Trip

_Lengths = NDArray[Any]


def time_around_legs(
    trip: Trip, lengths: Sequence[_Lengths], horizon: int
) -> list[tuple[_Lengths, _Lengths]]:
    """For each leg, the least time before it, and the least that it must leave until the horizon."""
    stops, grid = trip.scenario.stops, trip.scenario.grid
    before, after = [np.zeros_like(lengths[0])], [np.zeros_like(lengths[0])]
    for length, stop in zip(lengths, stops, strict=False):
        before.append(np.maximum(before[-1] + length, stop.opens(grid)) + stop.least_dwell(grid))
    for length, stop in zip(reversed(lengths), reversed(stops), strict=False):
        closes = stop.closes(grid) if trip.must_meet_windows else NEVER
        after.append(np.maximum(after[-1] + length + stop.least_dwell(grid), horizon - closes))
    return list(zip(before, reversed(after), strict=True))


def spans_of_legs(trip: Trip, horizon: int) -> list[tuple[int, int]]:
    """The steps within which each leg is driven, by any trip that has some utility."""
    if len(trip.legs) == 1:
        return [(0, horizon)]
    around = time_around_legs(trip, [np.zeros(())] * len(trip.legs), horizon)
    return [(int(before), horizon - int(after)) for before, after in around]


def from_trip_ends(trip: Trip, legs: list[Measured], horizon: int) -> list[Measured]:
    """The legs with distances that count from the ends of the whole trip."""
    if len(legs) == 1:
        return legs
    around = time_around_legs(trip, [leg.distances.from_source[SINK] for leg in legs], horizon)
    return [
        Measured(corridor, Distances(weights, from_source + before, to_sink + after))
        for (corridor, (weights, from_source, to_sink)), (before, after) in zip(legs, around, strict=True)
    ]


def chain_corridors(trip: Trip, legs: list[Measured], horizon: int) -> Measured:
    if len(legs) == 1:
        return legs[0]
    corridors, distances = zip(*from_trip_ends(trip, legs, horizon), strict=True)
    first_vertex = np.cumsum([0, *(len(corridor.to_sink) for corridor in corridors)])
    # The first leg's sink and the last one's trade numbers, so that the trip's own is `SINK`.
    renumbered, last_sink = np.arange(first_vertex[-1]), first_vertex[-2] + SINK
    renumbered[[SINK, last_sink]] = last_sink, SINK

    for corridor, first in zip(corridors, first_vertex, strict=False):
        corridor.arcs["tail"] += first
        corridor.arcs["head"] += first
    arcs = np.concatenate([*(corridor.arcs for corridor in corridors), _stop_arcs(trip, first_vertex)])
    arcs["tail"], arcs["head"] = renumbered[arcs["tail"]], renumbered[arcs["head"]]
    dwells = [stop.least_dwell(trip.scenario.grid) for stop in trip.scenario.stops]
    stop_weights = [np.full((1, *distances[0].weights.shape[1:]), dwell, np.float32) for dwell in dwells]
    weights = np.concatenate([*(leg.weights for leg in distances), *stop_weights])

    def by_vertex(pieces: list[_Lengths]) -> _Lengths:
        return np.concatenate(pieces, dtype=np.float32)[renumbered]

    # A leg's source has no distance of its own, and must come after all its other vertices.
    orders, farthest = [], 0.0
    for corridor in reversed(corridors):
        corridor.to_sink[SOURCE] = corridor.to_sink.max() + 1
        orders.append(corridor.to_sink + farthest)
        farthest += corridor.to_sink[SOURCE] + 1
    order = by_vertex(orders[::-1])
    from_source = by_vertex([leg.from_source for leg in distances])
    to_sink = by_vertex([leg.to_sink for leg in distances])
    return Measured(corridor_of(arcs, order.max() - order, order), Distances(weights, from_source, to_sink))


def path_along(arcs: Records) -> Path:
    """The path that consecutive arcs of a chained corridor make."""
    borders = [-1, *np.flatnonzero(arcs["arc"] == NO_ARC).tolist(), len(arcs)]
    legs = [arcs[stop + 1 : next_stop] for stop, next_stop in pairwise(borders)]
    return Path(tuple(Leg(leg["arc"][leg["share"] > 0], leg["share"][leg["share"] > 0]) for leg in legs))


def _stop_arcs(trip: Trip, first_vertex: Longs) -> Records:
    """From each leg's sink to the next one's source. They are no arcs of the search graph."""
    scenario, count = trip.scenario, len(trip.scenario.stops)
    arcs = np.empty(count, ARC)
    arcs["tail"], arcs["head"] = first_vertex[:count] + SINK, first_vertex[1:-1] + SOURCE
    arcs["arc"], arcs["virtual"] = NO_ARC, NOT_VIRTUAL
    stops = [scenario.stop_traversal(number, trip.must_meet_windows) for number in range(count)]
    set_traversals(arcs, np.concatenate(stops))
    return arcs
