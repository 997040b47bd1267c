"""A trip with stops as one search: each leg has its own corridor, and an arc for each stop joins them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Longs, Records
from planner.graph.paths import Leg, Path
from planner.kernels.closures import NEVER
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.search.corridor import ARC, NOT_VIRTUAL, SINK, SOURCE, corridor_of
from planner.kernels.search.distances import Distances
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
    for corridor, first in zip(corridors, first_vertex, strict=False):
        corridor.arcs["tail"] += first
        corridor.arcs["head"] += first
    arcs = np.concatenate([corridor.arcs for corridor in corridors])
    copied = list(range(first_vertex[-1]))  # by vertex, the one whose distances it has
    stops = [_join_at_stop(trip, number, arcs, first_vertex, copied) for number in range(len(legs) - 1)]
    stop_weights = [
        np.full((len(own), *distances[0].weights.shape[1:]), stop.least_dwell(trip.scenario.grid), np.float32)
        for own, stop in zip(stops, trip.scenario.stops, strict=True)
    ]
    arcs, weights = (
        np.concatenate([arcs, *stops]),
        np.concatenate([*(leg.weights for leg in distances), *stop_weights]),
    )

    # The first leg's sink and the last one's trade numbers, so that the trip's own is `SINK`.
    renumbered, last_sink = np.arange(len(copied)), first_vertex[-2] + SINK
    renumbered[[SINK, last_sink]] = last_sink, SINK
    arcs["tail"], arcs["head"] = renumbered[arcs["tail"]], renumbered[arcs["head"]]
    originals = np.array(copied)[renumbered]

    def by_vertex(pieces: list[_Lengths]) -> _Lengths:
        return np.concatenate(pieces, dtype=np.float32)[originals]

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


def _join_at_stop(trip: Trip, number: int, arcs: Records, first_vertex: Longs, copied: list[int]) -> Records:
    """The arcs from one leg's sink to the next one's source. They are no arcs of the search graph.

    Where the vehicle keeps its direction, each edge through the stop gets its own copy of both vertices,
    which is added to `copied`, and the `arcs` on that edge are moved to them.
    """
    sink, source = first_vertex[number] + SINK, first_vertex[number + 1] + SOURCE
    pairs = [(sink, source)]
    if trip.legs[number].keeps_direction:
        pairs, edge_of = [], trip.metric.graph.edge
        arriving, leaving = np.flatnonzero(arcs["head"] == sink), np.flatnonzero(arcs["tail"] == source)
        arriving_on, leaving_on = edge_of[arcs["arc"][arriving]], edge_of[arcs["arc"][leaving]]
        for edge in np.intersect1d(arriving_on, leaving_on).tolist():
            pairs.append((len(copied), len(copied) + 1))
            arcs["head"][arriving[arriving_on == edge]], arcs["tail"][leaving[leaving_on == edge]] = pairs[-1]
            copied += [sink, source]
    (traversal,) = trip.scenario.stop_traversal(number, trip.must_meet_windows).tolist()
    return np.array([(*pair, NO_ARC, NOT_VIRTUAL, *traversal) for pair in pairs], ARC)
