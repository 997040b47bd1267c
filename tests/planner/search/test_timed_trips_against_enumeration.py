"""Leave-by, stops, closures, departure curves, matrices, reach and policies on small random networks."""

import random
from collections import defaultdict
from itertools import count, product

import pytest

from planner import Router, read_definition
from planner.errors import NoRouteError
from tests.support import oracle
from tests.support.random_networks import DEPART_AT, at, random_network

SEEDS = range(1000, 1060)
CLOSE = 1e-7
MAX_PATHS = 12  # these tests enumerate departures or pairs of paths as well
TRIP = {"origin": "n0", "destination": "end"}


def setting(seed):
    """A network, its router, a random source, and closures that trips may meet."""
    documents = map(random_network, count(seed, 1000))
    document = next(d for d in documents if len(oracle.Oracle(d, DEPART_AT).paths("n0", "end")) <= MAX_PATHS)
    rng = random.Random(seed)
    closures = []
    for edge in rng.choices(document["edges"], k=rng.choice([0, 2, 4])):
        start = rng.randint(-20, 80)
        closures.append({"edge": edge["id"], "start": at(start), "end": at(start + rng.randint(1, 60))})
    return document, Router(read_definition(document)), rng, closures


def latest_lead(document, paths, closures, due_s, confidence, longest_s):
    """Try every departure, the latest first."""
    for lead_s in range(0, longest_s + 1, document["step_s"]):
        reference = oracle.Oracle(document, at(due_s - lead_s), closures=closures, horizon_s=lead_s)
        for path in paths:
            if oracle.chance(reference.travel_time(path, drops_the_late=True), lead_s) >= confidence - 1e-9:
                return lead_s
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_leave_by_is_the_latest_departure(seed):
    document, router, rng, closures = setting(seed)
    due_s, confidence = rng.randint(30, 200), rng.choice([0.3, 0.6, 0.8])
    reply = router.route(TRIP | {"arrive_by": at(due_s), "confidence": confidence, "closures": closures})
    lead_s, route = int(reply.certificate.value), reply.routes[0]
    paths = oracle.Oracle(document, DEPART_AT).paths("n0", "end")
    assert (reply.objective, reply.certificate.status) == ("leave_by", "proven")
    assert route.depart_at.isoformat() == at(due_s - lead_s)
    assert (
        latest_lead(document, paths, closures, due_s, confidence, lead_s) == lead_s >= reply.certificate.bound
    )
    assert route.on_time_probability >= confidence - 1e-9


def random_tour(document, rng):
    """A stop on the way, and every path through it."""
    stop = {"at": rng.choice(["n0", "n1", "n1", "end"]), "dwell_s": rng.choice([0, 7.5, 30])}
    if rng.random() < 0.6:
        stop["earliest"] = at(rng.randint(0, 40))
    if rng.random() < 0.6:
        stop["latest"] = at(rng.randint(40, 90))
    reference = oracle.Oracle(document, DEPART_AT)
    halves = product(reference.paths("n0", stop["at"]), reference.paths(stop["at"], "end"))
    return stop, [[*before, stop, *after] for before, after in halves]


@pytest.mark.parametrize("seed", SEEDS)
def test_tours_with_closures_are_optimal_and_exact(seed):
    document, router, rng, closures = setting(seed)
    stop, paths = random_tour(document, rng)
    reference, limit_s = oracle.Oracle(document, DEPART_AT, closures=closures), rng.randint(60, 250)
    times = [reference.travel_time(path) for path in paths]
    chances = [oracle.chance(reference.travel_time(path, drops_the_late=True), limit_s) for path in paths]
    trip = TRIP | {"depart_at": DEPART_AT, "closures": closures, "via": [stop], "tolerance": 0}
    for fields, best in (
        ({}, min(map(oracle.mean, times))),
        ({"confidence": 0.9}, min(oracle.quantile(time, 0.9) for time in times)),
        ({"objective": "cvar", "confidence": 0.8}, min(oracle.tail_mean(time, 0.8) for time in times)),
        ({"arrive_by": at(limit_s)}, max(chances)),
    ):
        reply = router.route(trip | fields)
        assert (reply.certificate.status, reply.certificate.value) == (
            "proven",
            pytest.approx(best, abs=1e-5),
        )

    route, report = reply.routes[0], reply.routes[0].stops[0]
    before, after = route.edges[: report.after_edges], route.edges[report.after_edges :]
    assert report.mean_s == pytest.approx(oracle.mean(reference.travel_time(before)), abs=1e-5)
    if "latest" in stop:
        punctual = sum(reference.travel_time([*before, stop, *after], drops_the_late=True).values())
        assert report.on_time_probability == pytest.approx(punctual, abs=CLOSE)
        assert route.every_window_probability == pytest.approx(punctual, abs=CLOSE)
    pause = {name: value for name, value in stop.items() if name != "at"} | {"after_edges": len(before)}
    scored = router.evaluate(
        {
            "edges": route.edges,
            "stops": [pause],
            "depart_at": DEPART_AT,
            "arrive_by": at(limit_s),
            "closures": closures,
        }
    )
    assert (scored.travel_time, scored.on_time_probability) == (route.travel_time, route.on_time_probability)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_leave_by_meets_the_windows_of_stops(seed):
    document, router, rng, closures = setting(seed)
    stop, paths = random_tour(document, rng)
    query = TRIP | {"arrive_by": at(200), "confidence": 0.5, "via": [stop], "closures": closures}
    try:
        certificate = router.route(query).certificate
    except NoRouteError:
        assert latest_lead(document, paths, closures, 200, 0.5, 300) is None
    else:
        assert certificate.status == "proven"
        assert latest_lead(document, paths, closures, 200, 0.5, int(certificate.value)) == certificate.value


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_the_departure_curve_has_each_departure_s_best_chance(seed):
    document, router, _, closures = setting(seed)
    span = {"depart_from": at(-40), "depart_until": at(160), "every_s": 40, "arrive_by": at(130)}
    reply = router.departures(TRIP | span | {"closures": closures})
    assert [point.depart_at.isoformat() for point in reply.departures] == [at(s) for s in range(-40, 161, 40)]
    for start_s, point in zip(range(-40, 161, 40), reply.departures, strict=True):
        reference = oracle.Oracle(document, at(start_s), closures=closures)
        best = max(
            oracle.chance(reference.travel_time(p), 130 - start_s) for p in reference.paths("n0", "end")
        )
        assert point.on_time_probability == pytest.approx(best, abs=0.001)
        own = reference.travel_time(reply.routes[point.route].edges)
        assert point.quantiles_s["0.9"] == oracle.quantile(own, 0.9)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_matrix_cells_are_the_best_or_those_of_real_routes(seed):
    document, router, rng, closures = setting(seed)
    reference, confidence = (
        oracle.Oracle(document, DEPART_AT, closures=closures),
        rng.choice([None, 0.5, 0.99]),
    )
    nodes = router.network.nodes.ids
    query = {"origins": nodes[:3], "destinations": nodes, "depart_at": DEPART_AT, "closures": closures}
    proven = router.matrix(query | {"confidence": confidence, "tolerance": 0})
    fast = router.matrix(query | {"confidence": confidence, "prove": False})
    assert (proven.proven, fast.proven) == (True, False)
    for (row, origin), (column, destination) in product(enumerate(nodes[:3]), enumerate(nodes)):
        times = map(reference.travel_time, reference.paths(origin, destination))
        figures = [oracle.quantile(time, confidence) if confidence else oracle.mean(time) for time in times]
        assert proven.values_s[row][column] == pytest.approx(min(figures, default=None), abs=1e-5)
        assert pytest.approx(fast.values_s[row][column], abs=1e-5) in (figures or [None])


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_every_edge_in_reach_has_a_route_that_keeps_the_promise(seed):
    document, router, _, closures = setting(seed)
    reference = oracle.Oracle(document, DEPART_AT, closures=closures)
    query = {"origin": "n0", "depart_at": DEPART_AT, "confidence": 0.8, "closures": closures}
    everywhere = router.reach(query | {"budgets_s": [5000]}).edges
    assert {"e0", "e1"} <= {edge.id for edge in everywhere}
    for edge in everywhere:
        if "turn_restrictions" not in document:
            ways = [[*path, edge.id] for path in reference.paths("n0", reference.edges[edge.id]["from"])]
            assert edge.quantile_s in [oracle.quantile(reference.travel_time(way), 0.8) for way in ways]
    near = router.reach(query | {"budgets_s": [60]}).edges
    assert near == [edge for edge in everywhere if edge.quantile_s <= 60]


def follow_rules(reference, rules, deadline):
    """The chance of being on time, for a driver who knows only the rules, the clock and the way driven."""
    total = 0.0
    for regime, probability in reference.regimes.items():
        waiting = {(0, "n0", ()): probability}
        while waiting:
            step, node, driven = state = min(waiting)
            mass = waiting.pop(state)
            known = [
                r
                for r in rules
                if r.node == node and list(driven[len(driven) - len(r.approach) :]) == r.approach
            ]
            total += mass * (node == "end")
            if known and node != "end" and mass > 1e-13:
                choices = max(known, key=lambda rule: len(rule.approach)).choices
                edge = ([choices[0]] + [c for c in choices if c.from_s <= step * reference.step_s])[-1].edge
                for arrival, chance in reference.exits(edge, regime, 1.0, step):
                    after = (arrival, reference.edges[edge]["to"], (*driven, edge)[-2:])
                    if arrival <= deadline:
                        waiting[after] = waiting.get(after, 0.0) + mass * chance
    return total


def best_adaptive_chance(reference, deadline):
    """Dynamic programming over node and step, for one regime and no turn restrictions."""
    chances = defaultdict(float, {("end", step): 1.0 for step in range(deadline + 1)})
    for step in range(deadline, -1, -1):
        gain = 1.0
        while gain > 1e-12:
            gain = 0.0
            for name, edge in reference.edges.items():
                onward = sum(p * chances[edge["to"], k] for k, p in reference.exits(name, "", 1.0, step))
                gain = max(gain, onward - chances[edge["from"], step])
                chances[edge["from"], step] = max(onward, chances[edge["from"], step])
    return chances["n0", 0]


@pytest.mark.parametrize("seed", range(2000, 2100))
def test_a_policy_achieves_what_it_claims(seed):
    document, router, rng, closures = setting(seed)
    reference, limit_s = oracle.Oracle(document, DEPART_AT, closures=closures), rng.randint(20, 120)
    reply = router.policy(TRIP | {"depart_at": DEPART_AT, "arrive_by": at(limit_s), "closures": closures})
    deadline = limit_s // reference.step_s
    assert follow_rules(reference, reply.rules, deadline) == pytest.approx(
        reply.on_time_probability, abs=1e-6
    )
    assert reply.gain == pytest.approx(reply.on_time_probability - reply.fixed_route.on_time_probability)
    assert reply.gain >= 0
    if not document.keys() & {"regimes", "turn_restrictions"}:
        assert reply.on_time_probability == pytest.approx(best_adaptive_chance(reference, deadline), abs=1e-4)
