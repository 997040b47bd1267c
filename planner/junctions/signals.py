"""Traffic signals for a map that shows next to none."""

import numpy as np

from planner.arrays import Ints
from planner.junctions.turns import JUNCTION_M, Turns
from planner.network.ranks import ARTERIAL, COLLECTOR, LOCAL, MOTORWAY

_LEAST_MAPPED_SHARE = 0.05


def with_likely_signals(turns: Turns) -> Ints:
    """The edges' signals. If hardly any main junction has one, each of them is given one."""
    edges, rank, roads = turns.edges, turns.rank, turns.network.roads
    is_free_flowing = (rank == MOTORWAY) | turns.by_edge([road.roundabout or road.ferry for road in roads])
    # Where main roads only fork or merge, nothing crosses.
    is_main = (turns.arms(COLLECTOR - 1) >= 3) & (turns.arms(LOCAL) >= 4) & (rank >= COLLECTOR - 1)
    is_main |= (turns.arms(ARTERIAL) >= 3) & (np.bincount(edges.head)[edges.head] >= 3)
    is_junction = turns.any_into(is_main) & ~turns.any_into(is_free_flowing)
    is_mapped = turns.any_into(edges.signals > 0)
    if is_mapped[is_junction].sum() >= _LEAST_MAPPED_SHARE * is_junction.sum():
        return edges.signals
    is_inside = is_junction[edges.tail] & (edges.length_m < JUNCTION_M)
    return np.maximum(edges.signals, is_junction[edges.head] & ~is_inside, dtype=np.int32)
