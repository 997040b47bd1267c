"""Make journeys from readings that name no trips, by driving routes through them."""

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged, Records, offsets
from planner.fitting.calibration.journeys import Journeys
from planner.fitting.estimation.days import DAYTIME
from planner.live.journeys import edge_keys
from planner.network.core import Network
from planner.readers.observations.readings import Readings, make_readings
from planner.units import DAY_S

_ROUTE_EDGES = (8, 20)
_LEAST_ROUTE_S = 300
_MAX_ROUTE_EDGES = 150
_ORIGINS = 200
_UNOBSERVED_DETOUR = 5
_DAYTIME_S = (DAYTIME.start * 3600, DAYTIME.stop * 3600)
_NEAR_S = 300
_LEAST_READ_SHARE = 0.6


def single_readings(readings: Readings, count: int, edges: Flags, by_day: bool = False) -> Records:
    """A fair sample of these edges' readings, whatever the order of the file's rows."""
    random, picked = np.random.default_rng(0), []
    share = count / max(readings.by_edge[edges].sum(), 1)
    for chunk in readings.chunks():
        chunk = _in_order(chunk[edges[chunk["edge"]]])
        picked.append(chunk[random.random(len(chunk)) < share * (2 if by_day else 1)])
    sample = random.permutation(np.concatenate(picked))
    is_daytime = np.searchsorted(_DAYTIME_S, sample["clock_s"] % DAY_S, "right") == 1
    return (sample[is_daytime] if by_day and is_daytime.mean() > 0.2 else sample)[:count]


def driven_routes(network: Network, readings: Readings, count: int, is_whole: bool) -> Journeys:
    """Fastest routes, begun in the daytime. Each edge takes the time that was read as it is entered.

    Unless routes must be whole, a few edges without a reading are passed over.
    """
    random, usual_s = np.random.default_rng(0), _mean_seconds(readings)
    observed = np.flatnonzero(readings.by_edge)
    origins = random.permutation(observed)[:_ORIGINS]
    routes_from = _routes_from(network, origins, usual_s, random)
    is_origin = np.zeros(len(usual_s), np.bool_)
    is_origin[list(routes_from)] = True
    if not routes_from:
        return Journeys(
            np.zeros(1, np.int64), make_readings(observed[:0], observed[:0], usual_s[:0]), "routes"
        )
    starts = single_readings(readings, count, is_origin, by_day=True)
    choices = [routes_from[edge] for edge in starts["edge"].tolist()]
    routes = Ragged.of([some[random.integers(len(some))] for some in choices], np.int64)

    # Entry times follow from the readings, and readings from the entry times; two rounds settle them.
    seconds = expected_s = np.nan_to_num(usual_s[routes.values])
    for _ in range(2):
        before_s = np.cumsum(seconds) - seconds
        entry_s = before_s + np.repeat(starts["clock_s"] - before_s[routes.first[:-1]], routes.sizes)
        read_s, read_at_s = _read_at(readings, routes.values, np.rint(entry_s).astype(np.int64))
        if is_whole:  # a replay would already know a reading from before the departure
            read_s[read_at_s < np.repeat(starts["clock_s"], routes.sizes)] = np.nan
        seconds = np.where(np.isnan(read_s), expected_s, read_s)
    is_read = ~np.isnan(read_s)
    read = np.add.reduceat(is_read, routes.first[:-1])
    journeys = Journeys(
        offsets(read), make_readings(routes.values, np.rint(entry_s), read_s)[is_read], "routes"
    )
    return journeys.take(
        np.flatnonzero(read >= np.maximum(routes.sizes * (is_whole or _LEAST_READ_SHARE), 2))
    )


def _mean_seconds(readings: Readings) -> Floats:
    totals, rows = np.zeros((2, len(readings.by_edge)))
    for chunk in readings.chunks():
        totals += np.bincount(chunk["edge"], chunk["seconds"], len(totals))
        rows += np.bincount(chunk["edge"], minlength=len(rows))
    return totals / np.where(rows > 0, rows, np.nan)


def _routes_from(
    network: Network, origins: Longs, usual_s: Floats, random: np.random.Generator
) -> dict[int, list[list[int]]]:
    """Some routes that begin with each of these edges, and keep to observed edges where they can."""
    from scipy.sparse import csgraph, csr_array  # slow to import

    edges, nodes = network.edges, len(network.nodes.ids)
    is_observed = ~np.isnan(usual_s)
    cost = np.where(is_observed, usual_s, _UNOBSERVED_DETOUR * np.nanmedian(usual_s))
    by_cost = np.argsort(cost, kind="stable")
    pairs, cheapest = np.unique(
        (edges.tail.astype(np.int64) * nodes + edges.head)[by_cost], return_index=True
    )
    arcs = by_cost[cheapest]
    graph = csr_array((cost[arcs], (edges.tail[arcs], edges.head[arcs])), (nodes, nodes))
    reach_s = max(3 * _LEAST_ROUTE_S, 2 * _ROUTE_EDGES[1] * float(np.nanmean(usual_s)))

    routes_from: dict[int, list[list[int]]] = {}
    for origin in origins.tolist():
        head = edges.head[origin]
        seconds, previous = csgraph.dijkstra(graph, indices=head, return_predecessors=True, limit=reach_s)
        ends = np.flatnonzero(previous >= 0)
        arc_into = np.zeros(nodes, np.int64)
        arc_into[ends] = arcs[np.searchsorted(pairs, previous[ends].astype(np.int64) * nodes + ends)]
        routes = []
        for end in random.permutation(ends[is_observed[arc_into[ends]]])[:40].tolist():
            path = []
            while end != head:
                path.append(int(arc_into[end]))
                end = previous[end]
            if edges.head[path[-1]] != edges.tail[origin]:
                lasting = np.searchsorted(seconds[edges.head[path[::-1]]], _LEAST_ROUTE_S) + 1
                size = int(np.clip(lasting, random.integers(*_ROUTE_EDGES, endpoint=True), _MAX_ROUTE_EDGES))
                routes.append([origin, *reversed(path)][:size])
        if routes:
            routes_from[origin] = routes
    longest = max((len(route) for routes in routes_from.values() for route in routes), default=0)
    least = min(_ROUTE_EDGES[0], longest // 2 + 1)
    long_enough = {edge: [r for r in routes if len(r) >= least] for edge, routes in routes_from.items()}
    return {edge: routes for edge, routes in long_enough.items() if routes}


def _in_order(chunk: Records) -> Records:
    return chunk[np.argsort(edge_keys(chunk["edge"], chunk["clock_s"]), kind="stable")]


def _read_at(readings: Readings, edge: Longs, clock_s: Longs) -> tuple[Floats, Longs]:
    """The nearest reading, or NaN, and its time. One stamped on a regular clock is of the step after it."""
    interval_s = min(readings.interval_s or 0, 3600)
    wanted, seconds = edge_keys(edge, clock_s - interval_s // 2), np.full(len(edge), np.nan)
    times_s = clock_s.copy()
    for chunk in map(_in_order, readings.chunks()):
        keys = edge_keys(chunk["edge"], chunk["clock_s"])
        nearest = np.searchsorted((keys[:-1] + keys[1:]) // 2, wanted, "right")
        is_near = np.abs(keys[nearest] - wanted) <= max(_NEAR_S, interval_s // 2)
        seconds[is_near] = chunk["seconds"][nearest[is_near]]
        times_s[is_near] = chunk["clock_s"][nearest[is_near]]
    return seconds, times_s
