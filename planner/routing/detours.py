"""Ways round closed edges, and alternatives that a driver would call different."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.routing.places import Path
from planner.routing.scouting import scout
from planner.routing.search import Search
from planner.routing.trip import own_surcharges

MAX_ALTERNATIVES = 10
# An alternative spends at most this share of its time, and of its distance, on any earlier route's edges,
_MAX_SHARED = 0.7
# and drives at most this many times as long as the best.
_MAX_STRETCH = 1.5
_PENALTY = 0.25
_TRIES_PER_ALTERNATIVE = 8


def scouted_paths(search: Search) -> list[Path]:
    """The scouted path and, if that uses an edge with a closure, the path that uses none."""
    trip, path = search.trip, search.scouting.path
    if not trip.departure.closures.keys() & path.edges.tolist():
        return [path]
    detour = scout(trip.avoiding(list(trip.departure.closures)))
    return [detour.path, path] if detour else [path]


def alternatives(search: Search, best: Path, count: int) -> Iterator[Path]:
    """Scout again and again, each time charging more for the edges that the last path used."""
    trip = search.trip
    surcharges = own_surcharges(trip.surcharges, trip.departure)
    edge_profile, costs = trip.departure.model.edge_profile, search.scouting.stages[0].costs

    def leg_costs(path: Path) -> Floats:
        return np.where(path.edges >= 0, costs[edge_profile[np.maximum(path.edges, 0)]] * path.shares, 0.0)

    listed, path, count = [best], best, min(count, MAX_ALTERNATIVES)
    for _ in range(_TRIES_PER_ALTERNATIVE * count):
        surcharges[path.edges[path.edges >= 0]] += _PENALTY * leg_costs(path)[path.edges >= 0]
        scouting = scout(replace(trip, surcharges=surcharges))
        if scouting is None or len(listed) > count:
            return
        path = scouting.path
        legs = leg_costs(path)
        distances = np.nan_to_num(trip.graph.lengths_m[path.edges.clip(0)]) * path.shares * (path.edges >= 0)
        shared = [np.isin(path.edges, other.edges) for other in listed]
        is_new = all(
            part[mask].sum() <= _MAX_SHARED * part.sum() for mask in shared for part in (legs, distances)
        )
        if is_new and 0 < legs.sum() <= _MAX_STRETCH * leg_costs(best).sum():
            listed.append(path)
            yield path
