"""Stops' ids, arrival windows and service times, advice from windows, and scoring a round again."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter

from planner import Router, read_definition
from planner.errors import InvalidInputError, NoRouteError
from tests.support.builders import chain, constant, edge, pmf, router_for
from tests.support.towns import random_town

DAY = "2027-03-02T"
EIGHT = {"depart_at": f"{DAY}08:00"}
TRIP = {"origin": "a", "destination": "d"}


@pytest.fixture(scope="module")
def line():
    return router_for(edge("ab", pmf({60: 0.04, 120: 0.9, 600: 0.06})), edge("bc", 300), edge("cd", 60))


@pytest.fixture(scope="module")
def town():
    return Router(read_definition(random_town(3, 6)))


def as_json(value):
    return json.loads(TypeAdapter(type(value)).dump_json(value))


def case(name):
    return json.loads((Path(__file__).parent / "queries" / f"{name}.json").read_text())


def test_a_stop_has_its_id_and_an_arrival_window(line):
    query = TRIP | EIGHT | {"via": [{"id": 7, "at": "b"}, "c"]}
    first, second = as_json(line.route(query).routes[0])["stops"]
    assert (first["id"], second["id"], second["index"]) == ("7", None, 1)
    assert first["eta"] == {"from": f"{DAY}08:02:00+00:00", "to": f"{DAY}08:10:00+00:00"}
    narrow = line.route(query | {"eta_confidence": 0.8}).routes[0].stops[0].eta
    assert narrow.from_ == narrow.to


@pytest.mark.parametrize(
    ("count", "compact", "is_told"),
    [(25, None, True), (26, None, False), (200, False, True), (2, True, False)],
)
def test_long_rounds_are_compact(count, compact, is_told):
    router = router_for(*chain(201, distribution=constant(10)))
    query = {"origin": 0, "destination": 201, "via": list(range(1, count + 1)), "compact": compact}
    route = router.route(query).routes[0]
    for each in (route, router.evaluate({"route": route, "compact": compact})):
        assert [stop["mean_s"] for stop in as_json(each)["stops"]] == list(range(10, 10 * count + 1, 10))
        assert {"travel_time" in stop for stop in as_json(each)["stops"]} == {is_told}
    with pytest.raises(InvalidInputError, match=r"via.*200"):
        router.route(query | {"via": [1] * 201})


def test_service_times_agree_with_a_simulation(line):
    via = [
        {"at": "b", "dwell_s": 30, "service": {"kind": "gamma", "mean_s": 200, "sd_s": 100}},
        {"at": "c", "service": pmf({0: 0.5, 90: 0.5}), "earliest": f"{DAY}08:10", "latest": f"{DAY}08:13"},
    ]
    route = line.route(TRIP | EIGHT | {"via": via}).routes[0]
    rng, days = np.random.default_rng(1), 400_000
    at_c = rng.choice([60, 120, 600], days, p=[0.04, 0.9, 0.06]) + 30 + rng.gamma(4, 50, days) + 300
    at_d = np.maximum(at_c, 600) + rng.choice([0, 90], days) + 60
    assert route.every_window_probability == pytest.approx((at_c <= 780.5).mean(), abs=0.003)
    assert (route.mean_s, route.sd_s) == pytest.approx((at_d.mean(), at_d.std()), rel=0.005)
    assert line.evaluate({"route": as_json(route)}).travel_time == route.travel_time


def test_an_endless_service_is_refused(line):
    with pytest.raises(InvalidInputError, match=r"via\[0\].service: it can last over a day"):
        line.route(TRIP | {"via": [{"at": "b", "service": constant(90_000)}]})


@pytest.mark.parametrize(("confidence", "leave"), [(0.9, "08:52"), (0.95, "08:44")])
def test_windows_alone_give_advice(line, confidence, leave):
    via = [{"at": "b", "dwell_s": 60}, {"at": "c", "latest": f"{DAY}09:00", "dwell_s": 7200}]
    reply = line.route(TRIP | {"via": via, "confidence": confidence})
    route, certificate = reply.routes[0], reply.certificate
    assert (reply.objective, f"{route.depart_at:%H:%M:%S}") == ("leave_by", f"{leave}:00")
    assert (certificate.status, certificate.value) == ("proven", 60 * (60 - int(leave[3:])))
    later = {"via": via, "objective": "on_time", "depart_at": route.depart_at + timedelta(seconds=1)}
    assert line.route(TRIP | later).certificate.value < confidence <= route.every_window_probability


def test_an_impossible_round_names_its_stop(line):
    via = [
        {"id": "shop", "at": "b", "earliest": f"{DAY}10:00", "latest": f"{DAY}10:01"},
        {"id": "school", "at": "c", "latest": f"{DAY}10:02"},
    ]
    cause = (
        "via[1] ('school') is reached by 10:02 with a chance of 0%, and usually at 10:05, "
        "after a wait until 10:00 at via[0] ('shop')"
    )
    with pytest.raises(NoRouteError) as refusal:
        line.route(TRIP | {"via": via})
    assert cause in str(refusal.value)
    assert cause in line.route(TRIP | EIGHT | {"via": via}).notes[-1]
    with pytest.raises(NoRouteError, match="the destination is reached by 10:03"):
        line.route(TRIP | {"via": via[:1], "arrive_by": f"{DAY}10:03"})


def test_an_impossible_round_on_a_map_names_its_stop(city):
    with pytest.raises(NoRouteError, match=r": via\[5\] is reached by 10:00 .* until 12:00 at via\[4\]"):
        city("heidelberg.osm.pbf").route(case("heidelberg-impossible-window") | {"time_limit_s": 0})


def assert_same(scored, route):
    assert (scored.edges, scored.nodes, scored.depart_at) == (route.edges, route.nodes, route.depart_at)
    for field in ("mean_s", "sd_s", "distance_m", "every_window_probability"):
        assert getattr(scored, field) == pytest.approx(getattr(route, field)), field
    assert [stop.mean_s for stop in scored.stops] == pytest.approx([stop.mean_s for stop in route.stops])
    assert np.allclose(scored.geometry.coordinates, route.geometry.coordinates, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_evaluate_takes_what_route_returned(town, seed):
    rng, turning = random.Random(seed), {"turn_at_stops": seed % 2 == 0}
    # Few roads, so that places often share an edge or a spot.
    spots = [{"lon": rng.uniform(0, 0.004), "lat": rng.choice([0, -1e-4, 0.002])} for _ in range(4)]
    origin, *via, destination = rng.choices([*spots, "0,0", "1,1"], k=7)
    query = {"origin": origin, "destination": destination, "via": [{"at": at, "dwell_s": 40} for at in via]}
    route = town.route(query | EIGHT | turning | {"time_limit_s": 0}).routes[0]
    for given in (route, as_json(route)):
        assert_same(town.evaluate({"route": given} | turning), route)


def test_evaluate_takes_a_round_on_a_map(city):
    router, query = city("heidelberg.osm.pbf"), case("heidelberg-25-stops")
    route = router.route(query | {"depart_at": f"{DAY}08:30", "time_limit_s": 0}).routes[0]
    inside = [
        stop.after_edges
        for stop in route.stops
        if route.edges[stop.after_edges - 1] == route.edges[stop.after_edges]
    ]
    assert len(inside) > 15
    assert_same(router.evaluate({"route": as_json(route)}), route)
    # Without their points, stops are still understood, and only the two ends are driven in full.
    stops = [
        {"after_edges": stop.after_edges, "dwell_s": 240, "earliest": stop.earliest} for stop in route.stops
    ]
    bare = router.evaluate({"edges": route.edges, "stops": stops, "depart_at": route.depart_at})
    assert bare.mean_s == pytest.approx(route.mean_s, rel=0.01)


def test_the_rest_of_a_round_is_scored_from_where_the_vehicle_is():
    nodes = [{"id": name, "lon": 0.01 * number, "lat": 0} for number, name in enumerate("abcd")]
    router = router_for(edge("ab", 100), edge("bc", 200), edge("cd", 400), nodes=nodes)
    via = [
        {"id": "one", "at": {"lon": 0.005, "lat": 0}},
        {"id": "two", "at": {"lon": 0.025, "lat": 0}, "dwell_s": 7},
    ]
    route = router.route(TRIP | EIGHT | {"via": via}).routes[0]

    def rest(**fields):
        scored = router.evaluate({"route": route, "stops_made": 1} | fields)
        assert scored.depart_at != route.depart_at
        return [(stop.id, stop.index, round(stop.mean_s)) for stop in scored.stops], round(scored.mean_s)

    assert rest() == ([("two", 1, 450)], 657)
    assert rest(position={"lon": 0.0175, "lat": 1e-4}) == ([("two", 1, 250)], 457)
    assert rest(position={"lon": 0.026, "lat": 0}) == ([("two", 1, 0)], 207)
    assert rest(stops_made=2, position={"lon": 0.029, "lat": 0}) == ([], 40)
    for fields, fault in [
        ({"position": {"lon": 0.0175, "lat": 1}}, "position: it is not within"),
        ({"stops_made": 3}, "stops_made: there are only 2"),
        ({"stops": [replace(route.stops[0], after_edges=2)]}, r"stops\[0\] \('one'\): it does not lie"),
    ]:
        with pytest.raises(InvalidInputError, match=fault):
            rest(**fields)
