"""The likeliest path through each run of pings (Newson and Krumm 2009), with outliers and breaks.

A ping may be passed over, at a price. When too many in a row cannot be reached, the path so far is
written out and a new one begins.
"""

import numpy as np

from planner.arrays import Floats, Longs
from planner.kernels.graph.nearest import EdgeIndex
from planner.kernels.matching.candidates import find_candidates
from planner.kernels.matching.lattice import NONE, Costs, Lattice, Links, Matches, Pings
from planner.kernels.matching.transitions import marked_start, offset_cost, reach_candidates
from planner.kernels.runtime.jit import helper, inlined, kernel
from planner.kernels.runtime.timer import runs_out

# So many pings in a row may be outliers, or up to the second figure if they span only the third.
_OUTLIERS, _BRIEF_OUTLIERS, _BRIEF_S = 2, 10, 30.0
_REWOUND_PINGS, _WIDER = 50, 6.0  # before a break is accepted
_WORK_PER_PING = 5000.0
_UNFINISHED = -2


@kernel
def match_runs(
    graph: Links,
    index: EdgeIndex,
    pings: Pings,
    first_ping: Longs,
    nats_before: Floats,
    costs: Costs,
    lattice: Lattice,
    matches: Matches,
    first_run: int,
) -> int:
    """Match the runs from `first_run` on. Return their end, or the one in which room or time ran out.

    `nats_before` is the running sum of `metres_per_nat`.
    """
    for run in range(first_run, len(first_ping) - 1):
        begin, end, row_count = first_ping[run], first_ping[run + 1], matches.row_count[0]
        matches.ping_row[begin:end] = NONE
        while begin < end:
            last = _forward(graph, index, pings, nats_before, costs, lattice, matches, begin, end)
            if last == _UNFINISHED or (last != NONE and not _write_path(graph, lattice, matches, last)):
                matches.row_count[0] = row_count
                return run
            begin = begin + 1 if last == NONE else lattice.states[last].ping + 1
    return len(first_ping) - 1


@helper
def _forward(
    graph: Links,
    index: EdgeIndex,
    pings: Pings,
    nats_before: Floats,
    costs: Costs,
    lattice: Lattice,
    matches: Matches,
    begin: int,
    end: int,
) -> int:
    """Make the states of the pings from `begin`, as far as roads join them. Return the best last one."""
    first_state, states = lattice.first_state, lattice.states
    first_state[begin], lattice.steps[0], ping, wide_until = 0, 1, begin, begin
    while ping < end:
        lon, lat = pings.points[ping, 0], pings.points[ping, 1]
        count = find_candidates(index, graph.twin, lon, lat, pings.radius_m[ping], lattice.candidates)
        matches.has_road[ping] = count > 0
        if ping == begin and not count:
            return NONE
        beam_m = costs.beam_m * (_WIDER if ping < wide_until else 1.0)
        has_room = _add_states(graph, pings, nats_before, costs, lattice, begin, end, ping, count, beam_m)
        if not has_room or runs_out(lattice.timer, _WORK_PER_PING):
            return _UNFINISHED
        reached, ping = states[first_state[ping + 1] - 1].ping, ping + 1
        if reached < _earliest_source(pings.seconds, begin, min(ping, end - 1)):
            if reached + 1 < wide_until or not matches.has_road[reached + 1 : ping].any():
                break
            # The road that leads on may have been dropped from the beam some way back.
            ping, wide_until = max(reached - _REWOUND_PINGS, wide_until, begin), ping
    return _best_ending(pings, nats_before, costs, lattice, begin, states[first_state[ping] - 1].ping)


@helper
def _add_states(
    graph: Links,
    pings: Pings,
    nats_before: Floats,
    costs: Costs,
    lattice: Lattice,
    begin: int,
    end: int,
    ping: int,
    count: int,
    beam_m: float,
) -> bool:
    """One for each of the ping's `count` candidates that is reached within the beam. False if out of room."""
    candidates, arrivals = lattice.candidates, lattice.arrivals
    best, may_start = np.inf, ping == begin or ping <= min(begin + _OUTLIERS, end - 2)
    for i in range(count):
        candidate, arrival = candidates[i], arrivals[i]
        lattice.slot[candidate.edge], arrival.cost = i + 1, np.inf
        candidate.cost = offset_cost(candidate.offset_m, pings.noise_m[ping], pings.metres_per_nat[ping])
        if may_start:
            arrival.cost = candidate.cost + costs.end_outlier_nats * (nats_before[ping] - nats_before[begin])
            arrival.link, arrival.share, arrival.parent = (
                graph.first_link[candidate.edge],
                candidate.share,
                NONE,
            )
            best = min(best, arrival.cost)
    if count and ping > begin:
        earliest = _earliest_source(pings.seconds, begin, ping)
        best = reach_candidates(
            graph, pings, costs, lattice, nats_before, earliest, ping, count, best, beam_m
        )
    for i in range(count):
        lattice.slot[candidates[i].edge] = 0

    lattice.first_state[ping + 1], has_room = lattice.first_state[ping], True
    for i in range(count):
        if has_room and arrivals[i].cost < best + beam_m:
            has_room = _keep(lattice, i, ping)
    return has_room


@inlined
def _earliest_source(seconds: Floats, begin: int, ping: int) -> int:
    """The first ping from which `ping` may be reached, with all between them taken for outliers."""
    source = max(ping - 1 - _OUTLIERS, begin)
    while source > max(ping - 1 - _BRIEF_OUTLIERS, begin) and seconds[ping] - seconds[source - 1] <= _BRIEF_S:
        source -= 1
    return source


@helper
def _keep(lattice: Lattice, arrival: int, ping: int) -> bool:
    """Make an arrival a state, and save its path before the next search overwrites the labels."""
    steps, position = lattice.steps, lattice.first_state[ping + 1]
    lattice.states[position] = lattice.arrivals[arrival]
    lattice.first_state[ping + 1] += 1
    state = lattice.states[position]
    state.ping, state.previous, state.turned, state.first_step = ping, NONE, False, steps[0]
    link, parent = state.link, state.parent
    while parent != NONE:
        if steps[0] == len(steps):
            return False
        if parent < 0:
            state.previous, state.turned = marked_start(parent)
        if parent >= 0 or state.turned:
            steps[steps[0]] = link
            steps[0] += 1
        link, parent = parent, lattice.labels[parent].parent if parent >= 0 else NONE
    state.end_step = steps[0]
    return True


@helper
def _best_ending(
    pings: Pings, nats_before: Floats, costs: Costs, lattice: Lattice, begin: int, reached: int
) -> int:
    """Of the last pings that were reached, any may be outliers. A path of two pings beats one of one."""
    best, least, is_path = NONE, np.inf, False
    earliest = _earliest_source(pings.seconds, begin, reached)
    for position in range(lattice.first_state[earliest], lattice.first_state[reached + 1]):
        state = lattice.states[position]
        cost = state.cost + costs.end_outlier_nats * (nats_before[reached + 1] - nats_before[state.ping + 1])
        has_previous = state.previous != NONE
        if has_previous > is_path or (has_previous == is_path and cost < least):
            best, least, is_path = position, cost, has_previous
    return best


@helper
def _write_path(graph: Links, lattice: Lattice, matches: Matches, last: int) -> bool:
    """Follow the states back from `last`, and write their rows from the end. False if there is no room."""
    states, first_row, size, position = lattice.states, matches.row_count[0], 1, last
    if states[last].previous == NONE:
        return True
    while position != NONE:
        size += states[position].end_step - states[position].first_step
        position = states[position].previous
    if first_row + size > len(matches.edge):
        return False
    matches.row_count[0] += size
    for row in range(first_row, first_row + size):
        matches.from_share[row], matches.to_share[row], matches.piece[row] = 0.0, 1.0, first_row

    row, position = first_row + size - 1, last
    matches.to_share[row] = states[last].share
    while position != NONE:
        state = states[position]
        matches.ping_row[state.ping], matches.ping_share[state.ping] = row, state.share
        for link in lattice.steps[state.first_step : state.end_step]:
            matches.edge[row] = graph.links[link].edge
            row -= 1
        if state.turned:
            share = states[state.previous].share
            matches.to_share[row], matches.from_share[row + 1] = share, 1 - share
        if state.previous == NONE:
            matches.edge[row], matches.from_share[row] = graph.links[state.link].edge, state.share
        position = state.previous
    return True
