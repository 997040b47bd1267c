"""Share the time that a stretch took among its edges, in proportion to what the network expects of each."""

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.stretches import Stretches
from planner.network.core import Network

# Part of an edge stands for the whole if it is at least this share, or is expected to take this long.
_LEAST_SHARE, _LEAST_PART_S = 0.5, 20.0
_LEAST_OF_PROPORTION = 0.5


def is_under_way(network: Network, intervals: Stretches, trip: Longs) -> Flags:
    """The intervals between pings that make readings: those without a start or a stop, if a trip has any.

    The first and last pings of an upload need not be where the vehicle was at rest.
    """
    is_moving = (intervals.rests == 0) | (network.settings.leg_delay_s == 0)
    return np.asarray(is_moving | (np.bincount(trip, is_moving)[trip] == 0))


def shared_out(
    network: Network, means: WeeklyMeans, stretches: Stretches, start_s: Floats, trip: Longs
) -> tuple[Longs, Floats, Floats, Longs]:
    """For each edge that was driven: its number, its time, when it was entered, and its trip.

    The stretches of a trip must be in order. An edge that runs through several of them is given once.
    """
    edge, share, first = stretches.edges.indices, stretches.edges.data, stretches.edges.indptr
    stretch = np.repeat(np.arange(len(stretches)), np.diff(first))
    expected_s = share * means.at(edge, means.slot(stretches.clock_s)[stretch]).astype(np.float64)
    on_edges_s = np.maximum(np.bincount(stretch, expected_s, len(stretches)), 1e-9)
    delays_s = stretches.turns @ network.turn_delays.seconds + stretches.rests * network.settings.leg_delay_s
    # A delay is an average. A vehicle that met only green lights did not drive its edges in no time.
    in_proportion_s = stretches.seconds * on_edges_s / (on_edges_s + delays_s)
    driving_s = np.maximum(stretches.seconds - delays_s, _LEAST_OF_PROPORTION * in_proportion_s)

    part = expected_s / on_edges_s[stretch]
    before = np.cumsum(part) - part
    entry_s = start_s[stretch] + (before - before[first[stretch]]) * stretches.seconds[stretch]

    is_new = np.ones(len(edge), np.bool_)
    is_new[1:] = (np.diff(edge) != 0) | (np.diff(trip[stretch]) != 0)
    visit, rows = np.cumsum(is_new) - 1, np.flatnonzero(is_new)
    covered, due_s, taken_s = (np.bincount(visit, v) for v in (share, expected_s, part * driving_s[stretch]))
    is_telling = (covered >= _LEAST_SHARE) | (due_s >= _LEAST_PART_S)
    rows, seconds = rows[is_telling], taken_s[is_telling] / covered[is_telling]
    return edge[rows].astype(np.int64), seconds, entry_s[rows], trip[stretch[rows]]
