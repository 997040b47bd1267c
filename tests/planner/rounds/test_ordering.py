"""The order of stops, against enumeration and against orders that are known to be best."""

import random
from itertools import permutations

import pytest

from planner import Router, read_definition
from planner.errors import NoRouteError
from tests.support.builders import edge, period, pmf, router_for
from tests.support.towns import random_town

DAY = "2027-03-02T"
ROUND = {"origin": "o", "destination": "o", "depart_at": f"{DAY}08:00", "optimize_order": True}


def order_of(reply):
    return [stop.index for stop in reply.routes[0].stops]


def two_way(name, times):
    return [edge(name, times), edge(name[::-1], times)]


@pytest.mark.parametrize("seed", range(8))
def test_no_order_is_better_by_enumeration(seed):
    rng, town = random.Random(seed), Router(read_definition(random_town(seed, 6)))
    via = [
        {"at": {"lon": rng.uniform(0, 0.01), "lat": rng.uniform(0, 0.01)}, "dwell_s": 60} for _ in range(4)
    ]
    for stop in via[: seed % 4]:
        opens = rng.randint(5, 18)
        stop |= {"earliest": f"{DAY}07:{opens:02}", "latest": f"{DAY}07:{opens + 9}"}
    query = {"origin": "0,0", "destination": "5,5", "depart_at": f"{DAY}07:05", "turn_at_stops": seed < 4}

    def figures(**fields):
        route = town.route(query | fields | {"tolerance": 30}).routes[0]
        return route.every_window_probability or 0, route.mean_s

    chance, mean_s = figures(via=via, optimize_order=True)
    others = [figures(via=list(order)) for order in permutations(via)]
    likeliest = max(others)[0]
    assert chance >= likeliest - 0.005
    assert mean_s <= 1.01 * min(other_s for other, other_s in others if other >= likeliest - 1e-4)


def test_the_safer_order_beats_the_one_that_is_quicker_on_average():
    risky = pmf({60: 0.8, 1500: 0.2})
    router = router_for(
        edge("oa", risky), edge("ob", 500), *two_way("ab", 100), edge("ao", 60), edge("bo", 60)
    )
    assert order_of(router.route(ROUND | {"via": ["b", "a"]})) == [1, 0]
    via = [{"at": "a"}, {"at": "b", "id": "due", "latest": f"{DAY}08:10"}]
    reply = router.route(ROUND | {"via": via, "objective": "on_time"})
    assert (order_of(reply), reply.routes[0].every_window_probability) == ([1, 0], 1)
    assert reply.routes[0].stops[0].id == "due"
    assert "The certificate is about the route for this order" in reply.notes[-1]


@pytest.mark.parametrize(("leave", "order"), [("08:00", [1, 0]), ("09:30", [0, 1])])
def test_the_order_follows_the_clock(leave, order):
    jammed = [period("00:00", 60), period("07:00", 900), period("09:00", 60), period("10:00", 900)]
    router = router_for(*two_way("oa", jammed), *two_way("ob", 100), *two_way("ab", 2000))
    via = [{"at": "a", "dwell_s": 60}, {"at": "b", "dwell_s": 3600}]
    assert order_of(router.route(ROUND | {"via": via, "depart_at": DAY + leave})) == order


@pytest.fixture(scope="module")
def ring():
    """Thirty nodes round a circle, on which a round in any other order takes longer."""
    times = {"distribution": pmf({50: 0.5, 70: 0.5})}
    pairs = [(node, (node + step) % 30) for node in range(30) for step in (1, -1)]
    return router_for(*({"from": tail, "to": head} | times for tail, head in pairs))


def test_many_stops_are_put_round_a_ring(ring):
    nodes = random.Random(1).sample(range(1, 30), 29)
    query = ROUND | {"origin": 0, "destination": 0, "via": nodes, "time_limit_s": 600}
    assert ring.route(query).routes[0].mean_s == pytest.approx(30 * 60)
    assert ring.order(query) == ring.order(query)
    assert sorted(order_of(hurried := ring.route(query | {"time_limit_s": 0}))) == list(range(29))
    assert "cut the ordering short" in hurried.notes[-1]
    assert hurried.routes[0].mean_s < 0.5 * ring.route(query | {"optimize_order": False}).routes[0].mean_s

    # One early window decides the way round, and when to leave.
    via = [
        {"at": node, "dwell_s": 60, "latest": f"{DAY}{'09:00' if node == 27 else '11:00'}"} for node in nodes
    ]
    route = ring.route(query | {"via": via, "depart_at": None}).routes[0]
    assert [nodes[stop.index] for stop in route.stops] == list(range(29, 0, -1))
    assert f"{route.depart_at:%H:%M:%S}" == "08:54:30"


def test_an_end_may_be_free(ring):
    query = {"origin": 0, "destination": 0, "via": [3, 1, 2]}
    assert (ring.order(query, "destination"), ring.order(query, "origin")) == ([1, 2, 0], [0, 2, 1])


def test_only_one_order_may_have_a_route():
    router = router_for(edge("oa", 10), edge("ab", 10), edge("bc", 10), edge("cd", 10))
    assert order_of(router.route(ROUND | {"via": ["c", "a", "b"], "destination": "d"})) == [1, 2, 0]
    with pytest.raises(NoRouteError):
        router.route(ROUND | {"via": ["c", "a", "b"]})


def test_a_hopeless_window_does_not_spoil_the_others(ring):
    via = [{"at": 10, "latest": f"{DAY}08:01", "id": "lost"}, {"at": 28, "latest": f"{DAY}08:03"}, 5]
    reply = ring.route(ROUND | {"origin": 0, "destination": 0, "via": via})
    assert {stop.index: stop.on_time_probability for stop in reply.routes[0].stops} == {0: 0, 1: 1, 2: None}
    assert "via[0] ('lost')" in reply.notes[-1]
