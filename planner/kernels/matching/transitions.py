"""One step of Viterbi's algorithm, as one A* search.

Costs add up along a path, so a search that starts from all earlier states at once, each at its own cost,
reaches every candidate of the next ping by its best predecessor. No table of pairs is needed.
"""

import math
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.kernels.matching.lattice import NONE, Costs, Lattice, Links, Pings
from planner.kernels.matching.plane import apart_m, east_north, norm, squash_at
from planner.kernels.runtime.heap import first_priority, pop, push
from planner.kernels.runtime.jit import helper, inlined
from planner.kernels.runtime.timer import add_work

_WORK_PER_LINK = 200.0
_TAIL_DEGREES = 4.0  # of Student's t: among buildings, large errors are far commoner than a normal law allows


class _Target(NamedTuple):
    lon: float
    lat: float
    squash: float
    noise_m: float
    radius_m: float
    metres_per_nat: float
    base: float  # no path costs less, so priorities above it are not negative


@inlined
def offset_cost(offset_m: float, noise_m: float, metres_per_nat: float) -> float:
    return metres_per_nat * (_TAIL_DEGREES + 1) / 2 * math.log1p((offset_m / noise_m) ** 2 / _TAIL_DEGREES)


@inlined
def start_mark(state: int, has_turned: bool) -> int:
    return -2 - 2 * state - has_turned


@inlined
def marked_start(mark: int) -> tuple[int, bool]:
    return (-2 - mark) >> 1, (-2 - mark) & 1 == 1


@helper
def reach_candidates(
    graph: Links,
    pings: Pings,
    costs: Costs,
    lattice: Lattice,
    nats_before: Floats,
    earliest: int,
    ping: int,
    count: int,
    best: float,
    beam_m: float,
) -> float:
    """Improve the arrivals at the `count` candidates of `ping`, from the states of `earliest` and later.

    `best` is the least cost of an arrival, before and after. Those within the beam of it are exact.
    """
    links, labels, heap, states = graph.links, lattice.labels, lattice.heap, lattice.states
    lon, lat, per_nat = pings.points[ping, 0], pings.points[ping, 1], pings.metres_per_nat[ping]
    base = np.inf
    for source in range(earliest, ping):
        handicap = _handicap(graph, pings, costs, nats_before, source, ping)
        for state in range(lattice.first_state[source], lattice.first_state[source + 1]):
            base = min(base, states[state].cost + handicap)
    target = _Target(lon, lat, squash_at(lat), pings.noise_m[ping], pings.radius_m[ping], per_nat, base)
    turning_round = costs.turning_round_m + costs.turning_round_nats * per_nat
    lattice.searches[0] += 1
    heap[0] = 0

    for source in range(ping - 1, earliest - 1, -1):
        handicap = _handicap(graph, pings, costs, nats_before, source, ping)
        range_m = costs.max_speed * (pings.seconds[ping] - pings.seconds[source]) + target.radius_m
        for state in range(lattice.first_state[source], lattice.first_state[source + 1]):
            link, share, cost = states[state].link, states[state].share, states[state].cost + handicap
            mark = start_mark(state, False)
            best = min(best, _drive(graph, lattice, target, link, share, cost, range_m, mark))
            if links[link].reverse != NONE:
                link, cost, mark = links[link].reverse, cost + turning_round, start_mark(state, True)
                best = min(best, _drive(graph, lattice, target, link, 1 - share, cost, range_m, mark))

    limit = _useful_limit(lattice, count, best + beam_m)
    while heap[0] and base + first_priority(heap) < limit:
        link = pop(heap)
        if labels[link].is_settled:
            continue
        labels[link].is_settled = True
        add_work(lattice.timer, _WORK_PER_LINK)
        cost, range_m, reverse, arrived = labels[link].cost, labels[link].range_m, links[link].reverse, np.inf
        for turn in graph.turns[links[link].first_turn : links[link].end_turn]:
            arrived = min(
                arrived, _drive(graph, lattice, target, turn.link, 0.0, cost + turn.cost, range_m, link)
            )
        if reverse != NONE:
            arrived = min(
                arrived, _drive(graph, lattice, target, reverse, 0.0, cost + turning_round, range_m, link)
            )
        if arrived < np.inf:
            best = min(best, arrived)
            limit = _useful_limit(lattice, count, best + beam_m)
    return best


@inlined
def _useful_limit(lattice: Lattice, count: int, most: float) -> float:
    """The priority beyond which no path can improve an arrival and still cost under `most`.

    A priority counts the way to the ping itself, but a path ends at a candidate and pays for its offset.
    """
    limit = -np.inf
    for i in range(count):
        candidate = lattice.candidates[i]
        limit = max(limit, min(lattice.arrivals[i].cost, most) - candidate.cost + candidate.offset_m)
    return limit


@helper
def _handicap(graph: Links, pings: Pings, costs: Costs, nats_before: Floats, source: int, ping: int) -> float:
    """What every path between two pings adds: the outliers between them, less the straight distance."""
    skipped = costs.outlier_nats * (nats_before[ping] - nats_before[source + 1])
    return skipped - graph.usual_cost * apart_m(pings.points, source, ping)


@inlined
def _drive(
    graph: Links,
    lattice: Lattice,
    target: _Target,
    link: int,
    share: float,
    cost: float,
    range_m: float,
    parent: int,
) -> float:
    """Go along a link from `share` of it to its end. Return the cost of any arrival that this improves."""
    road, label, arrival_cost = graph.links[link], lattice.labels[link], np.inf
    slot = lattice.slot[road.edge]
    if slot > 0:
        candidate, arrival = lattice.candidates[slot - 1], lattice.arrivals[slot - 1]
        # A ping that falls behind the vehicle is noise: the vehicle stood still.
        ahead, behind = max(candidate.share - share, 0.0), max(share - candidate.share, 0.0)
        total = cost + ahead * road.cost + candidate.cost
        if behind > 0 and total < arrival.cost:
            offset_m = norm(candidate.offset_m, behind * road.length_m)
            is_near = offset_m <= target.radius_m
            total = cost + offset_cost(offset_m, target.noise_m, target.metres_per_nat) if is_near else np.inf
        if total < arrival.cost and ahead * road.length_m <= range_m:
            arrival.link, arrival.share, arrival.parent = link, max(candidate.share, share), parent
            arrival.cost = arrival_cost = total

    cost, range_m = cost + (1 - share) * road.cost, range_m - (1 - share) * road.length_m
    if label.search != lattice.searches[0] or (cost < label.cost and not label.is_settled):
        east, north = east_north(graph.end_points, link, target.lon, target.lat, target.squash)
        remaining_m = norm(east, north)
        if remaining_m - target.radius_m <= range_m:
            label.cost, label.range_m, label.parent = cost, range_m, parent
            label.search, label.is_settled = lattice.searches[0], False
            push(lattice.heap, max(cost + remaining_m - target.base, 0.0), link)
    return arrival_cost
