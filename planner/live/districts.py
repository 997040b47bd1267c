"""The readings of a network's four districts, step by step, from which its hidden state is filtered."""

import numpy as np

from planner.arrays import Floats, Longs, Records
from planner.network.core import Network
from planner.network.network_state import DISTRICTS, STEP_S


def districts_of(network: Network) -> Longs:
    """By edge, its quarter of the map. Edges without coordinates are all in the first."""
    points = network.nodes.points[network.edges.tail]
    placed = points[~np.isnan(points[:, 0])]
    return np.asarray((points > (np.median(placed, axis=0) if len(placed) else 0)) @ [1, 2])


def mean_excess(readings: Records, districts: Longs, first_step: int, count: int) -> Floats:
    """By step and district; NaN where nothing was read. The readings must lie within those steps."""
    cell = (readings["time_s"] // STEP_S - first_step) * DISTRICTS + districts[readings["edge"]]
    read, total = (np.bincount(cell, values, count * DISTRICTS) for values in (None, readings["excess"]))
    return (total / np.where(read, read, np.nan)).reshape(count, DISTRICTS)
