"""Instructions on small drawn maps, on networks with no map, and on real ones."""

import random
from itertools import pairwise

import numpy as np
import pytest

from planner import Router, read_definition
from tests.support.builders import edge, period, pmf, router_for
from tests.support.sketches import at, sketch, street

MORNING = "2027-03-02T08:00"
CROSS = {"o": (0, 0), "s": (0, -200), "n": (0, 200), "e": (200, 0), "w": (-200, 0)}


def steps_along(network, nodes):
    edges = [tail + head for tail, head in pairwise(nodes)]
    return Router(read_definition(network)).evaluate({"edges": edges, "steps": True}).steps


def told(network, nodes):
    """All but the departure and the arrival."""
    return [(step.type, step.modifier, step.instruction) for step in steps_along(network, nodes)[1:-1]]


def test_a_crossroads():
    town = sketch(CROSS, street("son", "High Street", ref="B 3"), street("woe", "Mill Lane"))
    assert [
        (s.type, s.street, s.instruction, round(s.distance_m), s.mean_s) for s in steps_along(town, "soe")
    ] == [
        ("depart", "High Street", "Head north on High Street (B 3)", 200, 20),
        ("turn", "Mill Lane", "Turn right onto Mill Lane", 200, 20),
        ("arrive", "Mill Lane", "Arrive at your destination", 0, 0),
    ]
    assert told(town, "sow") == [("turn", "left", "Turn left onto Mill Lane")]
    assert told(town, "son") == []
    assert told(town, "sos") == [("continue", "uturn", "Make a U-turn and go back along High Street (B 3)")]


def test_a_t_junction_from_each_arm():
    town = sketch(CROSS, street("so", "Mill Lane"), street("woe", "High Street"))
    assert told(town, "sow") == [
        ("end of road", "left", "At the end of the road, turn left onto High Street")
    ]
    assert told(town, "wos") == [("turn", "right", "Turn right onto Mill Lane")]


def test_a_turn_into_a_street_is_told_even_if_neither_has_a_name():
    town = sketch(CROSS | {"e": (160, 120), "w": (-160, -120)}, street("so"), street("woe"))
    assert told(town, "soe") == [("turn", "right", "Turn right")]
    assert told(town, "woe") == []


def test_a_bend_is_told_only_where_another_street_goes_straight_on():
    bend = street("soe", "High Street")
    assert told(sketch(CROSS, bend), "soe") == []
    assert told(sketch(CROSS, bend, street("on", highway="service")), "soe") == []
    town = sketch(CROSS, bend, street("on", "Mill Lane"))
    assert told(town, "soe") == [("continue", "right", "Turn right to stay on High Street")]
    assert told(town, "son") == [("new name", "straight", "Continue onto Mill Lane")]


def test_a_main_road_that_curves_past_a_side_street_needs_no_word():
    town = sketch(
        CROSS | {"e": (120, 160)}, street("soe", "High Street", "primary"), street("on", "Mill Lane")
    )
    assert told(town, "soe") == []
    assert told(town, "son") == [("turn", "straight", "Go straight ahead onto Mill Lane")]


def test_a_new_name_is_told_but_not_that_of_a_short_bridge():
    points = {letter: (0, 200 * number) for number, letter in enumerate("abcde")}
    names = {"ab": "High Street", "bc": "Old Bridge", "cd": "High Street", "de": "North Road"}
    town = sketch(points, *(street(*each) for each in names.items()))
    assert told(town, "abcde") == [("new name", "straight", "Continue onto North Road")]


@pytest.mark.parametrize(
    ("ring", "nodes", "words"),
    [
        ("abcda", "sabe", "first exit onto East Road"),
        ("abcda", "sabcdw", "third exit onto West Road"),
        ("abcda", "sabcdas", "fourth exit onto South Road"),
        ("abcda", "wdabe", "second exit onto East Road"),
        ("adcba", "sadw", "first exit onto West Road"),
    ],
)
def test_a_roundabout_s_exits_are_counted(ring, nodes, words):
    points = CROSS | {"a": (0, -20), "b": (20, 0), "c": (0, 20), "d": (-20, 0), "x": (150, 150)}
    arms = {"sa": "South Road", "eb": "East Road", "nc": "North Road", "wd": "West Road"}
    no_exits = street("xb", "Mill Lane", oneway=True), street("cx", highway="service")
    town = sketch(
        points, street(ring, oneway=True, roundabout=True), *no_exits, *(street(*a) for a in arms.items())
    )
    assert [(kind, text) for kind, _, text in told(town, nodes)] == [
        ("roundabout", f"At the roundabout, take the {words}")
    ]
    assert told(town, nodes[:3])[0][2] == "Enter the roundabout"
    assert told(town, nodes[1:])[0][0] == "exit roundabout"


@pytest.mark.parametrize(("east", "near", "far"), [(1, "right", "left"), (-1, "left", "right")])
def test_onto_a_motorway_and_off_it(east, near, far):
    points = {"a": (0, 0), "b": (0, 500), "c": (0, 1500), "d": (0, 2500), "e": (0, 3000)}
    points |= {
        "p": (300, 0),
        "q": (100, 0),
        "r": (-100, 0),
        "f": (40, 2800),
        "g": (100, 3000),
        "h": (20, 3000),
    }
    points |= {"x": (60, 1900)}
    ramp = {"highway": "motorway_link", "oneway": True}
    country = sketch(
        {node: (east * x, y) for node, (x, y) in points.items()},
        street("abcde", "Valley Freeway", "motorway", oneway=True, ref="A 5;E 35"),
        street("pqr", "Mill Lane"),
        street("qb", **ramp),
        street("cx", **ramp),
        street("df", **ramp, signpost="Airport, Centre", exit_ref="37"),
        street("fg", **ramp, signpost="Airport"),
        street("fh", **ramp, signpost="Centre"),
        driving_side=near,
    )
    assert told(country, "pqbcdfh") == [
        ("on ramp", near, f"Turn {near} onto the ramp towards A 5/E 35"),
        ("merge", f"slight {far}", f"Merge {far} onto A 5/E 35"),
        ("off ramp", f"slight {near}", "Take exit 37 towards Airport, Centre"),
        ("fork", f"slight {far}", f"Keep {far} towards Centre"),
    ]
    assert told(country, "abcde") == []
    assert told(country | {"driving_side": far}, "bcx")[0][2] == f"Take the exit on the {near}"


def test_turns_across_a_dual_carriageway_are_told_once():
    points = {"a": (8, -200), "b": (8, 0), "c": (8, 200), "d": (-8, 200), "f": (-8, 0), "g": (-8, -200)}
    carriageways = (street(nodes, "Ring Road", "primary", oneway=True) for nodes in ("abc", "dfg"))
    town = sketch(
        CROSS | points, *carriageways, street("eb", "Mill Lane"), street("bf"), street("fw", "West Road")
    )
    assert told(town, "abfg") == [("continue", "uturn", "Make a U-turn and go back along Ring Road")]
    assert told(town, "abfw") == [("turn", "left", "Turn left onto West Road")]
    assert told(town, "ebfg") == [("turn", "left", "Turn left onto Ring Road")]


def test_a_slip_road_is_one_turn():
    slip = street("ab", highway="primary_link", oneway=True, bends=[(8, -20), (20, -8)])
    points = CROSS | {"a": (0, -50), "b": (50, 0)}
    town = sketch(
        points, street("saon", "High Street", "primary"), street("wobe", "Mill Lane", "primary"), slip
    )
    assert told(town, "sabe") == [("turn", "right", "Turn right onto Mill Lane")]
    assert told(town, "saon") == []


def test_a_ferry():
    points = {"a": (0, 0), "b": (0, 200), "c": (0, 3000), "d": (200, 3000)}
    coast = sketch(
        points, street("ab", "Quay"), street("bc", "Sound Line", None, ferry=True), street("cd", "Shore")
    )
    assert told(coast, "abcd") == [
        ("notification", "straight", "Take the ferry (Sound Line)"),
        ("notification", "right", "Leave the ferry and turn right onto Shore"),
    ]


def test_a_stop_has_its_side_its_wait_and_its_turning_round():
    router = Router(read_definition(sketch(CROSS, street("son", "High Street"), street("woe", "Mill Lane"))))
    stop = {"at": at(100, -10), "earliest": "2027-03-02T08:01", "dwell_s": 45}
    query = {"origin": at(0, -150), "via": [stop], "destination": at(-10, 50), "depart_at": MORNING}
    (route,) = router.route(query | {"steps": True}).routes
    assert [(step.instruction, round(step.distance_m), round(step.mean_s, 6)) for step in route.steps] == [
        ("Head north on High Street", 150, 15),
        ("Turn right onto Mill Lane", 100, 10),
        ("Arrive at stop 1, on the right", 0, 35 + 45),
        ("Turn round and head west on Mill Lane", 100, 10),
        ("Turn right onto High Street", 50, 5),
        ("Arrive at your destination, on the left", 0, 0),
    ]
    assert router.route(query).routes[0].steps is None


def test_without_a_map_the_choices_are_told_by_id():
    rush = [period("00:00", 10), period("08:02", 100)]
    router = router_for(edge("ab", pmf({60: 0.9, 300: 0.1})), edge("bc", rush), edge("cd", 5), edge("ce", 7))
    (route,) = router.route({"origin": "a", "destination": "e", "depart_at": MORNING, "steps": True}).routes
    assert [(step.instruction, step.distance_m) for step in route.steps] == [
        ("Set off", None),
        ("At c, take ce", None),
        ("Arrive at your destination", 0),
    ]
    assert sum(step.mean_s for step in route.steps) == pytest.approx(84 + 19 + 7)
    (stay,) = router.route({"origin": "a", "destination": "a", "steps": True}).routes
    assert [(step.type, step.mean_s) for step in stay.steps] == [("depart", 0), ("arrive", 0)]


def test_on_a_real_map_steps_add_up_and_every_turn_off_a_street_is_told(city):
    router, rng = city("heidelberg.osm.pbf"), random.Random(1)
    edges, checked = router.network.edges, 0
    main_roads = np.flatnonzero(edges.road_class < 3).tolist()
    for _ in range(15):
        ends = [router.network.nodes.ids[edges.head[rng.choice(main_roads)]] for _ in range(2)]
        query = {"origins": ends[:1], "destinations": ends[1:], "depart_at": MORNING, "prove": False}
        if router.matrix(query).values_s == [[None]]:
            continue
        query = {"origin": ends[0], "destination": ends[1], "depart_at": MORNING, "steps": True}
        (route,) = router.route(query).routes
        assert (route.steps[0].type, route.steps[-1].type) == ("depart", "arrive")
        assert sum(step.mean_s for step in route.steps) == pytest.approx(route.mean_s)
        assert sum(step.distance_m for step in route.steps) == pytest.approx(route.distance_m)
        driven = [edges.numbers[name] for name in route.edges]
        along_m = np.cumsum([0, *edges.length_m[driven]])
        told_m = along_m[[step.after_edges for step in route.steps]]
        for position, (before, after) in enumerate(pairwise(driven), 1):
            (a, b), (_, c) = (
                edges.geometry[before][-2:] @ [0.65, 1j],
                edges.geometry[after][:2] @ [0.65, 1j],
            )
            names = {edges.names[before], edges.names[after]}
            if abs(np.angle((c - b) / (b - a), deg=True)) > 70 and len(names - {""}) == 2:
                assert abs(told_m - along_m[position]).min() < 150
                checked += 1
    assert checked > 30
