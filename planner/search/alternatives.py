"""Routes that a driver would call different, by the penalty method (Bader and others 2011)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.graph.paths import Path
from planner.search.branch_and_bound import Search
from planner.search.initial_solution import find_initial_solution
from planner.traffic.metric import traversal_costs

MAX_ALTERNATIVES = 10
# An alternative spends at most this share of its time, and of its distance, on any earlier route's edges,
_MAX_SHARED = 0.7
# and drives at most this many times as long as the best.
_MAX_STRETCH = 1.5


def initial_paths(search: Search) -> list[Path]:
    """The initial solution and, if that uses an edge with a closure, the path that uses none."""
    trip, path, closures = search.trip, search.initial.path, search.trip.scenario.closures
    if not (closures and closures.keys() & trip.metric.graph.edge[path.arcs].tolist()):
        return [path]
    detour = find_initial_solution(trip.avoiding(list(closures)), search.initial.confidence)
    return [detour.path, path] if detour else [path]


def alternatives(search: Search, best: Path, count: int) -> Iterator[Path]:
    """Search again and again, each time charging more for the edges that the last path used."""
    trip, metric, graph = search.trip, search.trip.metric, search.trip.metric.graph
    by_profile, options = search.initial.legs[0].costs.by_profile, trip.options

    def arc_costs(path: Path) -> Floats:
        return traversal_costs(metric.traversals(path.arcs, path.shares), by_profile)

    listed, path, count = [best], best, min(count, MAX_ALTERNATIVES)
    for _ in range(options.tries_per_alternative * count):
        penalties = options.alternative_penalty * arc_costs(path)
        trip = replace(trip, surcharges=graph.surcharged(trip.surcharges, graph.edge[path.arcs], penalties))
        found = find_initial_solution(trip, search.initial.confidence)
        if found is None or len(listed) > count:
            return
        path = found.path
        costs, lengths_m = arc_costs(path), np.nan_to_num(metric.topology.lengths_m(path.arcs, path.shares))
        shared = [np.isin(graph.edge[path.arcs], graph.edge[other.arcs]) for other in listed]
        is_new = all(
            part[mask].sum() <= _MAX_SHARED * part.sum() for mask in shared for part in (costs, lengths_m)
        )
        if is_new and 0 < costs.sum() <= _MAX_STRETCH * arc_costs(best).sum():
            listed.append(path)
            yield path
