"""Networks from GIS layers, tables of edges and TNTP. GDAL writes the layers, through GeoPandas."""

import json
import shutil
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import osmnx
import pandas as pd
import pyproj
import pytest
from shapely import LineString, MultiLineString, Point

from planner import Router, read_network
from planner.demo import demo_city
from planner.errors import InvalidInputError, NoRouteError, PlannerError, TooLargeError
from planner.export import to_definition, to_geoframe, to_networkx
from planner.readers.crs import described_safely
from planner.readers.layers import layer

NOON = "2027-03-02T12:00"


def line(*points):
    return LineString([(8.6 + x / 1000, 49.4 + y / 1000) for x, y in points])


def town():
    """High Street meets Mill Lane in its middle. The bridge crosses it without a shared point."""
    columns = {
        "id": ["007", "mill", "bridge"],
        "name": ["High Street", "Mühlweg", None],
        "speed_mph": [30, 20.5, None],
        "oneway": ["no", "-1", "yes"],
    }
    lines = [line((0, 0), (1, 0.2), (2, 0), (4, 0)), line((2, 0), (2, 2)), line((2, 2), (3.5, -2))]
    return gpd.GeoDataFrame(columns, geometry=lines, crs=4326)


def saved(frame, folder, kind):
    if kind == "zip":
        (folder / "parts").mkdir()
        frame.to_file(folder / "parts/Roads.shp")
        return shutil.make_archive(folder / "roads", "zip", folder, "parts")
    path = folder / f"roads.{kind}"
    if kind in ("csv", "xlsx", "parquet"):
        getattr(pd.DataFrame(frame.to_wkt(rounding_precision=-1)), f"to_{kind.replace('xlsx', 'excel')}")(
            path
        )
    else:
        frame.to_file(path, **({"driver": "GeoJSON"} if kind == "json" else {}))
    return path


def edges_of(network):
    return {edge["id"]: edge for edge in to_definition(network)["edges"]}


def test_lines_are_cut_where_they_share_a_point():
    network = read_network(town())
    edges = edges_of(network)
    assert list(edges) == ["007:1", "007:1:reverse", "007:2", "007:2:reverse", "mill", "bridge"]
    assert edges["mill"]["to"] == edges["007:1"]["to"] == edges["007:2"]["from"] == "8.6020000,49.4000000"
    assert edges["mill"]["length_m"] == pytest.approx(222.4, abs=0.1)
    assert [edges[name]["speed_kph"] for name in ("007:2", "bridge")] == pytest.approx([48.28032, 40])
    assert network.settings.timezone == "Europe/Berlin"
    trip = {"origin": edges["mill"]["from"], "destination": "8.6000000,49.4000000", "depart_at": NOON}
    assert Router(network).route(trip).routes[0].edges == ["mill", "007:1:reverse"]


@pytest.mark.parametrize("crs", [4326, 25832, 3857])
@pytest.mark.parametrize("kind", ["geojson", "json", "gpkg", "zip", "shp", "csv", "xlsx", "parquet"])
def test_every_format_gives_the_same_network(tmp_path, kind, crs):
    options = {"crs": f"EPSG:{crs}"} if kind in ("csv", "xlsx", "parquet") else {}
    found, expected = read_network(saved(town().to_crs(crs), tmp_path, kind), **options), read_network(town())
    assert (found.edges.ids, found.edges.names) == (expected.edges.ids, expected.edges.names)
    assert found.nodes.ids == expected.nodes.ids
    np.testing.assert_allclose(found.edges.geometry.values, expected.edges.geometry.values, atol=1e-8, rtol=0)
    np.testing.assert_allclose(found.edges.speed_kph, expected.edges.speed_kph)


def test_a_line_for_each_direction_is_neither_cut_nor_doubled():
    there = line((0, 0), (1, 1), (2, 0), (3, 1))
    shapes = [
        there,
        there.reverse(),
        Point(8.6, 49.4),
        MultiLineString([line((3, 1), (4, 4)), line((7, 7), (8, 8))]),
    ]
    network = read_network(gpd.GeoDataFrame({"travel_time_s": [60, 90, 1, 40]}, geometry=shapes))
    seconds = {name: edge["distribution"]["seconds"] for name, edge in edges_of(network).items()}
    assert list(seconds) == ["0", "1", "3:1", "3:1:reverse", "3:2", "3:2:reverse"]
    assert (seconds["0"], seconds["1"], seconds["3:1"] + seconds["3:2"]) == pytest.approx((60, 90, 40))


def test_named_nodes_are_placed_though_a_line_is_drawn_backwards():
    shapes = [line((1, 0), (0, 0)), line((1, 0), (2, 0)), line((2, 1), (2, 0))]
    rows = {"source": [1, 2, 3], "target": [2, 3, 4], "length": 0.001, "speed_kph": 50}
    network = read_network(gpd.GeoDataFrame(rows, geometry=shapes))
    assert network.nodes.points.tolist() == [[8.6, 49.4], [8.601, 49.4], [8.602, 49.4], [8.602, 49.401]]
    assert network.edges.length_m == pytest.approx([72.4, 72.4, 111.2], abs=0.1)  # `length` was in degrees


def test_openstreetmap_s_tags_are_read_as_in_a_map():
    rows = {"fclass": ["motorway", "footway", "primary"], "maxspeed": [0, 0, 70], "oneway": [None, "B", "T"]}
    edges = edges_of(
        read_network(gpd.GeoDataFrame(rows, geometry=[line((i, 0), (i + 1, 0)) for i in range(3)]))
    )
    assert {name: (edge["speed_kph"], edge["road_class"]) for name, edge in edges.items()} == {
        "0": (105, "motorway"),
        "2": (70, "arterial"),
    }
    assert edges["2"]["to"] == "8.6020000,49.4000000"


def test_a_network_comes_back_from_its_geoframe_and_from_osmnx_s():
    city = demo_city()
    graph = to_networkx(city)
    for frame in (
        to_geoframe(city),
        osmnx.graph_to_gdfs(graph, nodes=False).drop(columns="free_flow_s", errors="ignore"),
    ):
        back = read_network(frame)
        rows = [back.edges.numbers[edge] for edge in city.edges.ids]
        assert [back.nodes.ids[node] for node in back.edges.head[rows]] == [
            city.nodes.ids[n] for n in city.edges.head
        ]
        np.testing.assert_allclose(back.edges.length_m[rows], city.edges.length_m)


def test_a_plain_table_states_times_or_speeds(tmp_path):
    (path := tmp_path / "edges.csv").write_text(
        "Link;From;To;Length (km);Speed (km/h);Travel time (min);sd_s;Oneway\n"
        "x;a;b;1,5;60;;;no\ny;b;c;;;2,5;30;\nz;c;d;;;1;;\n"
    )
    edges = edges_of(read_network(path, columns={"id": "Link"}))
    assert (edges["x:reverse"]["from"], edges["x"]["length_m"], edges["x"]["speed_kph"]) == ("b", 1500, 60)
    assert edges["y"]["distribution"].items() >= {"kind": "lognormal", "mean_s": 150, "sd_s": 30}.items()
    assert list(edges) == ["x", "x:reverse", "y", "z"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,length,speed_kph\na,b,3,50", "length has no unit"),
        ("from,to,length_m,speed\na,b,3,50", "unit of the column 'speed' is unknown"),
        ("from,to,length_m\na,b,3", "lacks a column speed_kph"),
        ("from,to,travel_time_s\na,b,3\nb,c,slow", "line 3: travel_time_s 'slow' is not a number"),
        ("from,to,travel_time_s\na,,3", "line 2: to is blank"),
        ("from,to,travel_time_s,oneway\na,b,3,maybe", "line 2: oneway 'maybe'"),
        ('wkt\n"LINESTRING (470000 5470000, 470100 5470000)"', "set crs"),
        ('wkt\n"GEOMETRYCOLLECTION (POINT (1 1))"', "not a LINESTRING"),
        ("edge_id,time,travel_time_s\nab,2027-03-02 08:00,60", "observations go to fit"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, message):
    (path := tmp_path / "edges.csv").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        read_network(path)


def test_the_layer_is_chosen_only_if_one_has_lines(tmp_path):
    path = saved(town(), tmp_path, "gpkg")
    gpd.GeoDataFrame(geometry=[Point(8, 49)], crs=4326).to_file(path, layer="shops")
    assert len(read_network(path).edges.ids) == 6
    town()[2:].to_file(path, layer='rail "way"')
    with pytest.raises(InvalidInputError, match="layer: set it to one of"):
        read_network(path)
    assert read_network(path, layer='rail "way"').edges.ids == ["bridge"]


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(layer, "MAX_ROWS", 2)
    for source in (town(), saved(town(), tmp_path, "geojson"), saved(town(), tmp_path, "csv")):
        with pytest.raises(TooLargeError, match="may have 2 rows"):
            read_network(source)


@pytest.fixture
def own_server():
    """An address of this test's own, and the requests that it has had."""
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/roads", asked
        server.shutdown()


@pytest.mark.parametrize("name", ["a.geojson", "a.json", "a.gpkg", "a.shp", "a.zip", "a.csv", "a.tntp"])
def test_a_virtual_layer_opens_no_path_and_no_address(tmp_path, own_server, name):
    private, (url, asked) = saved(town(), tmp_path, "geojson"), own_server
    for source in (private, url):
        virtual = (
            f'<OGRVRTDataSource><OGRVRTLayer name="roads"><SrcDataSource>{source}</SrcDataSource>'
            "</OGRVRTLayer></OGRVRTDataSource>"
        )
        (upload := tmp_path / "upload").write_text(virtual)
        if source == private:
            assert len(gpd.read_file(upload)) == 3  # GDAL does follow it
        if name == "a.zip":
            with ZipFile(upload, "w") as archive:
                for member in ("a.shp", "a.dbf", "a.vrt"):
                    archive.writestr(member, virtual)
        with pytest.raises(InvalidInputError):
            read_network(upload, name)
    assert not asked


def test_a_crs_cannot_name_a_file_or_an_address(tmp_path, own_server):
    (url, asked), grid = own_server, tmp_path / "grid"
    collection = json.loads(town().to_json()) | {"crs": {"type": "link", "properties": {"href": url}}}
    (path := tmp_path / "a.geojson").write_text(json.dumps(collection))
    with pytest.raises(InvalidInputError, match="set crs"):
        read_network(path)
    assert read_network(path, crs="EPSG:4326").edges.ids
    assert not asked
    plain = pyproj.CRS(27700).to_wkt("WKT1_ESRI")
    assert described_safely(plain) == plain
    for text in (
        f"+proj=longlat +nadgrids={grid}",
        f"+init={grid}:1",
        plain.replace("]],PRIMEM", f'],EXTENSION["PROJ4_GRIDS","{grid}"]],PRIMEM'),
        plain.replace("Transverse_Mercator", f"PROJ merc nadgrids={grid}"),
    ):
        assert text != plain
        with pytest.raises(InvalidInputError, match="set crs"):
            described_safely(text)


def test_a_geopackage_cannot_run_a_query_or_overflow_the_parser(tmp_path):
    def changed(*statements):
        with closing(sqlite3.connect(path := shutil.copy(original, tmp_path / "changed.gpkg"))) as database:
            for statement in ("DROP TABLE roads", *statements):
                database.execute(*statement) if isinstance(statement, tuple) else database.execute(statement)
            database.commit()
        return path

    original = saved(town(), tmp_path, "gpkg")
    endless = "WITH RECURSIVE r(geom) AS (SELECT NULL UNION ALL SELECT geom FROM r) SELECT * FROM r"
    with pytest.raises(InvalidInputError, match=r"not authorized|prohibited"):
        read_network(changed(f"CREATE VIEW roads AS {endless}"))
    nested = b"GP\0\1\0\0\0\0" + b"\1\7\0\0\0\1\0\0\0" * 500_000
    with pytest.raises(PlannerError):
        read_network(changed("CREATE TABLE roads (geom)", ("INSERT INTO roads VALUES (?)", [nested])))


NET = """<NUMBER OF ZONES> 2
<FIRST THRU NODE> 3\t\t
<NUMBER OF LINKS> 4
<ORIGINAL HEADER>~ Tail Head Capacity (veh/h) Length (ft) Free Flow Time (min) B Power Speed Toll Type ;
<END OF METADATA>

~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\tb\tpower\tspeed\ttoll\tlink_type\t;
\t3\t1\t900\t100\t0\t0.15\t4\t0\t0\t1\t;
\t1\t4\t900\t100\t0\t0.15\t4\t0\t0\t1\t;
\t3\t4\t900\t5280\t2\t0.15\t4\t0\t25\t1\t;
\t4\t2\t900\t2640\t1\t0.15\t4\t0\t0\t1;
"""


def test_tntp_s_zones_are_not_passed_through(tmp_path):
    (path := tmp_path / "town_net.tntp").write_text(NET)
    router = Router(read_network(path))
    [route] = router.route(origin=3, destination=2, depart_at=NOON).routes
    assert (route.edges, route.free_flow_s) == (["3", "4"], pytest.approx(180))
    assert route.distance_m == pytest.approx(1.5 * 1609.344, abs=0.1)
    assert router.route(origin=1, destination=2, depart_at=NOON).routes[0].edges == ["2", "4"]
    with pytest.raises(NoRouteError):
        router.route(origin=3, destination=2, avoid=["toll"])


@pytest.mark.parametrize(("step", "zone"), [(0.01, "America/Chicago"), (2, "UTC"), (5000, "UTC")])
def test_tntp_s_nodes_are_placed_only_if_they_are_in_degrees(tmp_path, step, zone):
    with ZipFile(path := tmp_path / "town.zip", "w") as archive:
        archive.writestr("Town/Town_net.tntp", NET)
        archive.writestr("Town/Town_trips.tntp", "Origin 1")
        rows = "".join(f"{node}\t{-96.7 + step * node}\t43.5\t;\n" for node in range(1, 5))
        archive.writestr("Town/Town_node.tntp", f"Node\tX\tY\t;\n{rows}")
    network = read_network(path)
    assert (network.settings.timezone, network.bounds is None) == (zone, zone == "UTC")


def test_tntp_s_units_are_asked_for_and_a_cut_file_is_refused(tmp_path):
    (path := tmp_path / "a.tntp").write_text(NET.replace(" (ft)", ""))
    with pytest.raises(InvalidInputError, match="set length_unit or time_unit"):
        read_network(path)
    assert read_network(path, length_unit="m").edges.length_m[2] == 5280
    path.write_text(NET.rstrip().rpartition("\n")[0])
    with pytest.raises(InvalidInputError, match="it has 3 links, and its header says 4"):
        read_network(path)


def test_the_service_and_the_command_take_a_layer_s_options(client, tmp_path, monkeypatch):
    from tests.app.commands.test_commands import betimes

    path = saved(town().rename(columns={"speed_mph": "SPD"}).to_crs(25832), tmp_path, "gpkg")
    upload = {"file": ("My Town.gpkg", path.read_bytes())}
    assert "'SPD' is unknown" in client.post("/v1/networks/import", files=upload).json()["detail"]
    reply = client.post("/v1/networks/import", files=upload, data={"columns": '{"speed_mph": "SPD"}'}).json()
    assert (reply["name"], reply["edge_count"]) == ("My Town", 6)
    monkeypatch.setenv("BETIMES_DATA_DIR", str(tmp_path / "own"))
    printed = betimes(f"import {path} --column speed_mph=SPD --layer roads --json").stdout
    assert json.loads(printed)["bbox"] == reply["bbox"]


def test_both_halves_of_a_ring_and_a_loop_are_driven_both_ways():
    north, south = line((0, 0), (1, 1), (2, 0)), line((2, 0), (1, -1), (0, 0))
    loop = line((2, 0), (3, 1), (4, 0), (2, 0))
    network = read_network(gpd.GeoDataFrame(geometry=[north, south, loop]))
    assert network.edges.ids == ["0", "0:reverse", "1", "1:reverse", "2", "2:reverse"]
