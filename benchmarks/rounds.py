"""Ordered rounds beside VROOM's orders and beside enumeration, and how long ordering and proving take.

python -m benchmarks.rounds MAP {vroom,enumeration,speed,proofs} [--rounds N] [--stops N]
"""

import argparse
import time
from datetime import datetime, timedelta
from itertools import permutations
from resource import RUSAGE_SELF, getrusage
from statistics import median

import numpy as np
import vroom

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, Query
from planner import Router, read_network
from planner.geometry import distances_m
from planner.graph.vehicles import CAR
from planner.routing.ordering import SAME_CHANCE

START = datetime.fromisoformat(f"{WEEKDAY}T08:00")
DWELL_S, WINDOW_S, HOUR_S = 240, 7200, 3600
EASING_STEP = 0.25
RADIUS_M = 6000  # of a van's district


def random_round(
    router: Router, seed: int, count: int, window_s: int = WINDOW_S, shuffles: bool = True
) -> Query:
    """Stops in mid-street, with windows that some round can just meet on mean times.

    That round is a sweep about the depot, and may be shuffled. Each window opens on a half of its length,
    and holds the mean arrival.
    """
    rng, edges = np.random.default_rng(seed), router.network.edges
    access = router._metrics.for_vehicle(CAR).access
    usable = np.flatnonzero(access.snappable & access.components.leads_in & access.components.leads_out)
    starts = edges.geometry.values[edges.geometry.first[usable]]
    near = usable[distances_m(starts, np.tile(rng.choice(starts), (len(starts), 1))) < RADIUS_M]
    depot, *points = (edges.geometry[edge][:2].mean(axis=0) for edge in rng.choice(near, count + 1))
    turn = rng.uniform(0, 2 * np.pi)
    points.sort(key=lambda point: (np.arctan2(*(point - depot)) + turn) % (2 * np.pi))
    origin, *places = ({"lon": float(lon), "lat": float(lat)} for lon, lat in (depot, *points))
    via = [{"at": place, "dwell_s": DWELL_S} for place in places]
    query = {"origin": origin, "destination": origin, "depart_at": START, "via": via}
    for stop, made in zip(via, first_route(router, query).stops, strict=True) if window_s else ():
        opens = START + timedelta(seconds=window_s / 2 * (made.mean_s // (window_s / 2) - rng.integers(2)))
        stop |= {"earliest": opens, "latest": opens + timedelta(seconds=window_s)}
    return query | {"via": [via[index] for index in rng.permutation(count)]} if shuffles else query


def first_route(router: Router, query: Query):
    return router.route(query | {"time_limit_s": 0}).routes[0]


def score(router: Router, query: Query, order: list[int]) -> tuple[float, float]:
    """The chance of meeting every window and the mean duration. All orders get their routes alike."""
    route = first_route(router, query | {"via": [query["via"][index] for index in order]})
    return 1.0 if route.every_window_probability is None else route.every_window_probability, route.mean_s


def matrix_of(router: Router, query: Query, confidence: float | None) -> np.ndarray:
    places = [query["origin"], *(stop["at"] for stop in query["via"])]
    asked = {"origins": places, "destinations": places, "depart_at": START, "confidence": confidence}
    return np.array(router.matrix(asked | {"prove": False}).values_s)


def vroom_order(query: Query, matrix: np.ndarray, means: np.ndarray) -> tuple[list[int], bool]:
    """The order, and whether it fits on `matrix`.

    VROOM leaves out stops that would be late, so the times are eased towards the means, and then below
    them, until it takes all.
    """
    easing = 0.0
    while True:
        seconds = means + (1 - easing) * (matrix - means) if easing <= 1 else means / easing**0.25
        problem = vroom.Input()
        problem.set_durations_matrix("car", np.rint(seconds).astype(np.uint32))
        problem.add_vehicle(vroom.Vehicle(1, start=0, end=0, time_window=vroom.TimeWindow(0, 48 * HOUR_S)))
        for number, stop in enumerate(query["via"], 1):
            ends = (max(int((stop[end] - START).total_seconds()), 0) for end in ("earliest", "latest"))
            windows = [vroom.TimeWindow(*ends)]
            problem.add_job(vroom.Job(number, number, default_service=DWELL_S, time_windows=windows))
        solution = problem.solve(exploration_level=5, nb_threads=1)
        if not solution.unassigned:
            steps = solution.routes
            return (steps[steps["type"] == "job"]["id"].astype(int) - 1).tolist(), not easing
        easing += EASING_STEP


def beside_vroom(router: Router, rounds: int, stops: int) -> None:
    scores = []
    for seed in range(rounds):
        query = random_round(router, seed, stops)
        means, slow = (matrix_of(router, query, confidence) for confidence in (None, 0.9))
        (on_means, _), (on_slow, fits) = (vroom_order(query, matrix, means) for matrix in (means, slow))
        orders = (router.order(query | {"time_limit_s": 600}), on_means, on_slow)
        scores.append([score(router, query, order) for order in orders])
        print(
            seed, *(f"{chance:8.4f} {s / 60:4.0f} min" for chance, s in scores[-1]), "" if fits else "eased"
        )
    chances, durations_s = np.transpose(scores)
    for name, own, own_s in zip(("Ours", "VROOM, means", "VROOM, 90%"), chances, durations_s, strict=True):
        safer = (own > chances[0] + SAME_CHANCE).sum()
        print(
            f"{name}: mean chance {own.mean():.4f}, least {own.min():.4f}, "
            f"{own_s.mean() / 60:.0f} min, safer in {safer}"
        )


def beside_enumeration(router: Router, rounds: int, stops: int) -> None:
    """From four stops up. Every other round has windows, of half an hour so that they matter."""
    equal = []
    for seed in range(rounds):
        count = 4 + seed // 2 % (stops - 3)
        query = random_round(router, seed, count, HOUR_S // 2 * (seed % 2))
        chance, mean_s = score(router, query, router.order(query | {"time_limit_s": 600}))
        scores = [score(router, query, list(order)) for order in permutations(range(count))]
        likeliest = max(scores)[0]
        quickest_s = min(other_s for other, other_s in scores if other >= likeliest - SAME_CHANCE)
        equal.append(chance >= likeliest - SAME_CHANCE and mean_s <= quickest_s + 1e-6)
        print(seed, count, f"{chance:.4f} {mean_s:.0f} s, best {likeliest:.4f} {quickest_s:.0f} s")
    print(f"The best order in {sum(equal)} of {rounds}")


def speed(router: Router, rounds: int, stops: int) -> None:
    for window_s in (0, WINDOW_S):
        times_s = []
        for seed in range(rounds):
            query, began = random_round(router, seed, stops, window_s), time.process_time()
            router.order(query | {"time_limit_s": 600})
            times_s.append(time.process_time() - began)
        print(f"Windows of {window_s} s: median {median(times_s):.1f} s of CPU, most {max(times_s):.1f} s")


def proofs(router: Router, rounds: int, stops: int) -> None:
    """Rounds in their own order, with the default time limit."""
    table_header("Objective", "Median / p95, ms", "Proven")
    queries = [random_round(router, seed, stops, shuffles=False) for seed in range(rounds)]
    for objective in ("mean", "quantile", "on_time"):
        asked = [query | {"objective": objective} for query in queries]
        times_ms, replies = zip(*(timed(router.route, query) for query in asked), strict=True)
        proven = sum(reply.certificate.status == "proven" for reply in replies)
        table_row(f"`{objective}`", spread(times_ms), f"{proven} of {rounds}")
    print(f"Peak memory: {getrusage(RUSAGE_SELF).ru_maxrss >> 10} MB")


def main() -> None:
    parts = {"vroom": beside_vroom, "enumeration": beside_enumeration, "speed": speed, "proofs": proofs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map")
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--stops", type=int, default=25)
    arguments = parser.parse_args()
    router = Router(read_network(arguments.map))
    router.order(random_round(router, 0, 2))  # so that no timing includes loading kernels
    parts[arguments.part](router, arguments.rounds, arguments.stops)


if __name__ == "__main__":
    main()
