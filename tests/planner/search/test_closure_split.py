"""Searches that are split at a closure, against every route of small street maps."""

import random

import pytest

from planner import Router, read_definition
from planner.kernels.search.utility import linear_utility, on_time_utility
from planner.search.closure_split import ClosureSplit
from tests.planner.search.test_driving_against_enumeration import edges_of, problem
from tests.planner.search.test_leg_by_leg import start_search
from tests.support import oracle
from tests.support.driving import DrivingOracle
from tests.support.random_networks import at


def waiting_problem(seed):
    """The edges that end the trip, or some others, close for ten minutes before or while it is driven."""
    _, reference, trip, paths = problem(seed, has_stop=False)
    rng = random.Random(seed)
    position = rng.choice([0, 1, -2, -1])
    closed = sorted({edges[min(position, len(edges) - 1) % len(edges)] for edges in map(edges_of, paths)})
    closures = [
        {"edge": edge, "start": at(rng.choice([-5, 0, 20, 45])), "end": at(rng.randint(580, 620))}
        for edge in closed
    ]
    reference = DrivingOracle(reference.document, trip["vehicle"], trip["avoid"], closures=closures)
    return read_definition(reference.document), trip | {"closures": closures}, reference, paths


@pytest.mark.parametrize("seed", range(400, 440))
def test_a_trip_that_waits_gets_the_best_route_and_a_true_bound(seed):
    network, trip, reference, paths = waiting_problem(seed)
    router, times = Router(network), list(map(reference.travel_time, paths))
    limit_s = min(oracle.quantile(time, 0.7) for time in times)
    for fields, best, sign in (
        ({}, min(map(oracle.mean, times)), 1),
        ({"confidence": 0.9}, min(oracle.quantile(time, 0.9) for time in times), 1),
        ({"objective": "cvar", "confidence": 0.8}, min(oracle.tail_mean(time, 0.8) for time in times), 1),
        ({"arrive_by": at(limit_s)}, max(oracle.chance(time, limit_s) for time in times), -1),
    ):
        certificate = router.route(trip | fields | {"time_limit_s": 600}).certificate
        assert certificate.status == "proven"
        assert sign * certificate.bound - 1e-5 <= sign * best <= sign * certificate.value + 1e-5


def test_no_route_over_the_closed_edge_beats_its_bound():
    split_count = 0
    for seed in range(500, 540):
        network, trip, reference, paths = waiting_problem(seed)
        search, step_s = start_search(network, trip), network.settings.step_s
        if not (split := ClosureSplit.find(search.trip, search.initial.path, linear_utility(2000), 0.0)):
            continue
        split_count += 1
        # A turn can have a closure of its own, so the same edge is entered by the same turn.
        arcs = [*split.reference.legs[0].arcs[-1:], split.reference.legs[1].arcs[0]]
        turn = tuple([None, *(network.edges.ids[search.trip.metric.graph.edge[arc]] for arc in arcs)][-2:])
        times = [reference.travel_time(path) for path in paths if turn in [move[:2] for move in path]]
        for level in (0.1, 0.6, 0.97):
            deadline = min(oracle.quantile(time, level) for time in times) // step_s
            best = max(oracle.chance(time, deadline * step_s) for time in times)
            assert split.bound(on_time_utility(deadline), 0.001) >= best - 1e-7
        least_mean = min(map(oracle.mean, times)) / step_s
        assert split.bound(linear_utility(2000), 0.1) >= 2000 - least_mean - 1e-6
    assert split_count >= 20
