"""One vehicle's arcs, as searches read them."""

from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Floats, Ints, group_by
from planner.graph.access import Access
from planner.kernels.graph.dijkstra import ARC_NUMBER, DELAY_UNITS, PROFILE, Adjacency
from planner.kernels.time.tables import MAX_TRIP_STEPS
from planner.kernels.time.traversals import ArcTimes
from planner.traffic.delays import turn_delays_s
from planner.traffic.model import TravelModel


class Arcs(NamedTuple):
    times: ArcTimes
    leaving: Adjacency
    entering: Adjacency

    @classmethod
    def of(cls, access: Access, model: TravelModel, slowdown_s: Floats) -> Self:
        """`slowdown_s` is what the vehicle's own speed limits add to each edge."""
        graph = access.graph
        delays = [
            np.minimum(own / model.step_s, MAX_TRIP_STEPS) if own.any() else own[:0].copy()
            for own in (turn_delays_s(access.topology), slowdown_s[graph.edge])
        ]
        times = ArcTimes(model.edge_profile[graph.edge], access.schedule, *delays)
        leaving = _adjacency(access, times, graph.tail, graph.head)
        return cls(times, leaving, _adjacency(access, times, graph.head, graph.tail))

    @property
    def has_delays(self) -> bool:
        return bool(len(self.times.turn_delay) or len(self.times.slowdown))

    def with_profiles(self, by_arc: Ints) -> Self:
        def changed(adjacency: Adjacency) -> Adjacency:
            rows = adjacency.arcs.copy()
            rows[:, PROFILE] = by_arc[rows[:, ARC_NUMBER]]
            return adjacency._replace(arcs=rows)

        return type(self)(self.times._replace(profile=by_arc), changed(self.leaving), changed(self.entering))


def _adjacency(access: Access, times: ArcTimes, near: Ints, far: Ints) -> Adjacency:
    """Of the open arcs, with all that a search reads of one in a row."""
    open_arcs = np.flatnonzero(access.is_open)
    groups = group_by(near[open_arcs], access.graph.vertex_count)
    arcs = open_arcs[groups.values]
    delay = sum((own[arcs] for own in (times.turn_delay, times.slowdown) if len(own)), np.zeros(len(arcs)))
    columns = [far[arcs], times.profile[arcs], arcs, access.pockets.of_vertex[far[arcs]], delay * DELAY_UNITS]
    rows = np.stack(columns, axis=1, dtype=np.int32, casting="unsafe")
    return Adjacency(groups.first.astype(np.int32), rows)
