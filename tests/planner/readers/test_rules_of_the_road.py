"""Routes on small maps. Most in maps/ have a short way 10 from node 1 to node 3, and a detour, 11."""

from itertools import groupby
from pathlib import Path

import pytest

from planner import Router, fit, read_network
from planner.errors import NoRouteError
from planner.export import to_definition
from tests.support.maps import CROSSROADS, POINTS, STREET

MAPS = Path(__file__).parent / "maps"
LORRY = {"vehicle": {"kind": "truck"}}


def stored(name):
    return read_network(MAPS / f"{name}.osm")


def drive(network, origin=1, destination=3, clock="08:00", **options):
    query = {"origin": origin, "destination": destination, "depart_at": f"2027-03-02T{clock}"}
    return Router(network).route(query | options).routes[0]


def ways(network, *arguments, **options):
    edges = drive(network, *arguments, **options).edges
    return [int(way) for way, _ in groupby(edge.partition(":")[0] for edge in edges)]


@pytest.mark.parametrize(
    "name",
    ["access-forward", "node-motorcar-no", "locked-gate", "height-restrictor", "hov", "impassable",
     "deleted-way", "destination-through", "conditional-access", "conditional-oneway"],
)  # fmt: skip
def test_a_closed_short_cut_is_driven_round(name):
    assert ways(stored(name)) == [11]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("access-forward", {"origin": 3, "destination": 1}),
        ("conditional-access", {"clock": "11:00"}),
        ("conditional-oneway", {"clock": "11:00"}),
        ("conditional-oneway", {"origin": 3, "destination": 1}),
        ("height-restrictor", {"vehicle": {"height_m": 1.1}}),
        ("locked-gate", {"destination": 2}),
        ("destination-through", {"destination": {"lon": 0.0009, "lat": 0}}),
        ("track-for-cars", {}),
    ],
)
def test_the_short_way_serves_those_whom_no_rule_binds(name, options):
    assert ways(stored(name), **options) == [10]


def test_a_road_is_driven_up_to_its_barrier():
    route = drive(stored("barrier-eats-road"), 1, {"lon": 0.0044916, "lat": 0.00633})
    assert route.distance_m == pytest.approx(1203, abs=5)


def test_a_gate_for_visitors_makes_no_short_cut(read_map):
    roads = {10: ([1, 2, 3], STREET), 11: ([1, 4, 7, 8, 9, 6, 3], STREET)}
    network = read_map(roads, {2: {"barrier": "gate", "access": "destination"}})
    assert (ways(network), ways(network, destination=2)) == ([11], [10])


@pytest.mark.parametrize(("name", "expected"), [("ferry", [10, 13, 11, 12]), ("island", [10, 11, 12])])
def test_an_island_is_reached_by_its_ferry_or_not_at_all(name, expected):
    network = stored(name)
    assert ways(network, 1, 4) == expected
    with pytest.raises(NoRouteError):
        drive(network, 1, 4, avoid=["ferry"])


def test_a_ferry_takes_its_duration_and_one_wait(read_map):
    ferry = {"route": "ferry", "duration": "00:40", "interval": "00:30"}
    network = read_map({1: ([4, 1], STREET), 2: ([1, 2, 3], ferry), 3: ([2, 5], ferry), 4: ([3, 6], STREET)})
    edges = {edge["id"]: edge for edge in to_definition(network)["edges"]}
    assert edges["2:1-2"]["distribution"]["seconds"] == pytest.approx([1200, 3000], abs=1)
    assert edges["2:2-3"]["distribution"] == {"kind": "constant", "seconds": pytest.approx(1200, abs=1)}
    assert drive(network, 4, 6).mean_s == pytest.approx(2400 + 900 + 60, abs=60)


@pytest.mark.parametrize(
    ("name", "destination", "options", "nodes"),
    [
        ("via-loop", 5, {}, [1, 2, 3, 2, 3, 2, 5]),
        ("u-turn-on-trunk", 5, {}, [1, 2, 3, 4, 6, 4, 3, 2, 5]),
        ("turning-circle", 3, {}, [1, 2, 4, 2, 3]),
        ("unsplit-to-way", 4, {}, [1, 2, 4]),
        ("unsplit-to-way", 3, {}, [1, 2, 4, 2, 3]),
        ("timed-turn", 3, {}, [1, 2, 3]),
        ("timed-turn", 3, LORRY, [1, 2, 4, 2, 3]),
    ],
)
def test_turn_restrictions(name, destination, options, nodes):
    assert list(map(int, drive(stored(name), 1, destination, **options).nodes)) == nodes


def test_a_ban_from_an_unsplit_way_binds_the_half_that_it_describes(read_map):
    ban = ({"restriction": "no_right_turn"}, [("from", "way", 1), ("via", "node", 5), ("to", "way", 2)])
    network = read_map({1: ([4, 5, 6], STREET), 2: ([5, 8], STREET)}, relations=[ban])
    assert (drive(network, 6, 8).nodes, drive(network, 4, 8).nodes) == (list("658"), list("45658"))


def test_an_exit_passes_its_number_to_the_slip_road(read_map):
    roads = {
        1: ([4, 5, 6], {"highway": "motorway"}),
        2: ([5, 9], {"highway": "motorway_link", "oneway": "yes"}),
    }
    document = to_definition(read_map(roads, {5: {"highway": "motorway_junction", "ref": "37"}}))
    assert [edge["road"].get("exit_ref") for edge in document["edges"]] == [None, None, "37"]


@pytest.mark.parametrize(
    ("east", "north", "side"),
    [(0, 0, "right"), (9, 12.8, "left"), (148.9, -3, "left"), (88, -16.2, "left"), (-65, 2, "right")],
    ids=["Lisbon", "London", "Tokyo", "India", "New York"],
)
def test_the_side_of_driving_follows_from_the_place(read_map, east, north, side):
    points = {node: (lon + east, lat + north) for node, (lon, lat) in POINTS.items()}
    settings = read_map(CROSSROADS, points=points).settings
    assert (settings.driving_side, settings.turns_at_stops) == (side, False)


def stretches(network):
    return {edge["id"]: edge["osm_nodes"] for edge in to_definition(network)["edges"]}


def test_an_id_names_the_same_stretch_after_a_driveway_is_added():
    january, february = stretches(stored("jan")), stretches(stored("feb"))
    assert january.keys() - february.keys() == {"100:1-3", "100:3-1"}
    assert all(february.get(edge, nodes) == nodes for edge, nodes in january.items())


@pytest.mark.parametrize("month", ["jan", "feb"])
def test_observations_describe_the_same_road_on_a_later_map(tmp_path, month):
    rows = [
        f"{edge},2027-01-{day:02}T{hour}:00,{seconds}"
        for day in range(4, 30)
        for hour in ("08", "11", "14")
        for edge, seconds in (("100:1-3", 80), ("100:3-4", 8), ("100:1-5", 9), ("101:1-3", 99))
    ]
    (file := tmp_path / "january.csv").write_text("\n".join(["edge_id,time,travel_time_s", *rows]))
    network, _ = fit(stored(month), file)
    assert network.edges.sample_size.sum() == 78 * {"jan": 2, "feb": 3}[month]
    assert drive(network, 1, 4).mean_s - network.settings.leg_delay_s == pytest.approx(88, abs=5)


def test_no_id_changes_its_stretch_as_a_ring_is_edited(read_map):
    ring, named = [1, 2, 3, 6, 9, 8, 7, 4, 1], {}
    for line in (ring, ring[::-1], ring[2:] + ring[1:3]):
        for junctions in ([], [3], [1, 3, 8], [1, 2, 3], [1, 9], [2, 4]):
            spurs = {20 + node: ([5, node], STREET) for node in junctions}
            found = stretches(read_map({10: (line, STREET)} | spurs))
            assert sum(len(nodes) - 1 for edge, nodes in found.items() if edge.startswith("10:")) == 16
            assert all(named.setdefault(edge, nodes) == nodes for edge, nodes in found.items())


def test_a_way_that_doubles_back_gives_each_stretch_once(read_map):
    assert read_map({10: ([1, 2, 3, 2, 1], STREET)}).edges.ids == ["10:1-2", "10:2-1", "10:2-3-2"]


@pytest.mark.parametrize(("north", "closed", "open_"), [(1, "01", "07"), (-1, "07", "01")])
def test_a_pass_is_closed_in_its_own_hemisphere_s_winter(read_map, north, closed, open_):
    ways = {10: ([1, 2], STREET | {"access:conditional": "no @ (winter)"}), 11: ([1, 4, 5, 2], STREET)}
    router = Router(read_map(ways, points={node: (lon, north * lat) for node, (lon, lat) in POINTS.items()}))
    for month, edge in ((closed, "11:1-2"), (open_, "10:1-2")):
        assert router.route(origin=1, destination=2, depart_at=f"2027-{month}-12T12:00").routes[0].edges == [
            edge
        ]
