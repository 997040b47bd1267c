"""Set up the hidden Markov model for runs of pings, and find its likeliest paths."""

from typing import Any

import numpy as np

from planner.arrays import Flags, Floats, Longs, Records, enlarged, untouched
from planner.cancel import start_timer, stop_if_cancelled
from planner.kernels.matching.candidates import CANDIDATE
from planner.kernels.matching.lattice import LABEL, NONE, STATE, Costs, Lattice, Matches, Pings
from planner.kernels.matching.placing import Placed, place_pings
from planner.kernels.matching.viterbi import match_runs
from planner.matching.roads import Roads

_MAX_CANDIDATES = 24
_RADIUS_NOISES, _RADII_M = 8.0, (60.0, 400.0)
# The more noise and the longer the interval, the more a real path's length differs from the straight line's.
_NOISES_PER_NAT, _METRES_PER_NAT_SECOND, _LONGEST_INTERVAL_S = 1.5, 1.2, 120.0
_COSTS = Costs(
    max_speed=np.nan,
    turning_round_m=120.0,
    turning_round_nats=3.0,
    outlier_nats=9.0,
    end_outlier_nats=30.0,
    beam_m=500.0,
)
_ROWS_PER_PING, _LEAST_ROWS = 16, 1000  # a first guess; the arrays grow if it is too few


def decode(
    roads: Roads, points: Floats, seconds: Floats, first_ping: Longs, noise_m: Floats, max_speed: float
) -> Matches:
    """`first_ping` parts the runs, and `noise_m` is by ping."""
    count, graph = len(points), roads.graph
    per_nat = _NOISES_PER_NAT * noise_m + _METRES_PER_NAT_SECOND * _intervals_s(seconds, first_ping)
    # Whole numbers add up exactly, so a run's match does not depend on the runs before it.
    per_nat = np.rint(per_nat)
    pings = Pings(points, seconds, noise_m, (_RADIUS_NOISES * noise_m).clip(*_RADII_M), per_nat)
    nats_before, costs = np.append(0.0, np.cumsum(per_nat)), _COSTS._replace(max_speed=max_speed)

    state_count = _MAX_CANDIDATES * int(np.diff(first_ping).max(initial=1))
    step_count, row_count = _ROWS_PER_PING * state_count, _ROWS_PER_PING * count + _LEAST_ROWS
    lattice = Lattice(
        states=np.empty(state_count, STATE),
        first_state=np.empty(count + 1, np.int64),
        steps=np.empty(step_count, np.int32),
        candidates=np.empty(_MAX_CANDIDATES, CANDIDATE),
        arrivals=np.empty(_MAX_CANDIDATES, STATE),
        **_search_arrays(roads),
        timer=start_timer(np.inf),
    )
    matches = Matches(
        row_count=np.zeros(1, np.int64),
        edge=np.empty(row_count, np.int32),
        from_share=np.empty(row_count),
        to_share=np.empty(row_count),
        piece=np.empty(row_count, np.int64),
        ping_row=np.full(count, NONE),
        ping_share=np.zeros(count),
        has_road=np.zeros(count, np.bool_),
    )
    run, by_row = 0, ("edge", "from_share", "to_share", "piece")
    while True:
        stop_if_cancelled()
        run = match_runs(graph, roads.index, pings, first_ping, nats_before, costs, lattice, matches, run)
        if run == len(first_ping) - 1:
            return matches._replace(**{n: getattr(matches, n)[: matches.row_count[0]] for n in by_row})
        step_count *= 2
        row_count = max(row_count, 2 * int(matches.row_count[0]) + step_count // _MAX_CANDIDATES)
        lattice = lattice._replace(steps=np.empty(step_count, np.int32))
        matches = matches._replace(**{n: enlarged(getattr(matches, n), row_count) for n in by_row})


def place(roads: Roads, matches: Matches, points: Floats, is_anchor: Flags, noise_m: Floats) -> Placed:
    """`matches` are of the anchors among `points`."""
    rows, pings = len(matches.edge), len(points)
    placed = Placed(
        first_edge=np.empty(rows + 1, np.int64),
        first_ping=np.empty(rows + 1, np.int64),
        edge=np.empty(rows, np.int32),
        from_share=np.empty(rows),
        to_share=np.empty(rows),
        row=np.empty(pings, np.int64),
        share=np.empty(pings),
        pings=np.empty(pings, np.int64),
    )
    anchors = np.append(np.flatnonzero(is_anchor), pings)
    trips = place_pings(matches, roads.length_m, points, anchors, noise_m, np.empty(rows + 1), placed)
    sizes = [trips + 1] * 2 + [placed.first_edge[trips]] * 3 + [placed.first_ping[trips]] * 3
    columns: list[Any] = list(placed)
    return Placed._make(column[:size] for column, size in zip(columns, sizes, strict=True))


def _search_arrays(roads: Roads) -> dict[str, Records]:
    """A search leaves these ready for the next."""
    graph, arrays = roads.graph, vars(roads.scratch)
    if not arrays:
        # Each turn pushes at most once, and so does turning round, and each way from each state.
        heap_size = len(graph.turns) + len(graph.links) + 64 * _MAX_CANDIDATES
        arrays.update(
            slot=untouched((len(graph.first_link),), np.int32),
            labels=untouched((len(graph.links),), LABEL),
            heap=untouched((heap_size,), np.int64),
            searches=np.zeros(1, np.int64),
        )
    return arrays


def _intervals_s(seconds: Floats, first_ping: Longs) -> Floats:
    """By ping, the mean of the intervals on either side of it within its run."""
    sides, is_within = np.empty(len(seconds) + 1), np.ones(len(seconds) + 1)
    sides[1:-1] = np.minimum(seconds[1:] - seconds[:-1], _LONGEST_INTERVAL_S)
    sides[first_ping] = is_within[first_ping] = 0.0
    return (sides[:-1] + sides[1:]) / np.maximum(is_within[:-1] + is_within[1:], 1)
