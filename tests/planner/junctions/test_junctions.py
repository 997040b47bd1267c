"""Turn delays, signals and U-turns on small maps. Node 5 is the middle of a square of nine."""

import pytest

from planner import read_definition, read_network
from planner.errors import TooLargeError
from planner.export import to_definition
from planner.junctions.delays import TURN_KINDS, TurnTimes, turn_kinds
from planner.junctions.turns import Turns
from tests.support.builders import edge
from tests.support.maps import POINTS, STREET, osm_xml

MAIN, TIMES = {"highway": "primary"}, TurnTimes()
RAMP = {"highway": "motorway_link", "oneway": "yes"}
CROSSING = {1: ([4, 5, 6], MAIN), 2: ([2, 5, 8], STREET)}
EQUALS = {1: ([4, 5, 6], STREET), 2: ([2, 5, 8], STREET)}
# Node 45 is 20 m before node 5 on the way from node 4.
NEAR = POINTS | {45: (POINTS[5][0] - 0.00023, POINTS[5][1])}


@pytest.fixture
def read(tmp_path):
    def read(ways, node_tags=None, **overrides):
        (tmp_path / "map.osm").write_bytes(osm_xml(ways, node_tags, points=NEAR))
        return read_network(tmp_path / "map.osm", **overrides)

    return read


def by_nodes(network, before, after, values):
    """Keyed by the turn's three nodes, as `456`."""
    ids, tail, head = network.nodes.ids, network.edges.tail, network.edges.head
    turns = zip(before, after, values, strict=True)
    return {int(ids[tail[a]] + ids[head[a]] + ids[head[b]]): value for a, b, value in turns}


def kinds(network):
    before, after, kind = turn_kinds(network)
    return by_nodes(network, before, after, [TURN_KINDS[own] for own in kind])


def delays(network):
    return by_nodes(network, *network.turn_delays)


def u_turns(network, kind="car"):
    """The nodes where such a vehicle may turn round."""
    document = to_definition(network)
    banned = [ban["edges"] for ban in document["turn_restrictions"] if kind in ban.get("vehicles", [kind])]
    return {
        int(one["to"])
        for one in document["edges"]
        for back in document["edges"]
        if one["osm_nodes"] == back["osm_nodes"][::-1] and [one["id"], back["id"]] not in banned
    }


@pytest.mark.parametrize(
    ("ways", "expected"),
    [
        (CROSSING, {456: "priority_straight", 458: "priority_near", 452: "priority_far", 454: "u_turn"}),
        (CROSSING, {852: "give_way_to_arterial_straight", 856: "give_way_to_arterial_near"}),
        (CROSSING | {1: ([4, 5, 6], {"highway": "tertiary"})}, {854: "give_way_far"}),
        (CROSSING | {1: ([4, 5, 6], MAIN | {"oneway": "yes"})}, {452: "priority_near"}),
        (EQUALS, {456: "equal_straight", 856: "equal_near", 854: "equal_far"}),
        (
            EQUALS | {2: ([5, 8], STREET)},
            {456: "priority_straight", 658: "priority_far", 856: "give_way_near"},
        ),
        ({1: ([4, 5], STREET), 2: ([5, 8], STREET)}, {458: "priority_straight", 854: "priority_straight"}),
        (
            {1: ([8, 5, 4], MAIN), 2: ([5, 2], STREET)},
            {854: "priority_near", 254: "give_way_to_arterial_near"},
        ),
        (
            {1: ([5, 6, 3, 2, 5], STREET | {"junction": "roundabout"}), 2: ([8, 5], MAIN)},
            {855: "roundabout", 558: "priority_straight"},
        ),
        (
            {1: ([4, 5, 6], {"highway": "motorway"}), 2: ([7, 5], RAMP)},
            {456: "priority_straight", 756: "priority_straight"},
        ),
        (
            {1: ([4, 5, 6], {"highway": "tertiary"}), 2: ([8, 5], RAMP)},
            {456: "priority_straight", 854: "give_way_far"},
        ),
    ],
)
def test_a_turn_has_a_kind(read, ways, expected):
    assert kinds(read(ways)).items() >= expected.items()


def test_driving_on_the_left_swaps_near_and_far(read):
    right, left = delays(read(CROSSING)), delays(read(CROSSING, driving_side="left"))
    assert (right[458], right[452]) == (left[452], left[458]) == TIMES.priority[1:]
    assert 456 not in right


def test_a_sharp_turn_takes_longer(read):
    found = delays(read({1: ([4, 5, 6], MAIN), 2: ([5, 7], STREET), 3: ([5, 8], STREET)}))
    assert found[457] == found[458] + TIMES.sharp


def test_a_sign_decides_who_waits_and_faces_the_nearer_junction(read):
    ways = EQUALS | {1: ([4, 45, 5], STREET), 3: ([5, 6], STREET)}
    found = delays(read(ways, {45: {"highway": "stop"}}))
    assert found[456] == TIMES.give_way[0] + TIMES.stop_sign
    assert found[545] == TIMES.u_turn
    assert delays(read(ways, {45: {"highway": "stop", "direction": "backward"}}))[456] == TIMES.equal[0]


def test_a_stop_sign_on_the_junction_is_for_the_minor_road_unless_it_is_for_all(read):
    minor, everyone = (
        delays(read(CROSSING, {5: {"highway": "stop", "stop": who}})) for who in ("minor", "all")
    )
    assert (minor.get(456), minor[852]) == (None, TIMES.give_way_to_arterial[0] + TIMES.stop_sign)
    assert everyone[456] == everyone[852] == TIMES.equal[0] + TIMES.stop_sign


def signals(network):
    return {edge for edge, count in zip(network.edges.ids, network.edges.signals, strict=True) if count}


def test_a_signal_at_a_stop_line_holds_only_those_who_approach_its_junction(read):
    network = read(CROSSING | {1: ([4, 45, 5, 6], MAIN)}, {45: {"highway": "traffic_signals"}})
    assert (signals(network), kinds(network)[452]) == ({"1:4-5"}, "signal_far")


def test_a_pedestrian_crossing_counts_only_at_a_junction(read):
    crossing = {45: {"highway": "traffic_signals", "crossing": "traffic_signals"}}
    road = {1: ([4, 45, 5, 6], MAIN)}
    assert (signals(read(road, crossing)), signals(read(CROSSING | road, crossing))) == (set(), {"1:4-5"})


def test_a_map_without_signals_gets_them_where_main_roads_cross(read):
    assert signals(read(CROSSING)) == set()
    ways = CROSSING | {2: ([2, 5, 8], {"highway": "tertiary"})}
    assert signals(read(ways)) == {"1:4-5", "1:6-5", "2:2-5", "2:8-5"}
    ways |= {3: ([3, 6, 9], MAIN)}
    assert signals(read(ways, {6: {"highway": "traffic_signals"}})) == {"1:5-6", "3:3-6", "3:9-6"}


def test_u_turns_are_made_at_dead_ends_and_turning_places(read):
    ways = CROSSING | {1: ([4, 45, 5, 6], MAIN), 3: ([6, 9], MAIN)}
    assert u_turns(read(ways)) == {2, 4, 8, 9}
    assert u_turns(read(ways, {45: {"highway": "turning_circle"}})) == {2, 4, 8, 9, 45}
    assert u_turns(read(ways, {45: {"barrier": "bollard"}})) == {2, 4, 8, 9, 45}


def test_a_lorry_may_turn_where_only_a_car_can_go_on(read):
    network = read({1: ([4, 5], STREET), 2: ([5, 6], STREET | {"maxweight": "7.5"})})
    assert (u_turns(network), u_turns(network, "truck")) == ({4, 6}, {4, 5, 6})


def test_a_junction_whose_exits_never_come_back_allows_a_u_turn(read):
    one_way = STREET | {"oneway": "yes"}
    assert u_turns(read({1: ([4, 5], STREET), 2: ([5, 2], one_way), 3: ([5, 8], one_way)})) == {4, 5}


def test_a_network_without_coordinates_has_kinds_too():
    network = read_definition(
        {"edges": [edge(name, length_m=90, speed_kph=30) for name in ("ab", "ba", "bc")]}
    )
    assert [TURN_KINDS[kind] for kind in turn_kinds(network)[2]] == ["u_turn", "priority_straight", "u_turn"]


def test_a_junction_of_thousands_of_roads_is_refused():
    spokes = [
        edge(ends, length_m=9, speed_kph=9) | {"id": f"{ends}{n}"}
        for n in range(1100)
        for ends in ("ab", "bc")
    ]
    with pytest.raises(TooLargeError, match="node b"):
        Turns(read_definition({"edges": spokes}))
