"""Travel times along a corridor, and the indices of each hour."""

from typing import NamedTuple, get_args

import numpy as np

from planner.analysis.means import QUARTER_S, Means
from planner.analysis.periods import Groups, hour_of, is_weekend
from planner.analysis.reports import CorridorHour, Days
from planner.arrays import Floats, Longs
from planner.errors import InvalidInputError, TooLargeError
from planner.network.core import Network

_FREE_FLOW_PERCENTILE = 15  # of times, which is the usual 85th of speeds
_MAX_CROSSINGS = 200_000_000


class Trips(NamedTuple):
    clock_s: Longs
    seconds: Floats
    incomplete: int  # how many of them lacked a mean on some edge
    free_flow_s: float


def corridor_edges(network: Network, ids: list[str]) -> list[int]:
    for position, edge in enumerate(ids):
        if edge not in network.edges.numbers:
            raise InvalidInputError(f"corridor[{position}]: the network has no edge {edge!r:.80}")
    return [network.edges.numbers[edge] for edge in ids]


def drive(
    network: Network, edges: list[int], means: Means, interval_s: int | None, min_coverage: float
) -> Trips:
    """A trip for each quarter of an hour, which meets each edge's mean for the time that it gets there.

    Where a mean is missing, the edge is taken to be as much slower than usual as the rest of the trip was.
    `interval_s` is the readings' own, and if it is longer than a quarter a mean holds for all of it.
    """
    holds_s = interval_s if interval_s and interval_s % QUARTER_S == 0 else QUARTER_S
    start_s = np.unique(means.clock_s)
    if len(start_s) * len(edges) > _MAX_CROSSINGS:
        raise TooLargeError(f"corridor: its trips would cross over {_MAX_CROSSINGS:,} edges; take fewer days")
    elapsed_s, seen_s, usual_seen_s = np.zeros((3, len(start_s)))
    is_whole, total_s, free_flow_s = np.ones(len(start_s), np.bool_), 0.0, 0.0
    for edge in edges:
        own = means.take(slice(*np.searchsorted(means.edge, [edge, edge + 1])))
        usual_s, free_s = _usual_and_free_s(network, edge, own)
        entry_s = (start_s + elapsed_s) // holds_s * holds_s
        row = np.searchsorted(own.clock_s, entry_s)
        is_seen, mean_s = np.r_[own.clock_s, -1][row] == entry_s, np.r_[own.seconds, 0][row]
        elapsed_s += np.where(is_seen, mean_s, usual_s)
        seen_s += is_seen * mean_s
        usual_seen_s += is_seen * usual_s
        is_whole &= is_seen
        total_s, free_flow_s = total_s + usual_s, free_flow_s + free_s
    counts = usual_seen_s >= min_coverage * total_s * (1 - 1e-9)
    if not counts.any():
        raise InvalidInputError(
            f"corridor: at no time do the observations cover {min_coverage:.0%} of it; "
            "take a shorter one, or lower min_coverage"
        )
    seconds = seen_s[counts] * total_s / usual_seen_s[counts]
    return Trips(start_s[counts], seconds, int(np.count_nonzero(counts & ~is_whole)), round(free_flow_s, 2))


def _usual_and_free_s(network: Network, edge: int, own: Means) -> list[float]:
    seconds = own.seconds if len(own.seconds) else network.edges.unhindered_s[[edge]]
    if np.isnan(seconds[0]):
        raise InvalidInputError(
            f"corridor: edge {network.edges.ids[edge]!r} has neither observations nor a speed; leave it out"
        )
    ranked = Groups(np.zeros(len(seconds), np.int64), seconds)
    return [float(ranked.percentile(percent)[0]) for percent in (50, _FREE_FLOW_PERCENTILE)]


def by_hour(clock_s: Longs, seconds: Floats, free_flow_s: float) -> list[CorridorHour]:
    groups = Groups(24 * is_weekend(clock_s) + hour_of(clock_s), seconds)
    columns = (groups.keys, groups.counts, groups.means(), *map(groups.percentile, (50, 80, 95)))
    return [
        CorridorHour(
            days=get_args(Days)[key // 24],
            hour=key % 24,
            count=count,
            mean_s=round(mean_s, 1),
            p50_s=round(p50_s, 1),
            p80_s=round(p80_s, 1),
            p95_s=round(p95_s, 1),
            travel_time_index=round(mean_s / free_flow_s, 3),
            planning_time_index=round(p95_s / free_flow_s, 3),
            buffer_index=round(p95_s / mean_s - 1, 3),
        )
        for key, count, mean_s, p50_s, p80_s, p95_s in zip(*(c.tolist() for c in columns), strict=True)
    ]
