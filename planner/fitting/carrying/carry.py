"""Move a fit to a newer map of the same roads."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.assumed import road_classes
from planner.errors import InvalidInputError
from planner.fitting.carrying.overlap import in_space, overlap
from planner.fitting.learning.likeness import turn_kinds_of
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.learning.patterns import with_free_flow
from planner.fitting.readings.neighbours import without_delays_into
from planner.fitting.reports import CarryReport
from planner.graph.turns import pair_keys
from planner.network.core import ASSUMED, Network, TurnDelays
from planner.network.learned import MAX_TYPICAL_S, NO_PATTERN
from planner.network.stated import StatedTimes

_LEAST_COVERED = 0.6
_NEIGHBOURS = 9
_CLASS_APART_M = 3000.0  # a road of the next class is as unlike as one of the same class so far away
_FITTED_SETTINGS = (
    "correlation",
    "regimes",
    "leg_delay_s",
    "holidays",
    "fitted",
    "learned",
    "dynamics",
    "network_state",
)


class Carried(NamedTuple):
    network: Network
    report: CarryReport


def carry_fit(network: Network, fitted: Network) -> Carried:
    """A map with the travel times that an older map of the same roads was fitted to.

    An edge inherits by its id or, where roads were split, joined or renamed, by where it lies. A new road
    learns from similar roads nearby. Raises `InvalidInputError` if there is no fit, or no road in common.

    Args:
        network: The newer map. Times that it states are kept.
        fitted: The network to inherit from. Neither is changed.
    """
    edges, old = network.edges, fitted.edges
    if not fitted.settings.fitted:
        raise InvalidInputError("carry_from: that network was never fitted, so it has no times to carry")
    if network.settings.regimes and network.settings.regimes != fitted.settings.regimes:
        raise InvalidInputError("carry_from: the two networks have different regimes; give both the same")
    has_fit = (old.sample_size > 0) | (old.pattern != NO_PATTERN)
    shares = overlap(network, fitted).multiply(has_fit).tocsr()
    covered, donor = shares.sum(axis=1), shares.argmax(axis=1)
    is_carried = (covered >= _LEAST_COVERED) & (edges.profile == ASSUMED)
    if not is_carried.any():
        raise InvalidInputError(
            "carry_from: none of its fitted roads is on this map; check that it is of the same place"
        )

    # An edge takes as long as the parts of old edges that it runs along, in the shape of the longest.
    typical_s, old_m = WeeklyMeans.of(fitted).typical_s, np.fmax(old.length_m, 0.01)
    factor = edges.length_m * (shares @ (typical_s / old_m)) / np.maximum(covered, 1e-9) / typical_s[donor]
    factor = np.where(np.isnan(edges.length_m + old.length_m[donor]), 1, factor).round(3)

    def inherited(column: str, scale: Floats | int = 1) -> np.ndarray:
        return np.where(is_carried, getattr(old, column)[donor] * scale, getattr(edges, column))

    carried = replace(
        edges,
        sample_size=inherited("sample_size"),
        typical_s=np.minimum(inherited("typical_s", factor), MAX_TYPICAL_S).round(2),
        pattern=inherited("pattern"),
        free_flow_s=inherited("free_flow_s", factor).round(2),
    )
    settings = network.settings.model_copy(
        update={name: getattr(fitted.settings, name) for name in _FITTED_SETTINGS}
    )
    source, is_stated = np.where(is_carried, donor, -1), is_carried & (old.profile[donor] != ASSUMED)
    result = replace(
        network, settings=settings, edges=carried, turn_delays=_turn_delays(network, fitted, source)
    )
    result = _with_stated(without_delays_into(result, is_stated), fitted, is_stated, donor, factor)
    result = _with_new_roads(result, WeeklyMeans.of(network).typical_s)

    is_observed = is_carried & (carried.sample_size > 0)
    report = CarryReport(
        carried_edges=int(is_carried.sum()),
        observed_edges=int(is_observed.sum()),
        reshaped_edges=int(np.count_nonzero(is_carried & (np.abs(factor - 1) > 0.01))),
        inferred_edges=int(np.count_nonzero(result.edges.pattern != carried.pattern)),
        lost_edges=int(np.count_nonzero((old.sample_size > 0) & (shares.T @ is_carried == 0))),
    )
    return Carried(with_free_flow(result), report)


def _with_stated(
    network: Network, fitted: Network, is_stated: Flags, donor: Longs, factor: Floats
) -> Network:
    times, profile = (
        StatedTimes([r.name for r in network.settings.regimes or ()]),
        network.edges.profile.copy(),
    )
    for edge in np.flatnonzero(profile != ASSUMED).tolist():
        profile[edge] = times.add_copy(network, profile[edge])
    for edge in np.flatnonzero(is_stated).tolist():
        profile[edge] = times.add_copy(fitted, fitted.edges.profile[donor[edge]], float(factor[edge]))
    profiles, distributions = times.tables()
    return replace(
        network, edges=replace(network.edges, profile=profile), profiles=profiles, distributions=distributions
    )


def _turn_delays(network: Network, fitted: Network, source: Longs) -> TurnDelays:
    """A turn keeps its delay, and a new one changes as the others of its kind did."""
    (before, after, seconds), old = network.turn_delays, fitted.turn_delays
    known = dict(zip(pair_keys(old.before, old.after).tolist(), old.seconds.tolist(), strict=True))
    old_s = np.array([known.get(key, np.nan) for key in pair_keys(source[before], source[after]).tolist()])
    kind, is_known = turn_kinds_of(network), ~np.isnan(old_s)
    learned_s, assumed_s = (
        np.bincount(kind, values) + 1 for values in (np.nan_to_num(old_s), seconds * is_known)
    )
    seconds = np.where(is_known, old_s, (seconds * (learned_s / assumed_s)[kind]).round(1))
    # Where a new junction splits an old edge, going straight on is already in its time.
    is_kept = (source[before] != source[after]) | (source[before] < 0)
    return TurnDelays(before[is_kept], after[is_kept], seconds[is_kept])


def _with_new_roads(network: Network, assumed_s: Floats) -> Network:
    """Each is as much slower than assumed as the nearest roads of its class, and has the pattern of one."""
    from scipy.spatial import KDTree  # slow to import

    edges = network.edges
    place = np.nan_to_num(in_space(network.nodes.points[edges.tail]))
    place = np.column_stack([place, _CLASS_APART_M * road_classes(edges.road_class, edges.speed_kph)])
    known = np.flatnonzero(edges.pattern != NO_PATTERN)
    new = np.flatnonzero((edges.pattern == NO_PATTERN) & (edges.profile == ASSUMED))
    if not len(known):
        return network
    near = known[KDTree(place[known]).query(place[new], list(range(1, min(_NEIGHBOURS, len(known)) + 1)))[1]]
    typical_s, pattern = edges.typical_s.copy(), edges.pattern.copy()
    slowness = edges.typical_s[near].sum(axis=1) / assumed_s[near].sum(axis=1)
    typical_s[new], pattern[new] = (
        np.minimum(slowness * assumed_s[new], MAX_TYPICAL_S).round(2),
        pattern[near[:, 0]],
    )
    return replace(network, edges=replace(edges, typical_s=typical_s, pattern=pattern))
