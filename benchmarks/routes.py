"""Time routes and matrices beside Valhalla, on fresh random trips.

python -m benchmarks.routes --seed 7 porto.osm.pbf columbus.osm.pbf
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, by_objective, random_trips
from benchmarks.valhalla_peer import build_valhalla, matrix_request, route_request
from planner import Router, read_network
from planner.routing.router import load_kernels

OBJECTIVES = ("on_time", "mean", "quantile", "leave_by")


def compare_routes(router, actor, clock, seed, count):
    """Each trip is put to both engines in turn, so that they share the machine's noise."""
    depart_at = f"{WEEKDAY}T{clock}"
    times, counters = defaultdict(list), defaultdict(Counter)
    for trip in random_trips(router, depart_at, seed, count):
        request = route_request(trip["origin"], trip["destination"], depart_at)
        with suppress(RuntimeError):  # Valhalla finds no route for a few
            times["valhalla"].append(timed(actor.route, request)[0])
        for objective in OBJECTIVES:
            elapsed_ms, reply = timed(router.route, by_objective(trip)[objective])
            times[objective].append(elapsed_ms)
            counters[objective].update(vars(reply.search), proven=reply.certificate.status == "proven")
    peer = np.percentile(times["valhalla"], [50, 95])
    yield [clock, "Valhalla", spread(times["valhalla"]), "", "", "", ""]
    for objective in OBJECTIVES:
        median, p95 = np.percentile(times[objective], [50, 95]) / peer
        tally = counters[objective]
        yield [
            clock,
            f"`{objective}`",
            spread(times[objective]),
            f"{median:.2f} / {p95:.2f}",
            f"{tally['proven']} of {count}",
            f"{tally['states_after'] / max(tally['states_before'], 1):.0%}",
            tally["pruned_by_dominance"],
        ]


def compare_matrices(router, actor, seed):
    depart_at = f"{WEEKDAY}T08:00"
    trips = random_trips(router, depart_at, seed, 100)
    origins, destinations = ([trip[end] for trip in trips] for end in ("origin", "destination"))
    query = {"origins": origins, "destinations": destinations, "depart_at": depart_at}
    query |= {"confidence": 0.95, "prove": False}
    router.matrix(query | {"origins": origins[:1]})
    ours_ms, _ = timed(router.matrix, query)
    peer_ms, reply = timed(actor.matrix, matrix_request(origins, destinations, depart_at))
    print(
        f"100 × 100 matrix: {ours_ms / 1000:.2f} s, Valhalla ({json.loads(reply)['algorithm']}) "
        f"{peer_ms / 1000:.2f} s, ratio {ours_ms / peer_ms:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("maps", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--trips", type=int, default=200)
    parser.add_argument("--times", nargs="+", default=["08:00", "17:30", "03:00"])
    parser.add_argument("--no-matrix", action="store_true")
    parser.add_argument("--tiles", type=Path, help="keep Valhalla's tiles here between runs")
    options = parser.parse_args()
    load_kernels()
    for map_file in options.maps:
        with TemporaryDirectory() as scratch:
            start = time.perf_counter()
            actor = build_valhalla(map_file, (options.tiles or Path(scratch)) / map_file.name)
            middle = time.perf_counter()
            router = Router(read_network(map_file))
            router.consistency()
            random_trips(router, f"{WEEKDAY}T12:00", options.seed, 1)
            ours_s, peer_s = time.perf_counter() - middle, middle - start
            print(f"\n### {map_file.name}\n")
            if not options.tiles:
                print(
                    f"Import to first answer: {ours_s:.1f} s, Valhalla {peer_s:.1f} s, "
                    f"ratio {ours_s / peer_s:.2f}\n"
                )
            table_header(
                "Leaving", "Query", "Median / p95, ms", "Ratios", "Proven", "States kept", "Dominated"
            )
            for clock in options.times:
                for row in compare_routes(router, actor, clock, options.seed, options.trips):
                    table_row(*row)
            if not options.no_matrix:
                print()
                compare_matrices(router, actor, options.seed)


if __name__ == "__main__":
    main()
