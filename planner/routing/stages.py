"""A trip with stops as one search: each stage has a corridor of its own, and arcs for stops join them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.kernels.search.corridor import ARC, SINK, SOURCE, Corridor, index_arcs
from planner.kernels.search.distances import Potentials
from planner.routing.lanes import Measured
from planner.routing.places import AT_STOP
from planner.routing.trip import Pause

_Lengths = NDArray[Any]


def time_around_stages(
    lengths: Sequence[_Lengths], pauses: list[Pause], horizon: int
) -> list[tuple[_Lengths, _Lengths]]:
    """For each stage, the least time before it, and the least that it must leave until the horizon."""
    before, after = [np.zeros_like(lengths[0])], [np.zeros_like(lengths[0])]
    for length, pause in zip(lengths, pauses, strict=False):
        before.append(np.maximum(before[-1] + length, pause.opens) + pause.dwell)
    for length, pause in zip(reversed(lengths), reversed(pauses), strict=False):
        after.append(np.maximum(after[-1] + length + pause.dwell, horizon - pause.closes))
    return list(zip(before, reversed(after), strict=True))


def spans_of_stages(pauses: list[Pause], horizon: int) -> list[tuple[int, int]]:
    """The steps within which each stage is driven, by any trip that is worth something."""
    if not pauses:
        return [(0, horizon)]
    around = time_around_stages([np.zeros(())] * (len(pauses) + 1), pauses, horizon)
    return [(int(before), horizon - int(after)) for before, after in around]


def place_in_trip(stages: list[Measured], pauses: list[Pause], horizon: int) -> list[Measured]:
    """The stages with potentials that count from the ends of the whole trip."""
    if not pauses:
        return stages
    around = time_around_stages([stage.potentials.from_source[SINK] for stage in stages], pauses, horizon)
    return [
        Measured(corridor, Potentials(weights, from_source + before, to_sink + after))
        for (corridor, (weights, from_source, to_sink)), (before, after) in zip(stages, around, strict=True)
    ]


def chain_corridors(stages: list[Measured], pauses: list[Pause], horizon: int) -> Measured:
    if not pauses:
        return stages[0]
    corridors, potentials = zip(*place_in_trip(stages, pauses, horizon), strict=True)
    first_vertex = np.cumsum([0, *(len(corridor.to_sink) for corridor in corridors)])
    first_row = np.cumsum([0, *(len(part.weights) for part in potentials)])
    count = int(first_vertex[-1])
    # The first stage's sink and the last one's trade numbers, so that the trip's own is `SINK`.
    renumbered, last_sink = np.arange(count), first_vertex[-2] + SINK
    renumbered[[SINK, last_sink]] = last_sink, SINK

    pieces = []
    for number, corridor in enumerate(corridors):
        for field, shift in (("tail", first_vertex), ("head", first_vertex), ("row", first_row)):
            corridor.arcs[field] += shift[number]
        pieces.append(corridor.arcs)
    for number in range(len(pauses)):
        ends = (first_vertex[number] + SINK, first_vertex[number + 1] + SOURCE)
        pieces.append(np.array([(*ends, AT_STOP - number, 0, first_row[-1] + number, -1, 1.0)], ARC))
    arcs = np.concatenate(pieces)
    arcs["tail"], arcs["head"] = renumbered[arcs["tail"]], renumbered[arcs["head"]]

    def joined(pieces: list[_Lengths]) -> _Lengths:
        return np.concatenate(pieces, dtype=np.float32)[renumbered]

    from_source = joined([part.from_source for part in potentials])
    to_sink = joined([part.to_sink for part in potentials])
    dwells = [np.full_like(potentials[0].weights[:1], pause.dwell) for pause in pauses]
    weights = np.concatenate([*(part.weights for part in potentials), *dwells])

    # A stage's source has no distance of its own, and must come after all its other vertices.
    orders, reach = [], 0.0
    for corridor in reversed(corridors):
        corridor.to_sink[SOURCE] = corridor.to_sink.max() + 1
        orders.append(corridor.to_sink + reach)
        reach += corridor.to_sink[SOURCE] + 1
    order = joined(orders[::-1])
    chained = Corridor(
        arcs, index_arcs(arcs, count, True), index_arcs(arcs, count, False), order.max() - order, order
    )
    return Measured(chained, Potentials(weights, from_source, to_sink))
