"""Routes that a driver would call different, by the penalty method (Bader and others 2011)."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from planner.arrays import Floats
from planner.graph.paths import Path
from planner.search.branch_and_bound import Search
from planner.search.initial_solution import find_initial_solution
from planner.traffic.scenario import mean_costs

MAX_ALTERNATIVES = 10
# An alternative spends at most this share of its time, and of its distance, on any earlier route's edges,
_MAX_SHARED = 0.7
# and drives at most this many times as long as the best.
_MAX_STRETCH = 1.5


def avoiding_closures(search: Search, horizon: int) -> Path | None:
    """If the initial solution can meet a closure within `horizon` steps, a path that cannot."""
    trip = search.trip
    if (
        trip.scenario.closures.is_empty
        or not trip.scenario.closed_by(horizon, search.initial.path.arcs).any()
    ):
        return None
    is_closed = trip.scenario.closed_by(horizon, np.arange(len(trip.metric.graph.edge), dtype=np.int32))
    surcharges = np.where(
        is_closed, np.float32(inf), trip.surcharges if len(trip.surcharges) else np.float32(0)
    )
    detour = find_initial_solution(replace(trip, surcharges=surcharges), search.initial.confidence)
    return detour.path if detour else None


def alternatives(search: Search, best: Path, count: int) -> Iterator[Path]:
    """Search again and again, each time charging more for the edges that the last path used."""
    trip, metric, graph = search.trip, search.trip.metric, search.trip.metric.graph
    by_profile, options = search.initial.means, trip.options

    def arc_costs(path: Path) -> Floats:
        return mean_costs(trip.scenario.traversals(path.arcs, path.shares), by_profile)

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
