"""GMNS networks, NPMRDS segment lists and GraphML as they are published, and how connected they come out."""

from itertools import permutations
from zipfile import ZipFile

import networkx
import numpy as np
import osmnx
import pytest

from planner import Router, fit, read_definition, read_network
from planner.errors import InvalidInputError
from planner.graph.connectivity import measure_connectivity
from tests.support.builders import edge
from tests.support.maps import CROSSROADS, osm_xml

NODES = "node_id,x_coord,y_coord,zone_id\n1,10,50,\n2,10.014,50,\n3,10.007,50.006,"
LINKS = "link_id,from_node_id,to_node_id,length,free_speed,lanes,allowed_uses\n"
ROUND = "2,1,3,835,50,1,\n3,3,2,835,50,1,\n"


@pytest.fixture
def case(shared):
    return lambda name: shared(f"cases/faults/files/{name}")


@pytest.fixture
def gmns(tmp_path):
    def read(options=(), **tables):
        with ZipFile(path := tmp_path / "net.zip", "w") as archive:
            for name, text in ({"node": NODES} | tables).items():
                archive.writestr(f"{name}.csv", text)
        return read_network(path, **dict(options))

    return read


def way(network, origin=1, destination=2, at="02T08:00"):
    query = {"origin": origin, "destination": destination, "depart_at": f"2027-03-{at}"}
    return Router(network).route(query).routes[0].edges


@pytest.mark.parametrize(
    ("name", "destination", "edges"),
    [
        ("no-config", 2, "1"),
        ("through-centroid", 2, "1"),
        ("through-centroid", 3, "2"),
        ("tod-closed-to-cars", 2, "23"),
        ("bus-only-turn", 3, "cd"),
        ("use-group", 2, "1"),
        ("blank-speed", 2, "23"),
    ],
)
def test_the_shared_gmns_networks(case, name, destination, edges):
    assert way(read_network(case(f"gmns-{name}/net.zip")), 1, destination) == list(edges)


def test_gmns_units_follow_from_the_drawn_lengths_or_from_options(gmns):
    def measures(length, nodes=NODES, **options):
        edges = gmns(options, node=nodes, link=f"{LINKS}1,1,2,{length},50,1,").edges
        return edges.length_m[0], edges.speed_kph[0]

    assert measures(1010) == measures(1.01) == (1010, 50)
    assert measures(0.625) == pytest.approx((1005.84, 80.4672))
    assert measures(1010, speed_unit="mph", length_unit="ft") == pytest.approx((307.848, 80.4672))
    drawing = "node_id,x_coord,y_coord\n1,500000,5540000\n2,501000,5540000"
    assert measures(1, drawing, length_unit="km") == measures(1, drawing, crs="EPSG:32632") == (1000, 50)
    for length, nodes, remedy in ((1, drawing, "set crs"), (30, NODES, "set length_unit")):
        with pytest.raises(InvalidInputError, match=remedy):
            measures(length, nodes)


def test_gmns_links_and_turns_close_and_open_by_the_clock(gmns):
    peaks = "link_id,time_day,lanes\n1,01111100_0700_0930,{0}\n1,01111100_2300_0100,{0}"
    times = ("02T08:00", "02T12:00", "03T00:15", "06T08:00")
    closing = gmns(link=f"{LINKS}1,1,2,1000,50,1,\n{ROUND}", link_tod=peaks.format(0))
    assert [len(way(closing, at=at)) for at in times] == [2, 1, 2, 1]
    reversible = gmns(link=f"{LINKS}1,1,2,1000,50,0,\n{ROUND}", link_tod=peaks.format(2))
    assert [len(way(reversible, at=at)) for at in times] == [1, 2, 1, 2]
    turning = gmns(
        link=f"{LINKS}1,1,2,1000,5,1,\n{ROUND}",
        movement="mvmt_id,node_id,ib_link_id,ob_link_id\nm,3,2,3",
        movement_tod="mvmt_id,time_day,allowed_uses\nm,01111100_0700_0930,bus",
    )
    assert [len(way(turning, at=at)) for at in times[:2]] == [1, 2]


def test_gmns_groups_may_hold_groups_and_a_pool_lane_is_not_for_all(gmns):
    groups = 'use_group,uses\nGeneral Traffic,"light, bus"\nlight,"sov, hov2"\npools,"hov2, bus"'
    links = f"{LINKS}1,1,2,1000,50,1,General Traffic\n2,1,2,1000,50,1,pools"
    assert gmns(link=links, use_group=groups).edges.ids == ["1"]


def test_no_route_passes_a_centroid_that_has_only_its_zone_s_number(shared, tmp_path):
    with ZipFile(path := tmp_path / "lima.zip", "w") as archive:
        for table in shared("data/gmns/lima").iterdir():
            archive.write(table, table.name)
    router, zones = Router(read_network(path)), {str(zone) for zone in range(1, 140)}
    for origin, destination in np.random.default_rng(0).integers(1, 140, (40, 2)).tolist():
        route = router.route({"origin": origin, "destination": destination, "time_limit_s": 0}).routes[0]
        assert not zones & set(route.nodes[1:-1])


def test_a_segment_list_without_classes_takes_them_from_the_names(case):
    network = read_network(case("tmc-no-f-system/TMC_Identification.csv"))
    assert way(network, "-86.0,36.0", "-85.6,36.0") == ["900+00001", "900+00002"]


def test_near_ends_join_but_a_short_segment_keeps_both_of_its_own(case, tmp_path):
    crossing = read_network(case("npmrds-crossing/TMC_Identification.csv"))
    assert way(crossing, "-86.01,36.0", "-86.0,36.01") == ["100+00001", "100+00002"]
    # North along a road: a segment, one of 11 m, a gap of 67 m, one more, and 67 m on another road.
    spans = [("A", 0, 100), ("A", 100, 101), ("A", 107, 200), ("B", 206, 300)]
    rows = "".join(f"\n{n},{road},N,{a / 1e4},0,{b / 1e4},0,1" for n, (road, a, b) in enumerate(spans))
    header = "tmc,road,direction,start_latitude,start_longitude,end_latitude,end_longitude,miles"
    (path := tmp_path / "segments.csv").write_text(header + rows)
    edges = read_network(path).edges
    assert (edges.tail != edges.head).all()
    assert (edges.head[:-1] == edges.tail[1:]).tolist() == [True, True, False]
    path.write_text(header + rows.replace("0.0206", "(0.0206)"))
    with pytest.raises(InvalidInputError, match="line 5: start_latitude"):
        read_network(path)


def test_npmrds_readings_are_in_their_own_segment_s_zone(case):
    bare = read_network(case("npmrds-zones/TMC_Identification.csv"))
    router = Router(fit(bare, case("npmrds-zones/readings.csv")).network)
    before, jam, after = (
        router.evaluate({"edges": ["100+00003"], "depart_at": f"2027-03-02T{hour:02}:20-05:00"}).mean_s
        for hour in (7, 8, 9)
    )
    assert bare.settings.timezone == "America/Chicago"
    assert jam > 1.5 * max(before, after)


def test_the_shared_graphml_files(case):
    for name in ("all-oneway", "old-crs"):
        network = read_network(case(f"graphml-{name}/g.graphml"))
        assert len(way(network, 6, 7)) == len(way(network, 7, 6)) == 3


def test_a_graph_saved_as_all_one_way_has_the_map_s_own_directions(tmp_path, monkeypatch):
    one_ways = {
        14: ([6, 3, 2], {"highway": "primary", "oneway": "-1"}),
        16: ([4, 1, 2], {"highway": "motorway"}),
    }
    (path := tmp_path / "map.osm").write_bytes(osm_xml(CROSSROADS | one_ways))
    monkeypatch.setattr(osmnx.settings, "all_oneway", True)
    graph = osmnx.simplify_graph(osmnx.graph_from_xml(path, simplify=False), edge_attrs_differ=["osmid"])
    graph = osmnx.project_graph(graph)
    graph.graph["crs"] = {"datum": "WGS84", "proj": "utm", "zone": 29, "units": "m", "no_defs": True}
    osmnx.save_graphml(graph, saved := tmp_path / "map.graphml")

    def ends(network):
        ids = np.array(network.nodes.ids)
        return sorted(zip(ids[network.edges.tail], ids[network.edges.head], strict=True))

    assert ends(read_network(saved)) == ends(read_network(path))
    assert read_network(saved).bounds == pytest.approx(read_network(path).bounds)


@pytest.mark.parametrize(("nodes", "edges", "error"), [(12, 14, 1e-4), (60, 90, 1e-4), (400, 850, 0.02)])
def test_the_share_of_connected_pairs_is_that_of_networkx(nodes, edges, error):
    graph = networkx.DiGraph(networkx.gnm_random_graph(nodes, edges, seed=1, directed=True).edges)
    listed = [
        edge("ab", 1) | {"id": number, "from": tail, "to": head}
        for number, (tail, head) in enumerate(graph.edges)
    ]
    measured = measure_connectivity(read_definition({"edges": listed}))
    reached = {node: networkx.descendants(graph, node) for node in graph}
    share = np.mean([last in reached[first] for first, last in permutations(graph, 2)])
    assert measured.pair_share == pytest.approx(share, abs=error)
    assert measured.parts == networkx.number_weakly_connected_components(graph)
