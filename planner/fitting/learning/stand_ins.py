"""Made-up stretches, which carry an earlier fit into a regression without its observations."""

import numpy as np

from planner.arrays import group_by, offsets
from planner.fitting.dates import as_day
from planner.fitting.learning.earlier import Earlier, with_spread
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.stretches import USUAL_STRETCH_S, Paths, Stretches, precision
from planner.network.core import Network
from planner.network.learned import Spread
from planner.units import DAY_S, WEEK_S

_MOST_STAND_INS, _LEAST_STAND_INS = 300_000, 3000
_MOST_STEPS = 12


def stand_ins(network: Network, earlier: Earlier) -> list[Stretches]:
    """Stretches that stand for the earlier evidence, and took just what the network expects.

    They are random walks along the roads that were observed, through the days that were, so they hold
    each effect about as firmly as the real ones did.
    """
    history, edges, random = earlier.history, network.edges, np.random.default_rng(0)
    if not (history and earlier.driven_s and network.settings.learned):
        return []
    count = int(np.clip(history.driven_s / USUAL_STRETCH_S, _LEAST_STAND_INS, _MOST_STAND_INS))
    use, typical_s = edges.sample_size + 1e-3, WeeklyMeans.of(network).typical_s
    leaving = group_by(edges.tail, len(network.nodes.ids))
    reached = np.r_[0.0, np.cumsum(use[leaving.values])]
    walk = [random.choice(len(use), count, p=use * typical_s / (use @ typical_s))]
    is_driven, walked_s = [np.ones(count, np.bool_)], typical_s[walk[0]]
    for _ in range(_MOST_STEPS):
        low, high = (reached[leaving.first[edges.head[walk[-1]] + end]] for end in (0, 1))
        # Of two draws, the second is taken if the first would turn back.
        places = np.searchsorted(reached, low + random.random((2, count)) * (high - low), "right") - 1
        one, other = leaving.values[places.clip(0, len(use) - 1)]
        edge = np.where(edges.head[one] == edges.tail[walk[-1]], other, one)
        is_onward = (
            (high > low) & (edges.head[edge] != edges.tail[walk[-1]]) & (use[edge] > use[walk[-1]] / 100)
        )
        is_driven.append(is_driven[-1] & is_onward & (walked_s < USUAL_STRETCH_S))
        walked_s = walked_s + is_driven[-1] * typical_s[edge]
        walk.append(edge)

    mask = np.column_stack(is_driven)
    matrices = Paths(network).matrices(
        offsets(mask.sum(axis=1)), np.column_stack(walk)[mask], np.ones(mask.sum())
    )
    end_s = (as_day(history.last_day) + 1) * DAY_S
    clock_s = end_s - 1 - random.integers(max(end_s - as_day(history.first_day) * DAY_S, WEEK_S), size=count)
    weight = precision(np.full(count, USUAL_STRETCH_S)) * earlier.driven_s / walked_s.sum()
    regime = np.zeros(count, np.int64)
    if network.settings.regimes and network.settings.learned.regime_levels:
        shares = np.cumsum([regime.probability for regime in network.settings.regimes])
        regime = 1 + np.searchsorted(shares[:-1], random.random(count))
    return [Stretches(np.full(count, np.nan), clock_s, weight, np.zeros(count), regime, *matrices)]


def slowdown_between(before: Network, after: Network, stand_ins: list[Stretches]) -> float:
    """How many times as long the earlier evidence takes in one fit as in another, before calibration."""
    if not stand_ins:
        return 1.0
    old, new = (WeeklyMeans.of(with_spread(network, Spread())) for network in (before, after))
    return float(new.along(stand_ins[0]).sum() / old.along(stand_ins[0]).sum())
