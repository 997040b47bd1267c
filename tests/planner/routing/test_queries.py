"""Ends, ids, deadlines and the other things that users report of routers."""

import subprocess
import sys
import threading
from datetime import timedelta
from itertools import combinations, pairwise

import pytest
import shapely

from planner import Router
from planner.cancel import Cancellation
from planner.demo import demo_city
from planner.errors import CancelledError, InvalidInputError, NoRouteError, OffNetworkError, TooLargeError
from planner.readers.definition import read_definition
from tests.support.builders import chain, edge, period, pmf, router_for

MORNING = "2027-03-02T08:00"
METRE = 1 / 111_195
ACROSS_TOWN = {"origin": "x3y4", "destination": "x35y29"}


def point(east_m, north_m):
    """At 60° north, where a degree of longitude is half as long as one of latitude."""
    return {"lon": 10 + 2 * east_m * METRE, "lat": 60 + north_m * METRE}


def placed(*edges, **metres):
    return router_for(*edges, nodes=[{"id": node} | point(*at) for node, at in metres.items()])


def best(router, origin, destination, **fields):
    return router.route({"origin": origin, "destination": destination} | fields).routes[0]


@pytest.fixture(scope="module")
def demo():
    return Router(demo_city())


@pytest.fixture(scope="module")
def block():
    """One way round a square."""
    return placed(
        *(edge(name, 100) for name in ("ab", "bc", "cd", "da")),
        a=(0, 0),
        b=(500, 0),
        c=(500, 500),
        d=(0, 500),
    )


def test_both_ends_on_one_one_way_edge(block):
    along, around = best(block, point(100, 3), point(400, -3)), best(block, point(400, 0), point(100, 0))
    assert (along.edges, along.nodes, along.mean_s, along.distance_m) == (
        ["ab"],
        [],
        pytest.approx(60),
        pytest.approx(300, abs=0.1),
    )
    assert (around.edges, around.mean_s) == (["ab", "bc", "cd", "da", "ab"], pytest.approx(340))
    corners = [point(*at) for at in ((400, 0), (500, 0), (500, 500), (0, 500), (0, 0), (100, 0))]
    assert around.geometry.coordinates == [pytest.approx(list(corner.values())) for corner in corners]


@pytest.mark.parametrize("end", ["a", point(100, 0)])
def test_equal_ends_take_no_time(block, end):
    route = best(block, end, end, depart_at=MORNING, arrive_by=MORNING)
    assert (route.edges, route.mean_s, route.on_time_probability) == ([], 0, 1)
    for objective in ("mean", "quantile", "cvar", "frontier", "leave_by"):
        reply = block.route(
            {"origin": end, "destination": end, "objective": objective, "arrive_by": "2999-01-01T00:00"}
        )
        assert (reply.certificate.status, reply.certificate.value or 0) == ("proven", 0)


def test_a_two_way_road_is_left_in_either_direction():
    router = placed(edge("ab", 100), edge("ba", 200), a=(0, 0), b=(500, 0))
    assert [best(router, point(100, 9), end).mean_s for end in "ab"] == pytest.approx([40, 80])


def test_snapping_measures_metres_and_not_degrees():
    router = placed(edge("ab", 9), edge("bc", 9), a=(-500, 0), b=(0, 0), c=(0, 500))
    reply = router.route({"origin": point(-30, 40), "destination": "c"})
    assert (reply.routes[0].edges, reply.snapped_origin.distance_m) == (["bc"], pytest.approx(30, abs=0.1))


def test_snapping_crosses_the_antimeridian():
    nodes = [{"id": "a", "lon": 179.999, "lat": 0}, {"id": "b", "lon": -179.997, "lat": 0}]
    assert best(
        router_for(edge("ab", 100), nodes=nodes), {"lon": -179.999, "lat": 0.001}, "b"
    ).mean_s == pytest.approx(50)


def test_swapped_coordinates_are_pointed_out(block):
    with pytest.raises(OffNetworkError, match="swapped"):
        best(block, {"lon": 60, "lat": 10}, "a")
    with pytest.raises(OffNetworkError, match="snap_radius_m"):
        best(block, point(0, -1100), "a")


def test_a_cut_off_stub_is_passed_over_unless_both_ends_are_on_it():
    roads = [edge(name, 100) for name in ("ab", "ba", "xy", "yx")]
    router = placed(*roads, a=(0, 0), b=(1000, 0), x=(400, 25), y=(600, 25))
    reply = router.route({"origin": point(500, 20), "destination": "b"})
    assert (reply.routes[0].edges, reply.snapped_origin.distance_m) == (["ab"], pytest.approx(20, abs=0.1))
    assert best(router, point(450, 20), point(550, 20)).edges == ["xy"]
    with pytest.raises(NoRouteError):
        best(router, "x", "b")
    places = {"origins": [point(500, 20), "x"], "destinations": ["b", point(550, 20)], "prove": False}
    assert router.matrix(places).values_s == [pytest.approx([50, 25]), [None, pytest.approx(75)]]


def test_ids_come_back_as_the_same_text():
    ids = [2**53 + 1, -5, "007", 7]
    router = router_for(*(edge("ab", 1) | {"id": a, "from": a, "to": b} for a, b in pairwise(ids)))
    route = best(router, str(2**53 + 1), 7)
    assert (route.nodes, route.edges) == (
        ["9007199254740993", "-5", "007", "7"],
        ["9007199254740993", "-5", "007"],
    )


def test_avoided_edges_are_not_used():
    router = router_for(edge("ab", 1), edge("ab2", 2))
    assert best(router, "a", "b", avoid_edges=["ab"]).edges == ["ab2"]
    with pytest.raises(NoRouteError, match="avoid_edges"):
        best(router, "a", "b", avoid_edges=["ab", "ab2"])


def test_a_point_is_not_placed_on_an_avoided_edge(block):
    assert best(block, point(480, 0), "c", avoid_edges=["ab"]).edges == ["bc"]
    with pytest.raises(NoRouteError, match="avoid_edges"):
        best(block, point(250, 0), "c", avoid_edges=["ab"], snap_radius_m=100)


def test_a_closure_elsewhere_does_not_hold_up_a_stop_at_the_origin():
    router = router_for(edge("xy", 1), edge("ab", pmf({1: 0.6, 100: 0.4})), edge("ab2", 50))
    closures = [{"edge": "xy", "start": MORNING, "end": "2027-03-02T09:00"}]
    assert best(router, "a", "b", via=["a"], depart_at=MORNING, confidence=0.9, closures=closures).edges == [
        "ab2"
    ]


def test_evaluate_refuses_a_route_that_cannot_be_driven():
    router = router_for(edge("ab", 1), edge("bc", 1), turn_restrictions=[{"edges": ["ab", "bc"]}])
    for edges, fault in ((["ab", "bc"], "turn restriction"), (["bc", "ab"], "do not meet")):
        with pytest.raises(InvalidInputError, match=fault):
            router.evaluate({"edges": edges})


def test_leaving_across_a_clock_change():
    route = best(
        router_for(edge("ab", 5400), timezone="Europe/Helsinki"), "a", "b", arrive_by="2027-03-28T04:15"
    )
    assert route.depart_at.isoformat() == "2027-03-28T01:45:00+02:00"


def test_a_trip_due_on_monday_uses_each_day_s_period():
    def by_day(sunday_s, monday_s):
        return [period("00:00", sunday_s, days=["sun"]), period("00:00", monday_s, days=["mon"])]

    route = best(
        router_for(edge("ab", by_day(900, 5000)), edge("bc", by_day(5000, 300))),
        "a",
        "c",
        arrive_by="2027-03-08T00:10",
    )
    assert (route.depart_at.isoformat(), route.mean_s) == ("2027-03-07T23:50:00+00:00", 1200)


def test_the_advised_departure_is_just_in_time(demo):
    trip = ACROSS_TOWN | {"arrive_by": "2027-03-02T09:00", "tolerance": 0}
    advice = demo.route(trip | {"confidence": 0.9}).routes[0].depart_at
    chances = [
        demo.route(trip | {"depart_at": advice + timedelta(seconds=s)}).certificate.value for s in (0, 5)
    ]
    assert chances[0] >= 0.9 > chances[1]


def test_advice_is_monotone_in_the_deadline_and_the_confidence(demo):
    def advice(minute, confidence):
        return best(
            demo, **ACROSS_TOWN, arrive_by=f"2027-03-02T07:{minute:02}", confidence=confidence
        ).depart_at

    by_deadline = [advice(minute, 0.9) for minute in range(0, 60, 4)]
    by_confidence = [advice(45, confidence) for confidence in (0.999, 0.99, 0.95, 0.9, 0.8, 0.5, 0.1)]
    assert (by_deadline, by_confidence) == (sorted(by_deadline), sorted(by_confidence))


def test_a_second_leg_meets_the_peak_after_a_stop():
    router = router_for(edge("ab", 60), edge("bc", [period("00:00", 100), period("08:00", 900)]))
    route = best(router, "a", "c", depart_at="2027-03-02T07:50", via=[{"at": "b", "dwell_s": 600}])
    assert (route.mean_s, route.nodes, route.stops[0].mean_s) == (60 + 600 + 900, ["a", "b", "c"], 60)


def test_a_stop_in_mid_edge_is_part_of_the_line(block):
    route = best(block, "a", "b", via=[point(505, 250)])
    assert (route.edges, route.mean_s) == (["ab", "bc", "bc", "cd", "da", "ab"], pytest.approx(500))
    assert pytest.approx(list(point(500, 250).values())) in route.geometry.coordinates


def test_a_closure_binds_only_its_edge_and_its_hour():
    router = router_for(edge("ab", 60), edge("bc", 60))
    closures = [{"edge": "bc", "start": MORNING, "end": "2027-03-02T09:00"}]
    trips = [("c", "2027-03-02T08:30"), ("c", "2027-03-03T08:30"), ("b", "2027-03-02T08:30")]
    assert [best(router, "a", end, depart_at=start, closures=closures).mean_s for end, start in trips] == [
        1860,
        120,
        60,
    ]


def test_a_long_closure_is_driven_round():
    router = router_for(edge("ab", 60), edge("ab2", 600))
    closures = [{"edge": "ab", "start": "2027-01-01T00:00", "end": "2028-01-01T00:00"}]
    reply = router.route({"origin": "a", "destination": "b", "depart_at": MORNING, "closures": closures})
    assert (reply.routes[0].edges, reply.certificate.status) == (["ab2"], "proven")


def test_a_route_and_its_matrix_cell_agree(demo):
    places, options = (
        ["x3y4", "x20y24", {"lon": -30.02, "lat": 39.99}],
        {"depart_at": MORNING, "confidence": 0.9},
    )
    cells = demo.matrix({"origins": places, "destinations": places} | options).values_s
    assert cells == [[best(demo, a, b, **options).quantiles_s["0.9"] for b in places] for a in places]


def test_a_search_that_is_out_of_time_or_cancelled_still_gives_a_route(demo):
    timed_out = demo.route(ACROSS_TOWN | {"time_limit_s": 0})
    with Cancellation() as cancellation:
        cancellation.cancel()
        cancelled = demo.route(ACROSS_TOWN)
    for reply in (timed_out, cancelled):
        assert reply.certificate.status == "stopped"
        assert 0 < reply.certificate.bound < reply.certificate.value == reply.routes[0].mean_s


def test_threads_get_the_same_answers(demo):
    queries = [
        ACROSS_TOWN | {"depart_at": f"2027-03-02T{hour:02}:00", "confidence": 0.9} for hour in range(6, 12)
    ]
    expected, fresh, answers = [demo.route(query) for query in queries], Router(demo.network), []
    threads = [
        threading.Thread(target=lambda: answers.append([fresh.route(q) for q in queries])) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == [expected] * 3


def test_alternatives_share_little(demo):
    routes = demo.route(ACROSS_TOWN | {"depart_at": MORNING, "max_routes": 3}).routes
    assert len(routes) == 3
    for one, other in combinations(routes, 2):
        assert len(set(one.edges) & set(other.edges)) < 0.8 * len(other.edges)
        assert other.mean_s < 1.5 * routes[0].mean_s


def test_a_route_names_its_streets_its_risks_and_its_indexes():
    road = {"length_m": 500, "speed_kph": 36}
    router = router_for(
        edge("ab", 60, name="High St", **road),
        edge("bc", pmf({50: 0.5, 70: 0.5}), name="High St", **road),
        edge("cd", pmf({50: 0.9, 150: 0.1}), name="Bridge", **road),
    )
    route = best(router, "a", "d")
    assert route.streets == ["High St", "Bridge"]
    assert [(risk.edge, risk.variance_share) for risk in route.risks] == [
        ("cd", pytest.approx(0.9)),
        ("bc", pytest.approx(0.1)),
    ]
    assert (route.planning_time_index, route.buffer_index) == pytest.approx((260 / 150, 260 / 180 - 1))


def test_reach_polygons_hold_what_is_reached_and_little_else(demo):
    reply = demo.reach({"origin": "x12y8", "depart_at": MORNING, "budgets_s": [240, 480], "confidence": 0.9})
    large, small = (shapely.geometry.shape(vars(area.geometry)) for area in reply.polygons.features)
    assert large.is_valid
    assert large.buffer(5e-4).contains(small)
    network, times = demo.network, {edge.id: edge.quantile_s for edge in reply.edges}
    ends = shapely.points(network.nodes.points[network.edges.head])
    for name, is_inside in zip(network.edges.ids, shapely.contains(small, ends), strict=True):
        assert is_inside if times.get(name, 999) <= 240 else not is_inside or times[name] < 400


def test_too_much_for_one_request_is_pointed_to_batch_jobs(block):
    with pytest.raises(TooLargeError, match="/v1/jobs"):
        block.matrix({"origins": ["a"] * 101, "destinations": ["b"] * 100})
    with pytest.raises(TooLargeError, match="/v1/jobs"):
        block.departures(
            {"origin": "a", "destination": "b", "depart_from": MORNING, "depart_until": "2027-04-02T08:00"}
        )


def test_no_query_waits_for_a_kernel_that_was_not_loaded():
    """In a fresh process, since other tests load kernels too."""
    program = """
import gc, numba, planner, planner.demo, planner.routing.warming

def loaded():
    kernels = (f for f in gc.get_objects() if isinstance(f, numba.core.dispatcher.Dispatcher))
    return {(f.__name__, len(f.signatures)) for f in kernels if f.__module__.startswith("planner")}

planner.routing.warming.load_kernels()
before, router = loaded(), planner.Router(planner.demo.demo_city())
ids, start = router.network.nodes.ids, {"depart_at": "2027-03-02T08:40"}
lon, lat = router.network.nodes.points[-1].tolist()
trip = start | {"origin": ids[0], "destination": {"lon": lon + 1e-4, "lat": lat}}
assert router.route(trip | {"tolerance": 0}).search.labels
for options in ({}, {"objective": "cvar"}, {"max_routes": 2, "max_states": 9}, {"via": [{"at": ids[40]}]}):
    router.route(trip | options | {"time_limit_s": 0.2})
router.matrix(start | {"origins": ids[:2], "destinations": ids[-2:], "confidence": 0.9, "prove": False})
router.reach(start | {"origin": ids[0], "budgets_s": [300]})
points = enumerate(router.network.nodes.points[:5].tolist())
pings = [{"lon": x, "lat": y, "time": f"2027-03-02T08:0{n}"} for n, (x, y) in points]
planner.match(router, pings, annotations=True)
print(sorted(loaded() - before))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_cancelled_matrix_or_reach_ends_without_an_answer(demo):
    with Cancellation() as cancellation:
        cancellation.cancel()
        with pytest.raises(CancelledError):
            demo.matrix({"origins": ["x4y4"], "destinations": ["x20y24"], "prove": False})
        with pytest.raises(CancelledError):
            demo.reach({"origin": "x4y4", "budgets_s": [600]})


def test_a_long_evaluation_ends_if_cancelled_but_not_at_the_time_limit():
    even = {"kind": "cdf", "seconds": [0, 5000], "probabilities": [0, 1], "interpolate": True}
    router, trip = router_for(*chain(3, distribution=even)), {"origin": 0, "destination": 3}
    with Cancellation() as cancellation:
        cancellation.cancel()
        with pytest.raises(CancelledError):
            router.route(trip)
    assert router.route(trip | {"time_limit_s": 0}).routes[0].mean_s == pytest.approx(7500, abs=2)


def test_a_point_just_short_of_a_junction_may_be_at_the_very_end_of_a_parallel_road():
    nodes = [{"id": name, "lon": lon, "lat": 0} for name, lon in (("a", 0), ("b", 0.01), ("c", 0.02))]
    bend = {"type": "LineString", "coordinates": [[0, 0], [0.012, 0.002], [0.01, 0]]}
    edges = [
        {"from": tail, "to": head, "length_m": 1000, "speed_kph": 50} | more
        for tail, head, more in (("a", "b", {}), ("a", "b", {"geometry": bend}), ("b", "c", {}))
    ]
    router = Router(read_definition({"nodes": nodes, "edges": edges}))
    (route,) = router.route(origin={"lon": 0.0099998, "lat": 0}, destination="c").routes
    assert route.geometry.coordinates[-2:] == [[0.01, 0], [0.02, 0]]
