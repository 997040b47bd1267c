"""Time every kind of question on one map, relative to an `on_time` route.

python -m benchmarks.features --seed 7 porto.osm.pbf
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, by_objective, random_trips
from planner import Router, read_network

DEPART_AT = f"{WEEKDAY}T08:00"


def questions(router, trip, other):
    """By name, a method of the router and its query. `other` lends places to stop at."""
    plain = by_objective(trip)
    edges = router.route(plain["mean"] | {"time_limit_s": 0}).routes[0].edges
    closures = [
        {"edge": edge, "start": DEPART_AT, "end": f"{WEEKDAY}T09:00"} for edge in edges[len(edges) // 2 :][:1]
    ]
    stops = [{"at": other[end], "dwell_s": 300} for end in ("origin", "destination")]
    ends = {end: trip[end] for end in ("origin", "destination")}
    span = {"depart_from": f"{WEEKDAY}T07:15", "depart_until": f"{WEEKDAY}T08:15", "confidence": 0.95}
    start = {"origin": trip["origin"], "depart_at": DEPART_AT}
    return {name: (router.route, query) for name, query in plain.items()} | {
        "cvar": (router.route, plain["mean"] | {"objective": "cvar"}),
        "frontier": (router.route, plain["mean"] | {"objective": "frontier"}),
        "3 routes": (router.route, trip | {"max_routes": 3}),
        "closure": (router.route, plain["quantile"] | {"closures": closures}),
        "2 stops": (router.route, plain["quantile"] | {"via": stops}),
        "evaluate": (router.evaluate, {"edges": edges, "depart_at": DEPART_AT}),
        "13 departures": (router.departures, ends | span),
        "reach": (router.reach, start | {"budgets_s": [600, 1200, 1800]}),
        "policy": (router.policy, trip),
    }


def time_questions(router, trips, only):
    cases = [questions(router, trip, other) for trip, other in zip(trips, np.roll(trips, 1), strict=True)]
    table_header("Question", "Median / p95, ms", "Median over `on_time`", "Proven")
    baseline = None
    for name in [name for name in cases[0] if name == "on_time" or not only or name in only]:
        timed(*cases[0][name])
        times_ms, replies = zip(*(timed(*case[name]) for case in cases), strict=True)
        baseline = baseline or np.median(times_ms)
        proofs = [reply.certificate.status == "proven" for reply in replies if hasattr(reply, "certificate")]
        proven = f"{sum(proofs)} of {len(proofs)}" if proofs else ""
        table_row(name, spread(times_ms), f"{np.median(times_ms) / baseline:.1f}", proven)


def time_matrices(router, trips):
    origins, destinations = ([trip[end] for trip in trips] for end in ("origin", "destination"))
    query = {"origins": origins, "destinations": destinations, "depart_at": DEPART_AT, "confidence": 0.95}
    router.matrix(query | {"origins": origins[:1], "prove": False})
    fast_ms, fast = timed(router.matrix, query | {"prove": False})
    proven_ms, proven = timed(router.matrix, query | {"origins": origins[:10]})
    single_ms = np.mean([timed(router.route, by_objective(trip)["quantile"])[0] for trip in trips])
    best = np.array(proven.values_s, float)
    excess = (np.array(fast.values_s[:10], float) / best - 1)[best > 0]
    print(
        f"\n100 × 100 with `prove` off: {fast_ms / 1000:.2f} s, "
        f"{fast_ms / single_ms / 1e4:.3f} of 10,000 single queries."
        f"\n10 × 100 proven: {proven_ms / 1000:.1f} s, all proven: {proven.proven}."
        f"\nFast cells no higher than the proven: {np.mean(excess <= 0):.0%}; "
        f"mean excess {excess.mean():.2%}, "
        f"p95 {np.percentile(excess, 95):.2%}, most {excess.max():.2%}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--trips", type=int, default=30)
    parser.add_argument("--only", nargs="+", help="names of questions, or matrix")
    options = parser.parse_args()
    router = Router(read_network(options.map))
    time_questions(router, random_trips(router, DEPART_AT, options.seed, options.trips), options.only)
    if not options.only or "matrix" in options.only:
        time_matrices(router, random_trips(router, DEPART_AT, options.seed, 100))


if __name__ == "__main__":
    main()
