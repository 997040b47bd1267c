"""Journeys through a span of readings, on which forecasts are scored: promises are made of whole routes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from planner.arrays import Flags, Floats, Longs, Ragged, Records, group_by, offsets
from planner.live.readings import NO_TRIP, SLOT_S
from planner.network.core import Network

_STARTING_S = 2 * SLOT_S  # journeys begin this early in the span, to leave them time
_PAUSE_S = 120  # a longer one parts two trips of a vehicle
_ROUTE_EDGES, _LEAST_ROUTE_S, _MAX_ROUTE_EDGES = (8, 20), 300, 150
_TRIES = 3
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
    """Up to so many: vehicles' own trips if most readings are of those, or else random drives."""
    if not len(readings):
        return Journeys(np.zeros(1, np.int64), readings)
    is_of_trip, start_s = readings["trip"] != NO_TRIP, int(readings["time_s"].min())
    random = np.random.default_rng(start_s)
    if is_of_trip.mean() > 0.5:
        routes = _trips(readings[is_of_trip])
        early = np.flatnonzero(routes.values["time_s"][routes.first[:-1]] < start_s + _STARTING_S)
        routes = routes.take(random.permutation(early)[:count])
    else:
        starts = np.flatnonzero(readings["time_s"] < start_s + _STARTING_S)
        routes = _drives(network, readings, readings[random.permutation(starts)[:count]], random)
    return Journeys(routes.first, routes.values)


def _trips(readings: Records) -> Ragged:
    legs = readings[np.lexsort((readings["time_s"], readings["trip"]))]
    pause_s = np.diff(legs["time_s"]) - legs["seconds"][:-1]
    is_start = np.r_[True, (np.diff(legs["trip"]) != 0) | (pause_s > _PAUSE_S)]
    return Ragged(np.r_[np.flatnonzero(is_start), len(legs)], legs)


def _drives(network: Network, readings: Records, legs: Records, random: np.random.Generator) -> Ragged:
    """From these first legs along edges that were read, to no node twice. Each takes its latest reading."""
    tail, head = network.edges.tail, network.edges.head
    keys = (readings["edge"].astype(np.int64) << _TIME_BITS) + readings["time_s"]
    order, read = np.argsort(keys), np.unique(readings["edge"])
    keys, leaving = keys[order], group_by(tail[read], len(network.nodes.ids))
    driven, visited = np.empty((len(legs), _MAX_ROUTE_EDGES), legs.dtype), [tail[legs["edge"]]]
    sizes, elapsed_s = np.zeros(len(legs), np.int64), np.zeros(len(legs))
    wanted = random.integers(*_ROUTE_EDGES, len(legs), endpoint=True)
    is_going: Flags = np.ones(len(legs), np.bool_)
    for position in range(_MAX_ROUTE_EDGES):
        driven[:, position], sizes, elapsed_s = legs, sizes + is_going, elapsed_s + legs["seconds"]
        visited.append(node := head[legs["edge"]])
        first, degree = leaving.first[node], leaving.first[node + 1] - leaving.first[node]
        choices = first + (random.random((_TRIES, len(legs))) * degree).astype(np.int64)
        edges = read[leaving.values.take(choices, mode="clip")]
        is_fresh = (head[edges][:, None] != np.array(visited)).all(axis=1) & (degree > 0)
        edge = edges[is_fresh.argmax(axis=0), np.arange(len(legs))]
        entry_s = driven["time_s"][:, 0] + elapsed_s.astype(np.int64)
        legs = readings[
            order[np.searchsorted(keys, (edge.astype(np.int64) << _TIME_BITS) + entry_s, "right") - 1]
        ]
        is_going &= (
            is_fresh.any(axis=0) & (legs["edge"] == edge) & (np.abs(entry_s - legs["time_s"]) < _STALE_S)
        )
        is_going &= (sizes < wanted) | (elapsed_s < _LEAST_ROUTE_S)
        legs["time_s"] = entry_s
        if not is_going.any():
            break
    return Ragged(offsets(sizes), driven[np.arange(_MAX_ROUTE_EDGES) < sizes[:, None]])
