"""A trip with stops as one search: each leg has its own corridor, and an arc for each stop joins them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Records, Singles, offsets
from planner.graph.paths import Leg, Path
from planner.kernels.graph.dijkstra import NO_ARC
from planner.kernels.search.corridor import ARC, NOT_VIRTUAL, SINK, SOURCE, corridor_of
from planner.kernels.time.weights import LEAST_WEIGHT
from planner.search.distances import Weighted
from planner.search.trip import LegEnds, Trip
from planner.traffic.stops import Stop


class TimeAround(NamedTuple):
    """By direction and regime: the least time before a leg, and the least from its end to the horizon."""

    before: Floats
    after: Floats


def time_around_legs(
    trip: Trip, lengths: Sequence[Floats], theta_index: int, horizon: int
) -> list[TimeAround]:
    """`lengths` are the least for each leg, by its first direction, its last direction and regime."""
    stops, grid, nothing = trip.scenario.stops, trip.scenario.grid, np.zeros((1, lengths[0].shape[2]))
    before, after, dwells = [nothing], [nothing], trip.dwell_weights[:, theta_index]
    for length, stop, dwell in zip(lengths, stops, dwells, strict=False):
        arrival = (before[-1][:, None] + length).min(axis=0)
        before.append(np.maximum(arrival, stop.opens(grid)) + dwell)
    for length, stop, dwell in zip(lengths[::-1], stops[::-1], dwells[::-1], strict=False):
        rest = (length + after[-1]).min(axis=1) + dwell
        after.append(np.maximum(rest, _time_after_closing(trip, stop, horizon)))
    return list(map(TimeAround, before, reversed(after)))


def spans_of_legs(trip: Trip, horizon: int) -> list[tuple[int, int]]:
    """The steps within which each leg is driven, by any trip that has some utility."""
    if len(trip.legs) == 1:
        return [(0, horizon)]
    around = time_around_legs(trip, [np.zeros((1, 1, 1))] * len(trip.legs), LEAST_WEIGHT, horizon)
    return [(int(before.item()), horizon - int(after.item())) for before, after in around]


def chain_corridors(trip: Trip, legs: list[Weighted], horizon: int) -> Weighted:
    """Each direction through a stop gets its own copy of the sink before it and of the source after it."""
    if len(legs) == 1:
        return legs[0]
    grid, corridors = trip.scenario.grid, [leg.corridor for leg in legs]
    first_vertex = offsets([len(corridor.to_sink) for corridor in corridors])
    # Each leg's vertices follow two for the whole trip's own ends.
    copied, floors = [SOURCE, first_vertex[-2] + SINK, *range(first_vertex[-1])], dict[int, tuple[int, int]]()
    stop_arcs, dwells, sources = [], [], [SOURCE]
    for number, (corridor, ends, stop) in enumerate(
        zip(corridors, trip.legs, trip.scenario.stops, strict=False)
    ):
        sinks = [len(copied) + 2 * direction for direction in range(ends.direction_counts[1])]
        _renumber(corridor.arcs, ends, 2 + first_vertex[number], sources, sinks)
        sources = [sink + 1 for sink in sinks]
        (traversal,) = trip.scenario.stop_traversal(number, trip.must_meet_windows).tolist()
        for sink, source in zip(sinks, sources, strict=True):
            copied += [first_vertex[number] + SINK, first_vertex[number + 1] + SOURCE]
            stop_arcs.append((sink, source, NO_ARC, NOT_VIRTUAL, *traversal))
            dwells.append(trip.dwell_weights[number])
            floors[sink] = (0, _time_after_closing(trip, stop, horizon))
            floors[source] = (stop.opens(grid) + stop.least_dwell(grid), 0)
    _renumber(corridors[-1].arcs, trip.legs[-1], 2 + first_vertex[-2], sources, [SINK])

    arcs = np.concatenate([*(corridor.arcs for corridor in corridors), np.array(stop_arcs, ARC)])
    stop_weights = np.broadcast_to(
        np.array(dwells, np.float32)[:, None], (len(dwells), *legs[0].weights.shape[1:])
    )
    floor_rows = np.zeros((2, len(copied)), np.float32)
    floor_rows[:, list(floors)] = np.transpose(list(floors.values()))
    from_source = _end_to_end([corridor.from_source for corridor in corridors], SINK)
    to_sink = _end_to_end([corridor.to_sink for corridor in reversed(corridors)], SOURCE)[::-1]
    chained = corridor_of(arcs, *(np.concatenate(orders)[copied] for orders in (from_source, to_sink)))
    weights = trip.empty((len(arcs), *stop_weights.shape[1:]), np.float32)
    np.concatenate([*(leg.weights for leg in legs), stop_weights], out=weights)
    return Weighted(chained, weights, floor_rows)


def path_along(arcs: Records) -> Path:
    """The path that consecutive arcs of a chained corridor make."""
    borders = [-1, *np.flatnonzero(arcs["arc"] == NO_ARC).tolist(), len(arcs)]
    legs = [arcs[stop + 1 : next_stop] for stop, next_stop in pairwise(borders)]
    return Path(tuple(Leg(leg["arc"][leg["share"] > 0], leg["share"][leg["share"] > 0]) for leg in legs))


def _time_after_closing(trip: Trip, stop: Stop, horizon: int) -> int:
    return max(horizon - stop.closes(trip.scenario.grid), 0) if trip.must_meet_windows else 0


def _renumber(arcs: Records, ends: LegEnds, first_vertex: int, sources: list[int], sinks: list[int]) -> None:
    """Give a leg's arcs the chained corridor's vertices. `sources` and `sinks` are by direction."""
    for column, end, copies, directions in zip(
        ("tail", "head"), (SOURCE, SINK), (sources, sinks), ends.directions, strict=True
    ):
        at_end = np.flatnonzero(arcs[column] == end)
        arcs[column] += first_vertex
        arcs[column][at_end] = (
            np.take(copies, directions[arcs["virtual"][at_end]]) if len(copies) > 1 else copies[0]
        )


def _end_to_end(orders: list[Singles], far_end: int) -> list[Singles]:
    """Put each leg's vertices after those of the leg before. Its far end comes last."""
    shifted, start = [], np.float32(0)
    for order in orders:
        order[far_end] = order[np.isfinite(order)].max() + 1
        shifted.append(np.minimum(order, order[far_end]) + start)
        start += order[far_end] + 1
    return shifted
