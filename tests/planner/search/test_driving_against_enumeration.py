"""Turn delays, timed rules, vehicles, headings and stops, against all the routes of small street maps."""

import random
from contextlib import suppress
from functools import partial
from itertools import islice

import pytest

from planner import Router, read_definition
from planner.errors import NoRouteError
from planner.search.options import SearchOptions
from tests.support import oracle
from tests.support.driving import POINTS, STREETS, DrivingOracle, heading_of, point_on, random_streets
from tests.support.random_networks import DEPART_AT, at

MAX_PATHS = 60
VEHICLES = [
    {"kind": "car"},
    {"kind": "car", "max_kph": 40, "height_m": 3.2},
    {"kind": "truck"},
    {"kind": "truck", "height_m": 2.8, "weight_t": 7.5},
]


def random_place(rng, reference, street):
    """A node or a point on a street, as a query names it and as the oracle does."""
    open_edges = [
        edge for edge in (street, street[::-1]) if edge in reference.edges and reference.is_open(None, edge)
    ]
    if not open_edges or rng.random() < 0.3:
        return street[0], street[0]
    edge, share = rng.choice(open_edges), rng.choice([0.25, 0.5])
    if rng.random() < 0.5:
        return point_on(edge, share) | {"heading": (heading_of(edge) + rng.uniform(-40, 40)) % 360}, [
            (edge, share)
        ]
    return point_on(edge, share), [(own, share if own == edge else 1 - share) for own in open_edges]


def problem(seed, has_stop):
    """A router, an oracle, a trip, and every path for it, of which there are some but not too many."""
    for own_seed in range(seed, 10**6, 1000):
        document, rng = random_streets(own_seed), random.Random(own_seed)
        fields = {"vehicle": rng.choice(VEHICLES), "avoid": rng.choice([[], ["toll"]])}
        closed = rng.sample(document["edges"], rng.choice([0, 0, 3]))
        fields["closures"] = [
            {"edge": edge["id"], "start": at(rng.randint(0, 60)), "end": at(rng.randint(60, 130))}
            for edge in closed
        ]
        reference = DrivingOracle(document, **fields)
        named, places = zip(
            *(random_place(rng, reference, street) for street in rng.sample(STREETS, 3)), strict=True
        )
        if len(set(map(str, places))) < 3:
            continue
        trip, stop = (
            fields | {"origin": named[0], "destination": named[2], "depart_at": DEPART_AT},
            {"dwell_s": 7.5},
        )
        paths = (
            reference.tours(places[0], places[1], stop, places[2])
            if has_stop
            else reference.legs(places[0], places[2])
        )
        if 1 < len(paths := list(islice(paths, MAX_PATHS + 1))) <= MAX_PATHS:
            options = SearchOptions(tightened_vertices=0) if seed % 2 else SearchOptions()
            via = {"via": [stop | {"at": named[1]}]} if has_stop else {}
            return Router(read_definition(document), options), reference, trip | via, paths
    raise AssertionError("no seed gave a problem of the right size")


def edges_of(path):
    return [move[1] for move in path if not isinstance(move, dict)]


@pytest.mark.parametrize("has_stop", [False, True])
@pytest.mark.parametrize("seed", range(80))
def test_routes_are_legal_exact_and_best(seed, has_stop):
    router, reference, trip, paths = problem(seed, has_stop)
    times = list(map(reference.travel_time, paths))
    limit_s = min(oracle.quantile(time, 0.6) for time in times)
    for fields, score in (
        ({}, oracle.mean),
        ({"confidence": 0.9}, partial(oracle.quantile, confidence=0.9)),
        ({"objective": "cvar", "confidence": 0.8}, partial(oracle.tail_mean, confidence=0.8)),
        ({"arrive_by": at(limit_s)}, lambda time: -oracle.chance(time, limit_s)),
    ):
        reply = router.route(trip | fields | {"tolerance": 0})
        route, sign = reply.routes[0], -1 if reply.objective == "on_time" else 1
        assert reply.certificate.status == "proven"
        assert sign * reply.certificate.value == pytest.approx(min(map(score, times)), abs=1e-4)
        own = [
            oracle.mean(time)
            for path, time in zip(paths, times, strict=True)
            if edges_of(path) == route.edges
        ]
        assert pytest.approx(route.mean_s, abs=1e-4) in own


@pytest.mark.parametrize("seed", range(100, 130))
def test_every_question_obeys_the_rules(seed):
    router, reference, trip, paths = problem(seed, has_stop=False)
    times = list(map(reference.travel_time, paths))
    quantiles = [oracle.quantile(time, 0.8) for time in times]
    ends = {name: trip.pop(name) for name in ("origin", "destination")}

    matrix = trip | {"origins": [ends["origin"]], "destinations": [ends["destination"]], "confidence": 0.8}
    assert router.matrix(matrix | {"tolerance": 0}).values_s == [[min(quantiles)]]
    assert router.matrix(matrix | {"prove": False}).values_s[0][0] in quantiles

    best_chance = max(oracle.chance(time, min(quantiles)) for time in times)
    policy = router.policy(trip | ends | {"arrive_by": at(min(quantiles))})
    assert policy.fixed_route.on_time_probability == pytest.approx(best_chance, abs=0.001)
    for rule in policy.rules:
        assert all(reference.is_open([None, *rule.approach][-1], choice.edge) for choice in rule.choices)

    reach = router.reach(trip | {"origin": ends["origin"], "budgets_s": [3000], "confidence": 0.8})
    reached = {edge.id for edge in reach.edges}
    assert all(reference.is_open(None, edge) for edge in reached)
    is_moved = reach.snapped_origin and reach.snapped_origin.moved_m
    assert is_moved or reached >= {e for p in paths for e in edges_of(p)}


@pytest.mark.parametrize("seed", range(200, 230))
def test_evaluate_scores_a_tour_between_nodes_as_route_does(seed):
    document, rng = random_streets(seed), random.Random(seed)
    router, scored = Router(read_definition(document)), 0
    fields = {"vehicle": rng.choice(VEHICLES), "depart_at": DEPART_AT}
    for origin, stop, destination in (rng.sample(list(POINTS), 3) for _ in range(12)):
        with suppress(NoRouteError):
            route = router.route(
                fields | {"origin": origin, "via": [stop], "destination": destination}
            ).routes[0]
            tour = {"edges": route.edges, "stops": [{"after_edges": route.stops[0].after_edges}]}
            assert router.evaluate(fields | tour).travel_time == route.travel_time
            scored += 1
    assert scored
