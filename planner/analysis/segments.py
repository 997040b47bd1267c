"""LOTTR and TTTR for each edge and period, as 23 CFR 490.511(b) and 490.611(a) define them."""

from collections.abc import Iterator
from itertools import groupby
from math import isnan

import numpy as np

from planner.analysis.means import Means
from planner.analysis.periods import PERIODS, RELIABLE_BELOW, Groups, period_of
from planner.analysis.reports import EdgeReliability, PeriodReliability
from planner.export import line_of
from planner.network.core import Network


def rate_edges(network: Network, means: Means) -> Iterator[EdgeReliability]:
    # To the nearest second, with a half going up. A ratio needs at least one.
    whole_s = np.maximum(np.floor(means.seconds.round(6) + 0.5), 1).astype(np.int64)
    groups = Groups(means.edge * len(PERIODS) + period_of(means.clock_s), whole_s)
    columns = (*np.divmod(groups.keys, len(PERIODS)), groups.counts, groups.means())
    rows = zip(*(c.tolist() for c in (*columns, *map(groups.percentile, (50, 80, 95)))), strict=True)
    for edge, own in groupby(rows, lambda row: row[0]):
        periods = [_period(*row[1:]) for row in own]
        lottr, tttr = greatest(periods)
        length_m = float(network.edges.length_m[edge])
        yield EdgeReliability(
            edge_id=network.edges.ids[edge],
            name=network.edges.names[edge] or None,
            length_m=None if isnan(length_m) else round(length_m, 1),
            lottr=lottr,
            tttr=tttr,
            is_reliable=None if lottr is None else lottr < RELIABLE_BELOW,
            periods=periods,
            geometry=line_of(network, edge),
        )


def greatest(periods: list[PeriodReliability]) -> tuple[float | None, float]:
    """LOTTR and TTTR."""
    return max((p.lottr for p in periods if p.lottr), default=None), max(p.tttr for p in periods)


def reliable_share(edges: list[EdgeReliability]) -> float | None:
    rated = [edge for edge in edges if edge.lottr]
    return round(_by_length(rated, [bool(edge.is_reliable) for edge in rated]), 3) if rated else None


def tttr_index(edges: list[EdgeReliability]) -> float:
    return round(_by_length(edges, [edge.tttr for edge in edges]), 2)


def _by_length(edges: list[EdgeReliability], values: list[float] | list[bool]) -> float:
    lengths_m = np.array([edge.length_m for edge in edges], np.float64)
    return float(np.average(values, weights=lengths_m if lengths_m.sum() > 0 else None))


def _period(number: int, count: int, mean_s: float, p50_s: int, p80_s: int, p95_s: int) -> PeriodReliability:
    period = PERIODS[number]
    lottr = None if period == "overnight" else _ratio(p80_s, p50_s)
    return PeriodReliability(
        period, count, round(mean_s, 1), p50_s, p80_s, p95_s, lottr, _ratio(p95_s, p50_s)
    )


def _ratio(longer_s: int, normal_s: int) -> float:
    """To the nearest hundredth, in whole numbers so that a half goes up."""
    return (200 * longer_s + normal_s) // (2 * normal_s) / 100
