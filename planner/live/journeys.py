"""Journeys through a span of readings, on which forecasts are scored: promises are made of whole routes."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Floats, Ints, Longs, Ragged, Records, group_by, offsets
from planner.live.readings import NO_TRIP, SLOT_S
from planner.network.core import Network

_STARTING_S = 2 * SLOT_S  # journeys begin this early in the span, to leave them time
_PAUSE_S = 120
_LEAST_REACH_S, _REACH_EDGES, _MAX_ROUTE_EDGES = 600, 16, 150
_STALE_S = 2 * SLOT_S
_TIME_BITS = 34


class Journeys(NamedTuple):
    """Journey `j` has the legs from `first[j]` to `first[j + 1]`: readings, timed as it entered each edge."""

    first: Longs
    legs: Records

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        sizes = np.concatenate([np.diff(part.first) for part in parts])
        return cls(offsets(sizes), np.concatenate([part.legs for part in parts]))

    @property
    def are_trips(self) -> bool:
        return bool((self.legs["trip"] != NO_TRIP).any())

    @property
    def seconds(self) -> Floats:
        return np.add.reduceat(self.legs["seconds"].astype(np.float64), self.first[:-1])

    @property
    def start_s(self) -> Longs:
        return self.legs["time_s"][self.first[:-1]]


def journeys_in(network: Network, readings: Records, count: int) -> Journeys:
    """Up to so many: vehicles' own trips if most readings are of those, or else fastest routes."""
    if not len(readings):
        return Journeys(np.zeros(1, np.int64), readings)
    is_of_trip, start_s = readings["trip"] != NO_TRIP, int(readings["time_s"].min())
    random = np.random.default_rng(start_s)
    if is_of_trip.mean() > 0.5:
        routes = trips_in(readings[is_of_trip], "time_s", _PAUSE_S)
        early = np.flatnonzero(routes.values["time_s"][routes.first[:-1]] < start_s + _STARTING_S)
        routes = routes.take(random.permutation(early)[:count])
    else:
        early = np.flatnonzero(readings["time_s"] < start_s + _STARTING_S)
        starts = readings[random.permutation(early)[:count]]
        routes = _driven(
            readings, _fastest_routes(network, readings, starts["edge"], random), starts["time_s"]
        )
    return Journeys(routes.first, routes.values)


def trips_in(readings: Records, time: str, longest_pause_s: float) -> Ragged:
    """The readings of each trip, in the order of their field `time`. A longer pause parts two trips."""
    legs = readings[np.lexsort((readings[time], readings["trip"]))]
    pause_s = np.diff(legs[time]) - legs["seconds"][:-1]
    is_start = np.r_[True, (np.diff(legs["trip"]) != 0) | (pause_s > longest_pause_s)][: len(legs)]
    return Ragged(np.r_[np.flatnonzero(is_start), len(legs)], legs)


def edge_keys(edge: Ints | Longs, time_s: Longs) -> Longs:
    """Numbers that sort by edge, and then by time."""
    return (edge.astype(np.int64) << _TIME_BITS) + time_s


def _fastest_routes(
    network: Network, readings: Records, first_edges: Ints, random: np.random.Generator
) -> Longs:
    """A row of edges from each of these to a random one in the outer half of its reach, filled up with -1.

    They keep to edges that were read, and are the fastest on a usual day, as those that we recommend
    mostly are. A random walk has more side roads, whose promises fare otherwise in a peak.
    """
    from scipy.sparse import csgraph, csr_array  # slow to import

    read, example = np.unique(readings["edge"], return_index=True)
    usual_s = readings["seconds"][example] / (1.0 + readings["excess"][example]).clip(1e-6)
    tail, head = network.edges.tail[read], network.edges.head[read]
    # The vertices of this graph are those edges, and its arcs the turns between them.
    onward = group_by(tail, len(network.nodes.ids)).take(head)
    before, after = np.repeat(np.arange(len(read)), onward.sizes), onward.values
    before, after = (column[head[after] != tail[before]] for column in (before, after))
    turns = csr_array((usual_s[after], (before, after)), (len(read), len(read)))
    reach_s, routes = max(_LEAST_REACH_S, _REACH_EDGES * usual_s.mean()), []
    for origin in read.searchsorted(first_edges).tolist():
        seconds, previous = csgraph.dijkstra(turns, indices=origin, return_predecessors=True, limit=reach_s)
        ends = np.flatnonzero(np.isfinite(seconds))
        route = [random.choice(ends[seconds[ends] >= seconds[ends].max() / 2])]
        while route[-1] != origin:
            route.append(previous[route[-1]])
        routes.append(read[route[::-1]][:_MAX_ROUTE_EDGES])
    return np.array(list(zip_longest(*routes, fillvalue=-1)), np.int64).T


def _driven(readings: Records, routes: Longs, start_s: Longs) -> Ragged:
    """Each edge takes its latest reading on entry, or else its next. A route ends where none is near."""
    keys = edge_keys(readings["edge"], readings["time_s"])
    keys = keys[order := np.argsort(keys)]
    driven, is_going = np.empty(routes.shape, readings.dtype), np.empty(routes.shape, np.bool_)
    elapsed_s = np.zeros(len(routes))
    for position, edge in enumerate(routes.T):
        entry_s = start_s + elapsed_s.astype(np.int64)
        wanted = edge_keys(edge, entry_s)
        later = keys.searchsorted(wanted, "right")
        row = (later - (wanted - keys[later - 1] < _STALE_S) * (later > 0)).clip(max=len(keys) - 1)
        legs, is_going[:, position] = readings[order[row]], np.abs(keys[row] - wanted) < _STALE_S
        legs["time_s"] = entry_s
        driven[:, position], elapsed_s = legs, elapsed_s + legs["seconds"]
    is_going = np.logical_and.accumulate(is_going, axis=1)
    return Ragged(offsets(is_going.sum(axis=1)), driven[is_going])
