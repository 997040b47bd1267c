"""Closures, ferries and windows never mislead a search, and its limits hold."""

import heapq
import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from planner import Router, read_definition
from planner.cancel import start_timer
from planner.demo import demo_city
from planner.errors import NoRouteError
from planner.search.options import SearchOptions
from planner.traffic.memory import MemoryBudget, OutOfBudgetError
from tests.support.towns import random_town

DAY = "2027-03-02T"
MORNING = {"depart_at": DAY + "08:00", "confidence": 0.95}
START = datetime(2027, 3, 2, 8, tzinfo=UTC)


def after(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def closure(edge, start, end):
    return {"edge": edge, "start": start, "end": end}


def ferry(rng):
    """It leaves twice, and then not until the next day."""
    sailings = sorted(rng.sample(range(1, 20), 2))
    starts, arrivals = (
        ["00:00", *(f"08:{m:02}" for m in sailings)],
        [*(f"08:{m:02}:30" for m in sailings), "07:00"],
    )
    fixed = {"kind": "arrival_cdf", "probabilities": [1], "timetabled": True}
    return [
        {"start": start, "distribution": fixed | {"times": [time]}}
        for start, time in zip(starts, arrivals, strict=True)
    ]


def plain_route(router, document, origin, destination, start_s, closures):
    """Time-dependent Dijkstra on each edge's mean. Return its edges and when it arrives, or `None`."""
    queue, settled = [(start_s, origin, [])], set()
    while queue:
        elapsed_s, node, edges = heapq.heappop(queue)
        if node == destination:
            return edges, elapsed_s
        if node not in settled:
            settled.add(node)
            for edge in (
                edge for edge in document["edges"] if edge["from"] == node and edge["to"] not in settled
            ):
                own = [closed for closed in closures if closed["edge"] == edge["id"]]
                mean_s = router.evaluate(
                    {"edges": [edge["id"]], "depart_at": after(elapsed_s), "closures": own}
                ).mean_s
                heapq.heappush(queue, (elapsed_s + mean_s, edge["to"], [*edges, edge["id"]]))
    return None


@pytest.mark.parametrize("seed", range(12))
def test_no_answer_is_worse_than_a_time_dependent_dijkstra_s(seed):
    document, rng = random_town(seed, 9), random.Random(seed)
    for edge in rng.sample([edge for edge in document["edges"] if "periods" in edge], 25):
        edge["periods"] = ferry(rng)
    starts_s = [rng.randint(-300, 600) for _ in range(50)]
    closures = [
        closure(edge["id"], after(start_s), after(start_s + rng.choice([60, 300, 3600, 40_000])))
        for edge, start_s in zip(rng.sample(document["edges"], 50), starts_s, strict=True)
    ]
    router, stop = Router(read_definition(document)), {"dwell_s": 60, "earliest": after(rng.randint(0, 400))}
    first, arrival_s = plain_route(router, document, "0,0", "4,8", 0, closures)
    leaving_s = max(arrival_s, (datetime.fromisoformat(stop["earliest"]) - START).total_seconds()) + 60
    second, _ = plain_route(router, document, "4,8", "8,0", leaving_s, closures)

    fields = {"depart_at": after(0), "closures": closures}
    for trip, plain in (
        ({"destination": "4,8"}, {"edges": first}),
        (
            {"destination": "8,0", "via": [stop | {"at": "4,8"}]},
            {"edges": first + second, "stops": [stop | {"after_edges": len(first)}]},
        ),
    ):
        rival = router.evaluate(fields | plain).quantiles_s["0.8"]
        certificate = router.route(
            fields | trip | {"origin": "0,0", "confidence": 0.8, "time_limit_s": 600}
        ).certificate
        assert certificate.bound <= rival
        assert certificate.value <= rival + certificate.tolerance
        hurried = router.route(fields | trip | {"origin": "0,0", "confidence": 0.8, "time_limit_s": 0})
        assert hurried.certificate.value <= rival + hurried.certificate.tolerance


@pytest.fixture
def heidelberg(city):
    return city("heidelberg.osm.pbf")


@pytest.mark.parametrize("until", [DAY + "16:00", "2027-09-01T00:00"])
def test_closures_that_have_ended_change_nothing(heidelberg, until):
    trip = MORNING | {"origin": "1492400597", "destination": "301220918"}
    edges = heidelberg.route(trip).routes[0].edges
    closed = [closure(edge, DAY + "00:00", until) for edge in edges if edge.startswith("227412147:")]
    ended = [closure(edge, "2027-03-01T08:00", "2027-03-01T09:00") for edge in (edges[0], edges[-1])]
    reply = heidelberg.route(trip | {"closures": closed + ended})
    assert closed and reply.certificate.status == "proven"
    assert (
        reply.certificate.value
        == heidelberg.route(trip | {"avoid_edges": [c["edge"] for c in closed]}).certificate.value
    )


def test_a_curve_out_of_time_still_has_every_departure_among_expired_closures(heidelberg):
    curve = {"origin": "1737772954", "destination": "27193316", "time_limit_s": 0}
    curve |= {"depart_from": DAY + "00:00", "depart_until": DAY + "23:55", "every_s": 300}
    edges = heidelberg.network.edges.ids[:10_000]
    ended = [closure(edge, "2027-03-01T08:00", "2027-03-01T09:00") for edge in edges]
    departures = heidelberg.departures(curve | {"closures": ended}).departures
    assert len(departures) == 288
    assert departures == heidelberg.departures(curve).departures


@pytest.mark.parametrize(
    ("origin", "stop", "destination", "opens"),
    [("2523776294", "1684579231", "1698401874", "08:30"), ("1399983566", "269775757", "266160619", "08:00")],
)
def test_leave_by_with_a_wait_at_a_stop_is_neither_refused_nor_days_early(
    heidelberg, origin, stop, destination, opens
):
    """The deadline leaves little to spare after the wait."""
    leaving = datetime.fromisoformat(DAY + opens) + timedelta(seconds=600)
    rest = {
        "origin": stop,
        "destination": destination,
        "depart_at": leaving,
        "confidence": 0.955,
        "tolerance": 0,
    }
    arrive_by = leaving + timedelta(seconds=heidelberg.route(rest).certificate.value)
    via = [{"at": stop, "earliest": DAY + opens, "dwell_s": 600}]
    query = {
        "origin": origin,
        "via": via,
        "destination": destination,
        "arrive_by": arrive_by,
        "turn_at_stops": True,
    }
    reply = heidelberg.route(query | {"time_limit_s": 1})
    assert reply.routes[0].on_time_probability >= 0.95 - 1e-9
    assert f"{reply.routes[0].depart_at:%FT%H:%M}" > DAY + "05:30"


@pytest.mark.parametrize("until", [DAY + "18:00", "2027-04-02T08:00"])
def test_a_matrix_goes_round_a_road_that_closes_on_the_way(heidelberg, until):
    trip = MORNING | {"origin": "1737772954", "destination": "27193316"}
    edges = heidelberg.route(trip).routes[0].edges
    closures = {"closures": [closure(edges[len(edges) * 4 // 5], DAY + "08:31", until)]}
    matrix = (
        MORNING
        | closures
        | {"origins": [trip["origin"]], "destinations": [trip["destination"]], "prove": False}
    )
    best = heidelberg.route(trip | closures).certificate.value
    assert heidelberg.matrix(matrix).values_s == [[pytest.approx(best, rel=0.02)]]


@pytest.mark.parametrize("due", ["10:00", "18:00"])
def test_hours_to_spare_after_the_last_window_cost_nothing(heidelberg, due):
    via = [{"at": "301220918", "latest": DAY + "08:45", "dwell_s": 600}]
    trip = {"origin": "1737772954", "via": via, "destination": "27193316", "depart_at": DAY + "08:00"}
    assert (
        heidelberg.route(trip | {"arrive_by": DAY + due, "time_limit_s": 600}).certificate.status == "proven"
    )


def test_a_reach_is_not_cut_short_by_a_road_that_closes_behind_it(heidelberg):
    reach = MORNING | {"origin": "1492400597", "budgets_s": [1200]}
    edges = heidelberg.reach(reach).edges
    assert (
        heidelberg.reach(reach | {"closures": [closure(edges[0].id, DAY + "08:25", DAY + "18:00")]}).edges
        == edges
    )


def test_alternatives_do_not_wait_all_day():
    closed = [closure("x20y15-x20y16", DAY + "00:00", "2027-03-03T08:00")]
    query = MORNING | {"origin": "x20y8", "destination": "x20y24", "max_routes": 3, "closures": closed}
    best, *others = Router(demo_city()).route(query).routes
    assert others and all(route.mean_s <= 1.5 * best.mean_s for route in others)


def test_the_road_is_taken_when_the_last_ferry_has_left():
    sailing = {"kind": "arrival_cdf", "probabilities": [1], "timetabled": True}
    periods = [
        {"start": s, "distribution": sailing | {"times": [t]}}
        for s, t in (("06:00", "08:25"), ("08:15", "06:10"))
    ]
    edges = [
        {"id": "approach", "from": "a", "to": "b", "distribution": {"kind": "constant", "seconds": 1000}},
        {"id": "ferry", "from": "b", "to": "c", "periods": periods},
        {"id": "road", "from": "a", "to": "c", "distribution": {"kind": "constant", "seconds": 7200}},
    ]
    router, trip = Router(read_definition({"edges": edges, "step_s": 5})), {"origin": "a", "destination": "c"}
    assert router.route(MORNING | trip | {"time_limit_s": 0}).routes[0].edges == ["road"]
    assert router.matrix(MORNING | {"origins": ["a"], "destinations": ["c"], "prove": False}).values_s == [
        [7200]
    ]


@pytest.mark.slow
def test_a_round_of_25_stops_is_proven_in_little_memory(city, shared):
    query = json.loads(shared("cases/faults/queries/porto-25-stops.json").read_text())
    router = Router(city("porto.osm.pbf").network, SearchOptions(memory=MemoryBudget(64 << 20)))
    query |= {"time_limit_s": 600}
    for objective in ("on_time", "quantile", "mean"):
        reply = router.route(query | {"depart_at": "2027-03-02T07:15", "objective": objective})
        assert reply.certificate.status == "proven"
    # The last window binds, and the quickest whole trip comes to that stop the long way round.
    for leaving in ({}, {"depart_at": "2027-03-02T07:30"}):
        assert router.route(query | leaving).certificate.status == "proven"


def test_a_stopped_search_says_which_limit_it_met(heidelberg):
    trip = MORNING | {"origin": "1737772954", "destination": "27193316", "objective": "cvar", "tolerance": 0}
    best = heidelberg.route(trip | {"tolerance": 5}).certificate
    starved = Router(
        heidelberg.network, SearchOptions(memory=MemoryBudget(0), capacities_bytes=(4096, 20 << 20))
    )
    for router, time_limit_s, limit in ((heidelberg, 0, "time"), (starved, 600, "memory")):
        certificate = router.route(trip | {"time_limit_s": time_limit_s}).certificate
        assert (certificate.status, certificate.stopped_by) == ("stopped", limit)
        assert certificate.bound <= best.value
    assert best.stopped_by is None


def test_searches_wait_for_memory_but_never_for_each_other():
    class Holder:
        pass

    budget, large, small, timer = MemoryBudget(100), Holder(), Holder(), start_timer(60)
    budget.reserve(large, 60, timer)
    budget.reserve(small, 30, timer)
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(budget.reserve, large, 30, timer)
        with pytest.raises(TimeoutError):
            waiting.result(timeout=0.05)
        with pytest.raises(OutOfBudgetError):
            budget.reserve(small, 30, timer)
        budget.lower(small, 0)
        waiting.result()
    with pytest.raises(OutOfBudgetError):
        budget.reserve(large, 11, timer)


def test_a_point_moves_off_a_road_that_is_closed_for_weeks_and_a_node_is_refused_with_the_cause():
    places = {"a": (0, 0), "b": (0.01, 0), "c": (0.02, 0), "yard": (0.02, 0.001)}
    minute = {"distribution": {"kind": "constant", "seconds": 60}}
    pairs = [("a", "b"), ("b", "c"), ("c", "yard")]
    document = {
        "nodes": [{"id": name, "lon": lon, "lat": lat} for name, (lon, lat) in places.items()],
        "edges": [
            {"id": f"{tail}-{head}", "from": tail, "to": head} | minute
            for pair in pairs
            for tail, head in (pair, pair[::-1])
        ],
    }
    router, point = Router(read_definition(document)), {"lon": 0.02, "lat": 0.0005}

    def closed(until):
        return {"depart_at": after(0), "closures": [closure("c-yard", after(-60), until)]}

    trip = {"origin": "a", "destination": point}
    assert router.route(closed(after(3600)) | trip).routes[0].mean_s == 3630
    for until in ("2027-03-05T00:00", "2027-09-01T00:00"):
        reply = router.route(closed(until) | trip)
        assert reply.routes[0].edges == ["a-b", "b-c"]
        assert any("destination" in note and "56 m" in note for note in reply.notes)
        assert router.matrix(closed(until) | {"origins": ["a"], "destinations": [point]}).values_s == [[120]]
    with pytest.raises(NoRouteError, match="'c-yard' is closed from 2027-03-02 07:59 until 2027-09-01"):
        router.route(closed("2027-09-01T00:00") | trip | {"destination": "yard"})


def test_a_stopped_search_takes_the_time_dependent_fastest_route():
    """The short way is clear at the departure, and jammed by the time that the vehicle comes to it."""

    def lasting(seconds):
        return {"distribution": {"kind": "constant", "seconds": seconds}}

    jams = [{"start": "00:00"} | lasting(600), {"start": "08:50"} | lasting(3000)]
    edges = [
        {"id": "twin", "from": "a", "to": "gate", "periods": jams},  # the same times, but met while clear
        {"id": "approach", "from": "gate", "to": "b"} | lasting(3000),
        {"id": "short", "from": "b", "to": "c", "periods": jams},
        {"id": "long", "from": "b", "to": "c"} | lasting(900),
        {"id": "back", "from": "c", "to": "a"} | lasting(60),
    ]
    router, hurried = Router(read_definition({"edges": edges})), MORNING | {"origin": "a", "time_limit_s": 0}
    reply = router.route(hurried | {"destination": "c"})
    assert (reply.routes[0].edges, reply.certificate.value) == (["twin", "approach", "long"], 4500)
    assert router.route(hurried | {"via": ["c"], "destination": "a"}).routes[0].mean_s == 4560


@pytest.mark.parametrize("closes", ["07:00", "08:40"])
def test_a_trip_that_must_wait_for_hours_is_proven_in_little_memory_and_says_so(heidelberg, closes):
    trip = MORNING | {"origin": "1737772954", "destination": "27193316", "time_limit_s": 600}
    edges = heidelberg.network.edges
    last = [
        edges.ids[edge] for edge in np.flatnonzero(edges.head == heidelberg.network.nodes.numbers["27193316"])
    ]
    closures = [closure(edge, DAY + closes, DAY + "11:00") for edge in last]
    router = Router(heidelberg.network, SearchOptions(memory=MemoryBudget(256 << 20)))
    reply = router.route(trip | {"closures": closures})
    assert reply.certificate.status == "proven"
    assert 10_800 < reply.certificate.value < 11_100
    assert any("closed until 11:00" in note for note in reply.notes)
