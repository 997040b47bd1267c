"""Measure what the paper claims: the three groupings, and the search with each of its parts off.

python -m benchmarks.method --seed 7 columbus.osm.pbf
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, random_trips
from planner import Router, read_network
from planner.kernels.search.corridor import SINK
from planner.kernels.search.value_function import BLOCK, DONE
from planner.kernels.time.weights import THETAS
from planner.routing import prospects, search
from planner.routing.rounds import rules_of_rounds

DEPART_AT = f"{WEEKDAY}T08:00"
GROUPINGS = ("positional", "most_probable", "equal_width")
pass_backward = prospects.pass_backward


def mean_of(step_cdf):
    return np.diff(step_cdf.cdf, prepend=0) @ step_cdf.seconds


def compare_groupings(router, trips):
    routes = [router.route(trip).routes[0].edges for trip in trips]
    table_header("Superstates", *(f"`{grouping}`" for grouping in GROUPINGS))
    for max_states in (8, 32, 128):
        cells = []
        for grouping in GROUPINGS:
            options = {"depart_at": DEPART_AT, "max_states": max_states, "grouping": grouping}
            times_ms, scored = zip(
                *(timed(router.evaluate, options | {"edges": edges}) for edges in routes), strict=True
            )
            widths_s = [mean_of(route.bounds.lower) - mean_of(route.bounds.upper) for route in scored]
            cells.append(f"{np.median(widths_s):,.1f} s in {np.median(times_ms):.0f} ms")
        table_row(max_states, *cells)


def with_rules(**changes):
    def changed(*arguments):
        return dict.fromkeys(rules._replace(**changes) for rules in rules_of_rounds(*arguments))

    return patch.object(search, "rules_of_rounds", changed)


def pass_without_bound(
    traffic, corridor, potentials, probabilities, goal, bar, precision, utilities, *scratch
):
    """Open the same windows over the whole corridor, but fill them from the potentials alone."""
    outcome = pass_backward(
        traffic, corridor, potentials, probabilities, goal, 0.0, precision, utilities, *scratch
    )
    if outcome[0] != DONE:
        return outcome
    for vertex in np.setdiff1d(np.flatnonzero(utilities.is_reached), [SINK]):
        for lanes, (offset, first, size) in zip(
            potentials.to_sink[vertex], utilities.windows[vertex], strict=True
        ):
            spare = goal.deadline - first - np.arange(-BLOCK, size).clip(0) - lanes[1:-1, None]
            if size:
                utilities.values[offset - BLOCK : offset + size] = np.exp(
                    (THETAS[1:-1, None] * spare).min(axis=0).clip(None, 0)
                )
    return outcome


def switch_parts_off(router, trips, tolerance):
    variants = {
        "Everything": nullcontext(),
        "No aggregation": with_rules(group_cost=0.0),
        "No dominance": with_rules(lead_slack=-1.0),
        "No backward bound": patch.object(prospects, "pass_backward", pass_without_bound),
    }
    for name, variant in variants.items():
        options = {"tolerance": tolerance, "time_limit_s": 0.5}
        with variant:
            times_ms, replies = zip(*(timed(router.route, trip | options) for trip in trips), strict=True)
        proven = sum(reply.certificate.status == "proven" for reply in replies)
        labels, states = (
            np.mean([getattr(r.search, count) for r in replies]) for count in ("labels", "states_after")
        )
        table_row(
            tolerance, name, spread(times_ms), f"{labels:,.0f}", f"{states:,.0f}", f"{proven} of {len(trips)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    options = parser.parse_args()
    router = Router(read_network(options.map))
    trips = random_trips(router, DEPART_AT, options.seed, 40)
    compare_groupings(router, trips[:10])
    print()
    table_header("Tolerance", "Search", "Median / p95, ms", "Mean labels", "Mean states", "Proven in 0.5 s")
    for tolerance in (0.001, 0.00001):
        switch_parts_off(router, trips, tolerance)


if __name__ == "__main__":
    main()
