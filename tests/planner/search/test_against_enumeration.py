"""Every objective against a list of all simple paths, on small random networks."""

import random
from functools import cache
from itertools import permutations

import pytest

from planner import Router, read_definition
from planner.search.options import MarginShares, SearchOptions
from tests.support import oracle
from tests.support.random_networks import DEPART_AT, at, random_network

SEEDS = range(300)
CLOSE = 1e-7
# Distances follow the clock, certain regimes are skipped, and both passes keep filling their memory.
AS_ON_A_LARGE_MAP = SearchOptions(
    tightened_vertices=0,
    timed_slots=0,
    small_graph_vertices=0,
    capacities_bytes=tuple(1024 << doublings for doublings in range(16)),
)


@cache
def problems(seed):
    """A network, each path's travel time, and queries with their scores (the lower, the better)."""
    document, rng = random_network(seed), random.Random(seed)
    reference = oracle.Oracle(document, DEPART_AT)
    times = {tuple(path): reference.travel_time(path) for path in reference.paths("n0", "end")}
    some = rng.choice(list(times.values()))
    limit_s = oracle.quantile(some, rng.random()) + rng.choice([-5, 0, 0, 7])
    limit_s, confidence = max(limit_s, 0), rng.choice([0.1, 0.5, 0.9, 0.95, 0.999, 1])
    trip = {"origin": "n0", "destination": "end", "depart_at": DEPART_AT}
    queries = [
        (trip, oracle.mean),
        (trip | {"arrive_by": at(limit_s)}, lambda time: -oracle.chance(time, limit_s)),
        (trip | {"confidence": confidence}, lambda time: oracle.quantile(time, confidence)),
        (
            trip | {"objective": "cvar", "confidence": min(confidence, 0.99)},
            lambda time: oracle.tail_mean(time, min(confidence, 0.99)),
        ),
    ]
    return read_definition(document), times, queries


def check(reply, times, score):
    """The route is real, its figures are exact, and the certificate is true."""
    sign = -1 if reply.objective == "on_time" else 1
    certificate, route = reply.certificate, reply.routes[0]
    time, best = times[tuple(route.edges)], min(map(score, times.values()))
    assert sign * certificate.value == pytest.approx(score(time), abs=1e-5 if sign > 0 else CLOSE)
    assert sign * certificate.bound <= best + CLOSE
    assert route.mean_s == pytest.approx(oracle.mean(time), abs=1e-5)
    for seconds in list(time)[:: len(time) // 5 + 1]:
        expected = oracle.chance(time, seconds)
        assert oracle.read_cdf(route.travel_time, seconds) == pytest.approx(expected, abs=CLOSE)
    is_within = abs(certificate.value - certificate.bound) <= certificate.tolerance
    assert (certificate.status == "proven") == is_within


@pytest.mark.parametrize("seed", SEEDS)
def test_answers_are_proven_and_true(seed):
    network, times, queries = problems(seed)
    router = Router(network, AS_ON_A_LARGE_MAP if seed % 2 else SearchOptions())
    for query, score in queries:
        loose = 0.1 if "arrive_by" in query else 12
        for options in ({}, {"tolerance": 0}, {"tolerance": loose}):
            reply = router.route(query | options)
            check(reply, times, score)
            assert reply.certificate.status == "proven"


@pytest.mark.parametrize("seed", SEEDS[::6])
@pytest.mark.parametrize(
    "options",
    [{"uses_dominance": False}, {"uses_backward_pass": False}, {"shares": MarginShares(aggregation=0)}],
    ids=["dominance", "backward pass", "aggregation"],
)
def test_answers_are_true_with_a_part_of_the_method_off(seed, options):
    network, times, queries = problems(seed)
    router = Router(network, SearchOptions(**options))
    for query, score in queries:
        check(router.route(query | {"time_limit_s": 0.2}), times, score)


def test_the_shares_of_the_tolerance_must_fit_in_it():
    with pytest.raises(ValueError, match=r"add up to 1\.27"):
        MarginShares(bellman_residual=0.5)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_bound_is_true_under_every_cap(seed):
    network, times, queries = problems(seed)
    router = Router(network)
    for query, score in queries:
        for max_states in (1, 2, 3, 5, 8, 1000):
            check(router.route(query | {"max_states": max_states, "tolerance": 0}), times, score)


@pytest.mark.parametrize("seed", SEEDS[::10])
def test_a_search_without_time_still_answers_truly(seed):
    network, times, queries = problems(seed)
    router = Router(network)
    for query, score in queries:
        check(router.route(query | {"time_limit_s": 0}), times, score)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_tie_for_the_best_chance_goes_to_the_least_mean(seed):
    network, times, queries = problems(seed)
    router = Router(network)
    least_mean = min(map(oracle.mean, times.values()))
    for limit_s in (0, 100_000):
        chances = [oracle.chance(time, limit_s) for time in times.values()]
        if max(chances) - min(chances) < 1e-12:
            reply = router.route(queries[0][0] | {"arrive_by": at(limit_s)})
            assert reply.routes[0].mean_s == pytest.approx(least_mean, abs=1e-5)


def excess(time, other):
    """The most by which one travel time's CDF is above another's."""
    lead, most = 0.0, 0.0
    for seconds in sorted(time.keys() | other.keys()):
        lead += time.get(seconds, 0) - other.get(seconds, 0)
        most = max(most, lead)
    return most


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_frontier_covers_every_route(seed):
    network, times, queries = problems(seed)
    tolerance = [0.001, 0, 0.05][seed % 3]
    query = queries[0][0] | {"objective": "frontier", "tolerance": tolerance, "max_routes": 500}
    reply = Router(network).route(query)
    listed = [times[tuple(route.edges)] for route in reply.routes]
    assert (reply.certificate.status, reply.certificate.bound) == ("proven", None)
    for time in times.values():
        assert min(excess(time, other) for other in listed) <= tolerance + CLOSE
    for one, other in permutations(listed, 2):
        assert excess(one, other) > 0
    if len(listed) > 1:
        cut = Router(network).route(query | {"max_routes": len(listed) - 1})
        assert (cut.certificate.status, len(cut.routes)) == ("stopped", len(listed) - 1)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_alternatives_are_real_routes_in_order(seed):
    network, times, queries = problems(seed)
    for query, score in queries:
        reply = Router(network).route(query | {"max_routes": 3})
        check(reply, times, score)
        scores = [round(score(times[tuple(route.edges)]), 5) for route in reply.routes]
        assert scores == sorted(scores)
        assert len({tuple(route.edges) for route in reply.routes}) == len(reply.routes) <= 3
