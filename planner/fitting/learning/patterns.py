"""Put a regression's result into a network: a typical time for each edge, and a few weekly patterns."""

from dataclasses import replace

import numpy as np
from scipy.cluster.vq import vq

from planner.arrays import Floats, Ints, Longs, Singles
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.regression import Prior, Slowdown
from planner.network.core import ASSUMED, Network
from planner.network.learned import (
    MAX_RUNGS,
    MAX_TYPICAL_S,
    NO_PATTERN,
    RUNG,
    SLOTS,
    WEEK_SLOTS,
    LearnedTraffic,
)

_MAX_PATTERNS = 48
_CLOSE_ENOUGH = 0.02  # a pattern that is so near to its edges' curves is not split
_SAMPLE, _EDGES_AT_ONCE = 6000, 20_000
_ROUNDS = 4
_MAX_DELAY_S = 3600
_QUICK_PASS = 0.85


def learned_network(
    network: Network, prior: Prior, slowdown: Slowdown, use: Floats | Ints | Longs
) -> Network:
    """The patterns suit each edge the better, the more `use` it has."""
    edges, free = network.edges, np.flatnonzero(prior.is_free)

    def curves(rows: Longs) -> tuple[Singles, Singles]:
        logs = np.log(prior.means.seconds[prior.means.edge_profile[rows]]) + slowdown.by_week(rows)
        level = logs[:, :WEEK_SLOTS].mean(axis=1)
        return level, logs[:, : SLOTS if network.settings.holidays else WEEK_SLOTS] - level[:, None]

    weight = np.cumsum(np.sqrt(use[free] + 1))
    sample = free[np.searchsorted(weight, (np.arange(_SAMPLE) + 0.5) / _SAMPLE * weight[-1])]
    sample, draws = np.unique(sample, return_counts=True)
    patterns = np.rint(_centres(curves(sample)[1], draws.astype(np.float32)) / RUNG).clip(
        -MAX_RUNGS, MAX_RUNGS
    )
    typical_s, pattern = edges.typical_s.copy(), edges.pattern.copy()
    for rows in np.array_split(free, -(-len(free) // _EDGES_AT_ONCE)):
        level, curve = curves(rows)
        pattern[rows] = vq(curve, RUNG * patterns, check_finite=False)[0]
        level = level - RUNG * patterns[:, :WEEK_SLOTS].mean(axis=1)[pattern[rows]]
        typical_s[rows] = np.minimum(np.exp(level, dtype=np.float64), MAX_TYPICAL_S).round(2)

    profile = np.where(prior.is_free, ASSUMED, edges.profile).astype(np.int32)
    levels = (prior.means.regime_factors[1:] * np.exp(slowdown.by_regime)).clip(0.1, 10).round(3)
    learned = LearnedTraffic(
        patterns=patterns.astype(int).tolist(), regime_levels=levels.tolist() if (levels != 1).any() else None
    )
    turn_s = np.minimum(prior.turn_s * np.exp(slowdown.by_turn_kind)[prior.turn_kind], _MAX_DELAY_S)
    return replace(
        network,
        settings=network.settings.model_copy(update={"learned": learned}),
        edges=replace(edges, profile=profile, typical_s=typical_s, pattern=pattern),
        turn_delays=network.turn_delays._replace(seconds=turn_s.round(1)),
    )


def with_free_flow(network: Network) -> Network:
    """A learned edge's free-flow time is a quick pass in its quickest half-hour."""
    if not network.settings.learned:
        return network
    edges, means = network.edges, WeeklyMeans.of(network)
    quickest_s = (_QUICK_PASS * means.seconds.min(axis=1).astype(np.float64))[means.edge_profile].round(2)
    free_flow_s = np.where(edges.pattern == NO_PATTERN, edges.free_flow_s, quickest_s)
    return replace(network, edges=replace(edges, free_flow_s=free_flow_s))


def _centres(curves: Singles, weights: Singles) -> Singles:
    """k-means, begun by splitting the widest clusters along their long axes, so that it needs no luck."""
    centres, cluster = (weights @ curves / weights.sum())[None], np.zeros(len(curves), np.int64)
    while len(centres) < _MAX_PATTERNS:
        apart = curves - centres[cluster]
        error = np.bincount(cluster, weights * (apart**2).mean(axis=1))
        if error.sum() < _CLOSE_ENOUGH**2 * weights.sum():
            break
        widest = np.argsort(-error, kind="stable")[: min(len(centres) // 2 + 1, _MAX_PATTERNS - len(centres))]
        for number, old in enumerate(widest.tolist(), len(centres)):
            rows = np.flatnonzero(cluster == old)
            own = apart[rows]
            side = own @ own[(own**2).sum(axis=1).argmax()]
            cluster[rows[own @ (weights[rows] * side @ own) > 0]] = number
        count = len(centres)
        for _ in range(_ROUNDS):
            members = (cluster == np.unique(cluster)[:, None]) * weights
            centres = members @ curves / members.sum(axis=1, keepdims=True)
            used, cluster = np.unique(vq(curves, centres, check_finite=False)[0], return_inverse=True)
            centres = centres[used]
        if len(centres) <= count:
            break
    return centres
