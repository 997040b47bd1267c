"""Destination-only roads, vehicles, timed rules, and where a point is placed."""

import math

import pytest

from planner import Router, read_definition
from planner.errors import InvalidInputError, NoRouteError, OffNetworkError

NOW = {"depart_at": "2027-03-02T08:00"}
DESTINATION = {"restrictions": [{"access": "destination"}]}
METRE = 1 / 111_195.08  # in degrees, at the equator


def town(points, streets, **settings):
    """Nodes by metres east and north, and two-way streets of 36 km/h with what the map says of each."""
    nodes = [{"id": node} | at(*metres) for node, metres in points.items()]
    edges = []
    for (one, other), road in streets.items():
        length_m = math.dist(points[one], points[other])
        fields = {"length_m": length_m, "speed_kph": 36, "road": road}
        fields["distribution"] = {"kind": "constant", "seconds": length_m / 10}
        edges += [{"id": a + b, "from": a, "to": b} | fields for a, b in ((one, other), (other, one))]
    return Router(read_definition({"nodes": nodes, "edges": edges} | settings))


def at(east_m, north_m, **fields):
    return {"lon": east_m * METRE, "lat": north_m * METRE} | fields


def edges(router, origin, destination, **fields):
    return " ".join(
        router.route(NOW | {"origin": origin, "destination": destination} | fields).routes[0].edges
    )


def block(short_cut, **settings):
    """From `a` to `c` by the short cut through `b`, or round by `d` and `e`. A lane leads from `b` to `x`."""
    points = {"a": (0, 0), "b": (500, 0), "c": (1000, 0), "d": (0, 1000), "e": (1000, 1000), "x": (500, -300)}
    return town(
        points, {"ab": short_cut, "bc": short_cut, "ad": {}, "de": {}, "ec": {}, "bx": {}}, **settings
    )


@pytest.mark.parametrize(
    ("origin", "destination", "via", "expected"),
    [
        ("a", "c", [], "ad de ec"),
        ("a", "b", [], "ab"),
        ("x", "c", [], "xb bc"),
        ("d", "x", [], "da ab bx"),
        ("a", at(900, 0), [], "ab bc"),
        ("a", "c", ["b"], "ab bc"),
        ("b", "a", ["c"], "bc ce ed da"),
    ],
)
def test_a_destination_only_road_serves_only_to_reach_an_end_or_a_stop(origin, destination, via, expected):
    assert edges(block(DESTINATION), origin, destination, via=via) == expected


def test_a_zone_of_one_street_between_two_through_junctions_is_not_crossed():
    router = town({"a": (0, 0), "c": (1000, 0), "d": (500, 900)}, {"ac": DESTINATION, "ad": {}, "dc": {}})
    assert edges(router, "a", "c") == "ad dc"
    assert edges(router, "a", at(900, 180), arrive_by="2027-03-02T08:02:20") == "ad dc"


def test_matrices_reach_and_policies_do_not_cut_through_a_zone():
    router = block(DESTINATION)
    for prove in (True, False):
        query = NOW | {"origins": ["a", "x"], "destinations": ["c", "x", at(1000, 100)], "prove": prove}
        assert router.matrix(query).values_s == [pytest.approx([300, 80, 290]), pytest.approx([80, 0, 90])]
    reached = {edge.id for edge in router.reach(NOW | {"origin": "a", "budgets_s": [250]}).edges}
    assert "bx" in reached and "ce" not in reached
    policy = router.policy(NOW | {"origin": "a", "destination": "c", "arrive_by": "2027-03-02T08:04"})
    assert policy.on_time_probability == 0


@pytest.mark.parametrize(
    ("road", "fields", "is_open"),
    [
        ({"restrictions": [{"over": {"height_m": 3.5}}]}, {}, True),
        ({"restrictions": [{"over": {"height_m": 3.5}}]}, {"vehicle": {"kind": "truck"}}, False),
        (
            {"restrictions": [{"over": {"height_m": 3.5}}]},
            {"vehicle": {"kind": "truck", "height_m": 3.5}},
            True,
        ),
        ({"restrictions": [{"vehicles": ["truck"], "access": "destination"}]}, {}, True),
        (
            {"restrictions": [{"vehicles": ["truck"], "access": "destination"}]},
            {"vehicle": {"kind": "truck"}},
            False,
        ),
        ({"toll": True}, {"avoid": ["toll"]}, False),
        ({"toll": True}, {"avoid": ["ferry", "motorway"]}, True),
        ({"highway": "motorway_link"}, {"avoid": ["motorway"]}, False),
        ({"restrictions": [{"when": "Mo-Fr 07:00-09:00"}]}, {}, False),
        ({"restrictions": [{"when": "Mo-Fr 07:00-09:00"}]}, {"depart_at": "2027-03-02T08:59"}, True),
        ({"restrictions": [{"when": "Mo-Fr 07:00-09:00"}]}, {"depart_at": "2027-03-06T08:00"}, True),
        ({"restrictions": [{"when": "Mo-Fr 07:00-09:00"}]}, {"depart_at": "2027-03-02T06:59:30"}, False),
        ({"restrictions": [{"when": "Nov 01-Apr 30"}]}, {}, False),
        ({"restrictions": [{"when": "Nov 01-Apr 30"}]}, {"depart_at": "2027-05-01T08:00"}, True),
        ({"restrictions": [{"unless": "06:00-11:00"}]}, {}, True),
        ({"restrictions": [{"unless": "06:00-11:00"}]}, {"depart_at": "2027-03-02T12:00"}, False),
    ],
)
def test_a_rule_binds_its_own_vehicles_at_its_own_hours(road, fields, is_open):
    router = block(road, timezone="Europe/Berlin")
    assert edges(router, "a", "c", **fields) == ("ab bc" if is_open else "ad de ec")
    matrix = router.matrix(NOW | {"origins": ["a"], "destinations": ["c"], "prove": False} | fields)
    assert matrix.distances_m == [[1000 if is_open else 3000]]


def test_leave_by_finds_the_departure_before_a_road_closes():
    router = block({"restrictions": [{"when": "07:00-09:00"}]})
    reply = router.route({"origin": "a", "destination": "c", "arrive_by": "2027-03-02T07:02"})
    assert (f"{reply.routes[0].depart_at:%X}", reply.certificate.status) == ("06:59:09", "proven")


def test_a_lorry_is_slower_only_where_its_limit_binds():
    router, trip = block({"truck_kph": 18}), NOW | {"edges": ["da", "ab"]}
    assert router.evaluate(trip).mean_s == 150
    assert router.evaluate(trip | {"vehicle": {"kind": "truck"}}).mean_s == pytest.approx(200)
    assert router.evaluate(trip | {"vehicle": {"max_kph": 9}}).mean_s == pytest.approx(600)


def test_a_limit_slows_an_edge_that_states_times_but_no_speed():
    times = {"kind": "cdf", "seconds": [20, 40], "probabilities": [0, 1], "interpolate": True}
    router = Router(
        read_definition({"edges": [{"from": "a", "to": "b", "length_m": 1000, "distribution": times}]})
    )
    assert router.evaluate({"edges": ["0"], "vehicle": {"max_kph": 60}}).mean_s == pytest.approx(60)


def test_evaluate_refuses_a_road_that_is_closed_to_the_vehicle():
    with pytest.raises(InvalidInputError, match=r"edges\[1\]: 'ab' is closed to this vehicle"):
        block({"restrictions": [{"vehicles": ["truck"]}]}).evaluate(
            {"edges": ["da", "ab"], "vehicle": {"kind": "truck"}}
        )


@pytest.mark.parametrize(
    ("origin", "destination", "settings", "expected"),
    [
        (at(0, 500, heading=10), "a", {}, "ad da"),
        (at(0, 500, heading=250), "d", {}, "da ad"),
        (at(0, 0, heading=0), "b", {}, "ad da ab"),
        ("a", at(0, 500, heading=180), {}, "ad da"),
        ("a", at(10, 500, side="kerb"), {}, "ad"),
        ("a", at(-10, 500, side="kerb"), {}, "ad da"),
        ("a", at(-10, 500, side="kerb"), {"driving_side": "left"}, "ad"),
    ],
)
def test_a_heading_or_a_side_picks_the_direction(origin, destination, settings, expected):
    assert edges(block({}, **settings), origin, destination) == expected


def test_a_heading_that_no_road_has_is_refused():
    with pytest.raises(OffNetworkError, match=r"origin: no road .* runs towards 90°"):
        edges(block({}), at(0, 500, heading=90, heading_tolerance=20), "a")


def test_a_vehicle_leaves_a_stop_the_way_that_it_was_going_unless_it_may_turn():
    router, stop = block({}, turns_at_stops=False), [at(0, 100)]
    assert edges(router, "a", "b", via=stop) in ("ad ad da ab", "ad da da ab")
    assert edges(router, "a", "b", via=stop, turn_at_stops=True) == "ad da ab"


def harbour(gap_m):
    """A main road along the shore, and a short road on an island."""
    points = {"a": (0, 0), "b": (3000, 0), "i": (1000, gap_m), "j": (1100, gap_m)}
    return town(points, {"ab": {}, "ij": {}})


def test_a_near_move_is_noted_by_every_question():
    router, island = harbour(60), at(1050, 60)
    trip = {"origin": "a", "destination": island}
    reply, matrix = router.route(trip), router.matrix({"origins": ["a"], "destinations": ["b", island]})
    assert reply.snapped_destination == matrix.snapped_destinations[1]
    assert reply.snapped_destination.moved_m == pytest.approx(60)
    curve = router.departures(trip | {"depart_from": NOW["depart_at"], "depart_until": NOW["depart_at"]})
    for notes, field in (
        (reply.notes, "destination"),
        (matrix.notes, "destinations[1]"),
        (curve.notes, "destination"),
        (router.policy(NOW | trip | {"arrive_by": "2027-03-02T09:00"}).notes, "destination"),
        (router.route({"origin": "a", "via": [island], "destination": "b"}).notes, "via[0]"),
        (router.reach({"origin": island, "budgets_s": [60]}).notes, "origin"),
    ):
        assert any(note.startswith(f"{field} was placed 60 m from its point") for note in notes)
    assert not router.route({"origin": "a", "destination": at(1050, 20)}).notes


def test_a_far_move_is_no_route():
    router, island = harbour(400), at(1050, 400)
    with pytest.raises(NoRouteError):
        router.route({"origin": "a", "destination": island})
    assert router.matrix({"origins": ["a"], "destinations": [island]}).values_s == [[None]]
    with pytest.raises(NoRouteError, match="destination: every road within 150 m of it is closed"):
        edges(block({"toll": True}), "a", at(250, 0), avoid=["toll"])


def test_a_point_on_a_road_that_is_closed_for_hours_moves_a_little_or_else_waits():
    router, noon = block({"restrictions": [{"unless": "06:00-11:00"}]}), {"depart_at": "2027-03-02T12:00"}
    near, far = ({"origin": "d", "destination": at(east_m, 0)} for east_m in (40, 250))
    assert not router.route(near | NOW).notes
    assert router.route(near | noon).snapped_destination.moved_m == pytest.approx(40)
    assert router.route(far | noon).routes[0].mean_s == pytest.approx(18 * 3600 + 25)
    matrix = router.matrix(
        noon | {"origins": ["d"], "destinations": [near["destination"], far["destination"]]}
    )
    assert matrix.values_s == [pytest.approx([100, 18 * 3600 + 25])]


def test_nearest_lists_roads_in_order_with_the_edges_that_fit():
    router = block({})
    places = router.nearest({"point": at(100, 30), "count": 2})
    assert [(round(place.snapped.distance_m), place.edges) for place in places] == [
        (30, ["ab", "ba"]),
        (100, ["ad", "da"]),
    ]
    assert router.nearest({"point": at(100, 30, heading=180)})[0].edges == ["da"]
