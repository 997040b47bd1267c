"""Measure what the paper claims: the three groupings, and the search with each of its parts off.

python -m benchmarks.method --seed 7 columbus.osm.pbf
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, random_trips
from planner import Router, read_network
from planner.search.options import MarginShares, SearchOptions

DEPART_AT = f"{WEEKDAY}T08:00"
GROUPINGS = ("positional", "most_probable", "equal_width")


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


def switch_parts_off(network, trips, tolerance):
    variants = {
        "Everything": SearchOptions(),
        "No aggregation": SearchOptions(shares=MarginShares(aggregation=0)),
        "No dominance": SearchOptions(uses_dominance=False),
        "No backward bound": SearchOptions(uses_backward_pass=False),
    }
    for name, options in variants.items():
        router = Router(network, options)
        queries = [trip | {"tolerance": tolerance, "time_limit_s": 0.5} for trip in trips]
        for query in queries:  # a new router has no hierarchy or lower bounds yet
            router.route(query | {"time_limit_s": 0.02})
        times_ms, replies = zip(*(timed(router.route, query) for query in queries), strict=True)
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
        switch_parts_off(router.network, trips, tolerance)


if __name__ == "__main__":
    main()
