"""OpenStreetMap files, graphs from OSMnx, downloads, and the ways back out."""

import bz2
import gzip
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Thread
from urllib.parse import parse_qs

import networkx
import osmnx
import pytest

from planner import Router, read_definition, read_network
from planner.errors import DownloadError, InvalidInputError, TooLargeError
from planner.export import json_chunks, to_definition, to_networkx
from planner.network.archive import load_network, save_network
from planner.readers.definition import read_json
from planner.readers.graph import read_graph
from planner.readers.osm.download import MapService, download_map
from tests.support.builders import edge
from tests.support.maps import BAN, CROSSROADS, POINTS, STREET, osm_xml
from tests.support.random_networks import random_network


def nodes_between(network, origin, destination):
    return [
        int(node)
        for node in Router(network).route({"origin": origin, "destination": destination}).routes[0].nodes
    ]


def test_an_edge_keeps_its_chain_its_line_and_its_signals(read_map):
    network = read_map(
        {7: ([1, 2, 3, 6], STREET | {"name": "Rua Áurea"})}, {3: {"highway": "traffic_signals"}}
    )
    forward, backward = to_definition(network)["edges"]
    assert (forward["osm_nodes"], backward["osm_nodes"]) == (["1", "2", "3", "6"], ["6", "3", "2", "1"])
    assert forward["geometry"]["coordinates"] == [pytest.approx(POINTS[node]) for node in (1, 2, 3, 6)]
    assert (forward["length_m"], forward["signals"], forward["name"]) == (
        pytest.approx(300, abs=1),
        1,
        "Rua Áurea",
    )
    assert network.settings.timezone == "Europe/Lisbon"


def test_ways_are_split_at_gaps_and_barriers(read_map):
    network = read_map({7: ([1, 2, 99, 3, 6, 9, 8, 7], STREET)}, {9: {"barrier": "bollard"}})
    assert [edge["osm_nodes"] for edge in to_definition(network)["edges"][::2]] == [
        ["1", "2"],
        ["3", "6", "9"],
        ["9", "8", "7"],
    ]


def test_a_map_drawn_in_an_editor_has_negative_ids(read_map):
    network = read_map({-7: ([-1, 2], STREET)}, points={-1: POINTS[1], 2: POINTS[2]})
    assert nodes_between(network, -1, 2) == [-1, 2]


@pytest.mark.parametrize("arrange", [reversed, lambda parts: parts * 2], ids=["overpass", "overlapping"])
def test_elements_may_come_in_any_order_and_twice(read_map, tmp_path, arrange):
    *nodes, way = re.findall(
        r"<(?:node|way) .*?</(?:node|way)>", osm_xml(road := {1: ([*POINTS], STREET)}).decode()
    )
    (path := tmp_path / "arranged.osm").write_text(
        f'<osm version="0.6">{"".join(arrange([*nodes, way]))}</osm>'
    )
    assert to_definition(read_network(path)) == to_definition(read_map(road))


def test_a_history_file_is_refused(tmp_path):
    ways = "".join(f'<way id="7" version="{n}"><tag k="highway" v="primary"/></way>' for n in (1, 2))
    (path := tmp_path / "history.osm").write_text(f'<osm version="0.6">{ways}</osm>')
    with pytest.raises(InvalidInputError, match="two versions of way 7"):
        read_network(path)


@pytest.mark.parametrize(("ending", "pack"), [(".osm.gz", gzip.compress), (".OSM.BZ2", bz2.compress)])
def test_compressed_maps(read_map, tmp_path, ending, pack):
    (path := tmp_path / f"map{ending}").write_bytes(pack(osm_xml(CROSSROADS)))
    assert to_definition(read_network(path)) == to_definition(read_map(CROSSROADS))


@pytest.mark.parametrize(
    ("tags", "to_way", "nodes"),
    [
        ({"restriction": "no_right_turn"}, 13, [4, 5, 2, 6, 5, 8]),
        ({"restriction": "only_straight_on"}, 11, [4, 5, 6, 2, 5, 8]),
        ({"restriction": "no_right_turn", "except": "bicycle;motorcar"}, 13, [4, 5, 8]),
        ({"restriction:hgv": "no_right_turn"}, 13, [4, 5, 8]),
        ({"restriction": "only_straight_on"}, 99, [4, 5, 8]),
    ],
)
def test_a_ban_is_driven_round_and_not_dodged_by_a_u_turn(read_map, tags, to_way, nodes):
    members = [("from", "way", 10), ("via", "node", 5), ("to", "way", to_way)]
    route = nodes_between(read_map(CROSSROADS, relations=[(tags, members)]), 4, 8)
    assert sorted(route) == sorted(nodes)


def test_a_ban_through_a_way_binds_only_the_whole_sequence(read_map):
    ways = {1: ([1, 2], STREET), 2: ([2, 5], STREET), 3: ([5, 4], STREET), 4: ([3, 2], STREET)}
    ban = ({"restriction": "no_u_turn"}, [("from", "way", 1), ("via", "way", 2), ("to", "way", 3)])
    network = read_map(ways, relations=[ban])
    assert (nodes_between(network, 3, 4), nodes_between(network, 1, 5)) == ([3, 2, 5, 4], [1, 2, 5])
    assert nodes_between(network, 1, 4) == [1, 2, 3, 2, 5, 4]


def turn_rules(network):
    document = to_definition(network)
    ends = {edge["id"]: (edge["from"], edge["to"], round(edge["length_m"])) for edge in document["edges"]}
    rules = document["turn_restrictions"] + document["turn_delays"]
    return {(*map(ends.get, rule["edges"]), rule.get("seconds")) for rule in rules}


@pytest.mark.parametrize("is_projected", [False, True])
def test_graphml_from_osmnx_reads_as_the_map_does(read_map, tmp_path, is_projected):
    ways = CROSSROADS | {
        14: ([6, 3, 2], {"highway": "primary", "maxspeed": "30 mph", "oneway": "-1"}),
        15: ([8, 9, 6], {"highway": "footway"}),
        16: ([4, 1, 2], {"highway": "motorway"}),
    }
    direct = read_map(ways)
    graph = osmnx.simplify_graph(
        osmnx.graph_from_xml(tmp_path / "map.osm", simplify=False), edge_attrs_differ=["osmid"]
    )
    osmnx.save_graphml(osmnx.project_graph(graph) if is_projected else graph, tmp_path / "map.graphml")

    def roads(network):
        return sorted(
            (e["from"], e["to"], round(e["length_m"]), e["speed_kph"], e["road_class"], e["road"]["highway"])
            for e in to_definition(network)["edges"]
        )

    network = read_network(tmp_path / "map.graphml")
    assert (roads(network), network.settings) == (roads(direct), direct.settings)
    assert network.bounds == pytest.approx(direct.bounds)
    assert turn_rules(network) == turn_rules(direct)


def test_a_graph_has_the_rules_of_its_ways_and_nodes():
    graph = networkx.MultiDiGraph()
    graph.add_nodes_from((node, {"x": lon, "y": lat}) for node, (lon, lat) in POINTS.items())
    graph.nodes[2]["barrier"], graph.nodes[5]["highway"] = "bollard", "traffic_signals"
    for tail, head, tags in [
        (1, 2, STREET),
        (2, 3, STREET),
        (4, 5, STREET | {"maxheight": ["3", "12 ft"], "toll": ["no", "yes"]}),
        (5, 6, {"route": "ferry", "duration": "00:10", "interval": "20"}),
    ]:
        graph.add_edge(tail, head, **tags)
    document = to_definition(read_graph(graph))
    *_, street, ferry = document["edges"]
    assert document["turn_restrictions"] == [{"edges": ["1-2-0", "2-3-0"]}]
    assert [rule["over"]["height_m"] for rule in street["road"]["restrictions"]] == [3.6576, 3]
    assert (street["signals"], street["road"]["toll"]) == (1, True)
    assert ferry["distribution"]["seconds"] == [600, 1800]


def test_merged_tags_read_alike_in_any_order():
    def speed(**tags):
        return read_graph(networkx.MultiDiGraph([(1, 2, {"length": 100} | tags)])).edges.speed_kph[0]

    assert (
        speed(highway="primary", maxspeed=["30", "60"])
        == speed(highway="primary", maxspeed=["60", "30"])
        == 40
    )
    assert speed(highway="primary", speed_kph=17) == 17
    with pytest.raises(InvalidInputError, match="undirected"):
        read_graph(networkx.MultiGraph([(1, 2)]))


def round_trips(network):
    file = BytesIO()
    save_network(network, file)
    file.seek(0)
    return load_network(file), read_json(b"".join(json_chunks(network))), read_graph(to_networkx(network))


def unordered(network):
    document = to_definition(network)
    return document | {"edges": {edge["id"]: edge for edge in document["edges"]}}


@pytest.mark.parametrize("seed", range(12))
def test_a_network_comes_back_whole_from_every_form(seed):
    document = random_network(seed)
    document["edges"] += [
        edge("xy", {"kind": "gamma", "mean_s": 50, "sd_s": 20, "min_s": 10}),
        edge("yx", {"kind": "cdf", "seconds": [7, 33], "probabilities": [0, 1], "interpolate": True}),
        edge("xz", length_m=120, speed_kph=30, signals=1),
    ]
    network, query = (
        read_definition(document),
        {"origin": "n0", "destination": "end", "depart_at": "2027-03-02T08:00"},
    )
    for copy in round_trips(network):
        assert unordered(copy) == unordered(network)
        assert Router(copy).route(query).certificate.value == pytest.approx(
            Router(network).route(query).certificate.value, abs=5
        )
    assert to_definition(network)["edges"][-3:] == document["edges"][-3:]


def test_a_real_map_comes_back_whole_from_every_form(city):
    network = city("liechtenstein.osm.pbf").network
    assert len(network.turn_restrictions)
    for copy in round_trips(network):
        assert unordered(copy) == unordered(network)


def is_selected(way, query):
    """Whether one of an Overpass query's `way[key~value]...` statements takes the way."""
    return any(
        all(
            any(
                re.search(key if is_pattern else f"^{key}$", k) and re.search(value, v)
                for k, v in way["tags"].items()
            )
            for is_pattern, key, value in re.findall(r'\[(~?)"(.*?)"~"(.*?)"\]', statement)
        )
        for statement in re.findall(r"way(\[.*?\])\(poly", query)
    )


@contextmanager
def mock_map_service(elements, status=200, **extra):
    """Nominatim, and an Overpass server without rate limits, on loopback."""
    corners = [[-9.15, 38.71], [-9.13, 38.71], [-9.13, 38.73], [-9.15, 38.73], [-9.15, 38.71]]
    place = {
        "boundingbox": [38.71, 38.73, -9.15, -9.13],
        "lat": 38.72,
        "lon": -9.14,
        "display_name": "Baixa",
        "importance": 1,
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if "status" in self.path:
                self.answer(
                    200,
                    "Connected as: 1\nCurrent time: now\nAnnounced endpoint: none\n"
                    "Rate limit: 0\nCurrently running queries (pid, space limit, time limit, start time):\n",
                )
            else:
                found = [place | {"geojson": {"type": "Polygon", "coordinates": [corners]}}]
                self.answer(200, json.dumps(found if "Baixa" in self.path else []))

        def do_POST(self):
            query = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())["data"][0]
            asked = [
                element for element in elements if element["type"] != "way" or is_selected(element, query)
            ]
            self.answer(status, json.dumps({"elements": asked} | extra))

        def answer(self, code, text):
            self.send_response(code)
            self.end_headers()
            self.wfile.write(text.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield MapService(overpass_url=url, nominatim_url=url, time_limit_s=120 if status == 200 else 3)
        finally:
            server.shutdown()


BOX = [-9.15, 38.71, -9.13, 38.73]
WAYS = CROSSROADS | {
    15: ([8, 9], {"route": "ferry", "motorcar": "yes"}),
    16: ([4, 7], {"highway": "track", "motor_vehicle": "destination"}),
    17: ([4, 1], {"highway": "footway"}),
}
ELEMENTS = [
    {
        "type": "relation",
        "id": 1,
        "tags": {"type": "restriction", "restriction": "no_right_turn"},
        "members": [{"role": role, "type": kind, "ref": ref} for role, kind, ref in BAN],
    },
    *({"type": "way", "id": way, "nodes": nodes, "tags": tags} for way, (nodes, tags) in WAYS.items()),
    *({"type": "node", "id": node, "lon": lon, "lat": lat} for node, (lon, lat) in POINTS.items()),
]


@pytest.mark.slow
@pytest.mark.parametrize("area", ["Baixa", BOX])
def test_a_download_reads_as_the_file_does(read_map, area):
    with mock_map_service(ELEMENTS) as service:
        network = download_map(area, service)
    assert to_definition(network) == to_definition(
        read_map(WAYS, relations=[({"restriction": "no_right_turn"}, BAN)])
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("area", "behaviour", "error", "phrase"),
    [
        ("Atlantis", {}, InvalidInputError, "Atlantis"),
        ([0, 40, 10, 50], {}, TooLargeError, "km²"),
        (BOX, {"remark": "runtime error: out of memory"}, DownloadError, "only part"),
        (BOX, {"status": 429}, DownloadError, "did not finish"),
    ],
)
def test_a_failed_download_says_why(area, behaviour, error, phrase):
    with mock_map_service(ELEMENTS, **behaviour) as service, pytest.raises(error, match=phrase):
        download_map(area, service)


def test_a_graph_keeps_what_a_fit_wrote_on_its_edges(tmp_path):
    learned = {"typical_s": 75.5, "pattern": 0, "free_flow_s": 60.0}
    edges = [edge("ab", length_m=1000, speed_kph=50, **learned)]
    network = read_definition({"edges": edges, "learned": {"patterns": [[0] * 336]}})
    osmnx.save_graphml(graph := to_networkx(network), path := tmp_path / "fitted.graphml")
    for copy in (read_graph(graph), read_network(path)):
        assert learned.items() <= to_definition(copy)["edges"][0].items()


def test_a_large_map_keeps_odd_names_and_an_overlong_way_is_refused(read_map):
    name = "50% of Mühl=weg, №1 @ 😀"
    padding = {1000 + way: ([1, 2], {"building": "yes", "note": "x" * 200}) for way in range(5000)}
    assert read_map({10: ([4, 5], STREET | {"name": name})} | padding).edges.names == [name] * 2
    with pytest.raises(TooLargeError, match="way 10 has over 100,000 nodes"):
        read_map({10: ([4, 5] * 50_001, STREET)})


def test_a_graph_s_tag_is_no_longer_than_a_map_s_may_be():
    tags = STREET | {"length": 10, "access:conditional": "no @ " + "weight>1 AND " * 100}
    with pytest.raises(TooLargeError, match="'access:conditional' of over 1,024"):
        read_graph(networkx.MultiDiGraph([(1, 2, tags)]))
