"""Past each limit, the live service refuses clearly, with little memory and time to do it in."""

import bz2
import gzip
import json
import subprocess
import sys
import zipfile
from functools import partial
from io import BytesIO

import psutil
import pytest

from tests.app.jobs.support import TOWN, TRIP
from tests.support import pbf
from tests.support.builders import chain, edge, period
from tests.support.live import live_service
from tests.support.maps import STREET, osm_xml

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="limits another process")]

SPARE_BYTES, SPARE_CPU_S = 1500 << 20, 15
NETWORKS, MODELS, JOBS, TOWN_PATH = "/v1/networks", "/v1/models", "/v1/jobs", "/v1/networks/town"
ENTITIES = '<!DOCTYPE x [<!ENTITY e0 "ha">{}]><osm>&e10;</osm>'.format(
    "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
)
READING = {"edge_id": "ab", "time": "2026-03-03T12:00", "travel_time_s": 60}
NESTED = b"[" * 100_000 + b"]" * 100_000


def body(path, value):
    content = value if isinstance(value, bytes) else json.dumps(value)
    return path, {"content": content, "headers": {"Content-Type": "application/json"}}


def upload(path, name, content, **fields):
    return f"{path}/import", {"files": {"file": (name, content)}, "data": fields}


def one_edge(times):
    return body(NETWORKS, {"edges": [edge("ab", times)]})


def route(**fields):
    return body(f"{TOWN_PATH}/route", TRIP | fields)


def table(operation, header, row, millions, **fields):
    content = gzip.compress(header) + gzip.compress(row * 1_000_000) * millions
    return f"{TOWN_PATH}/{operation}", {"files": {"file": ("a.csv.gz", content)}, "data": fields}


def incident(name="works", **fields):
    span = {"start": "2027-03-02T08:00", "end": "2027-03-02T09:00", "closed": True}
    path, request = body(f"{TOWN_PATH}/incidents/{name}", span | fields)
    return path, request | {"method": "PUT"}


def query(operation, **parameters):
    return f"{TOWN_PATH}/{operation}", {"method": "GET", "params": parameters}


def zipped_spaces():
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("link.csv", b" " * (200 << 20))
    return file.getvalue()


def star_of_restrictions(count=6000):
    points = {node: (node / 1e6, 0) for node in range(1, count + 2)}
    ways = {way: ([1, way], STREET) for way in range(2, count + 2)}
    members = [*(("from", "way", way) for way in ways), ("via", "node", 1), ("to", "way", 2)]
    return osm_xml(ways, relations=[({"restriction": "only_left_turn"}, members)], points=points)


def bif_of_defaults(count):
    names = [f"v{number}" for number in range(count)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    return f"{variables} probability ({' '.join(names)}) {{ default 0.5 0.5; }}"


def factors(count):
    return [{"name": f"f{number}", "states": list(range(10))} for number in range(count)]


# Each makes a request, and has a phrase of the refusal.
CASES = {
    "query size": (lambda: body(f"{TOWN_PATH}/route", b" " * (9 << 20)), "8 MB"),
    "nested query": (lambda: body(f"{TOWN_PATH}/route", NESTED), "nested"),
    "nested network": (lambda: body(NETWORKS, b'{"edges": %s}' % NESTED), "nested"),
    "nested job": (lambda: body(JOBS, b'{"network": %s}' % NESTED), "nested"),
    "nested model": (lambda: upload(MODELS, "a.json", b'{"kind": %s}' % NESTED), "nested"),
    "faults in a query": (
        lambda: body(f"{TOWN_PATH}/matrix", b'{"origins": [%s[]]}' % (b"[]," * 2_700_000)),
        "origins",
    ),
    "faults in a model": (
        lambda: body(MODELS, b'{"kind": "fhhmm", "weights": [%s[]]}' % (b"[]," * 2_700_000)),
        "weights",
    ),
    "unknown fields": (lambda: route(**dict.fromkeys(map(str, range(500_000)), 0)), "unknown"),
    "faults in evidence": (
        lambda: body(f"{MODELS}/a/infer", {"evidence": {n: [] for n in range(500_000)}}),
        "evidence",
    ),
    "faults in an edge": (lambda: one_edge({"kind": "samples", "seconds": [""] * 5_000_000}), "seconds"),
    "faults in a job": (lambda: body(JOBS, {"network": "town", "origins": [[]] * 2_900_000}), "origins"),
    "gzip": (lambda: upload(NETWORKS, "a.osm.gz", gzip.compress(b" " * (1 << 20)) * 2000), "unpacks"),
    "bzip2": (lambda: upload(NETWORKS, "a.osm.bz2", bz2.compress(b" " * (1 << 20)) * 2000), "unpacks"),
    "zip": (lambda: upload(NETWORKS, "a.zip", zipped_spaces()), "unpacks"),
    "PBF nodes": (lambda: upload(NETWORKS, "a.pbf", pbf.many_nodes()), "unpacks"),
    "PBF ways": (lambda: upload(NETWORKS, "a.pbf", pbf.long_ways()), "200 times"),
    "PBF texts": (lambda: upload(NETWORKS, "a.pbf", pbf.repeated_texts()), "unpacks"),
    "OSM entities": (lambda: upload(NETWORKS, "a.osm", ENTITIES), "entities"),
    "GraphML entities": (lambda: upload(NETWORKS, "a.graphml", ENTITIES), "amplification"),
    "XMLBIF entities": (lambda: upload(MODELS, "a.xml", ENTITIES), "entities"),
    "restrictions": (lambda: upload(NETWORKS, "a.osm", star_of_restrictions()), "millions of turns"),
    "edges": (lambda: body(NETWORKS, b'{"edges": [%s{}]}' % (b"{}," * 5_000_000)), "5,000,000"),
    "periods": (lambda: one_edge([period("08:00", 1)] * 20_161), "20160"),
    "points": (lambda: one_edge({"kind": "samples", "seconds": [1] * 100_001}), "100000"),
    "seconds": (lambda: one_edge({"kind": "samples", "seconds": [1, 1e13]}), "7 days"),
    "tail": (lambda: one_edge({"kind": "lognormal", "mean_s": 60, "sd_s": 6e5}), "7 days"),
    "trip": (lambda: body(f"{NETWORKS}/slow/route", {"origin": 0, "destination": 9}), "step_s"),
    "year": (lambda: route(arrive_by="9999-01-01T00:00"), "2999"),
    "matrix": (
        lambda: body(f"{TOWN_PATH}/matrix", {"origins": ["a"] * 4000, "destinations": ["b"] * 4000}),
        "cells",
    ),
    "job rows": (
        lambda: body(JOBS, {"network": "town", "origins": ["a"] * 4000, "destinations": ["b"] * 4000}),
        "10,000,000",
    ),
    "job table": (
        lambda: upload(
            JOBS,
            "a.csv.gz",
            gzip.compress(b"from,to\n") + gzip.compress(b"a,b\n" * (1 << 20)) * 2000,
            network="town",
        ),
        "10,000,000",
    ),
    "model tables": (lambda: upload(MODELS, "a.bif", bif_of_defaults(40)), "8,000,000"),
    "joint states": (lambda: body(MODELS, {"kind": "fhhmm", "factors": factors(20)}), "1,048,576"),
    "stops": (lambda: route(via=["b"] * 201), "200"),
    "stop table": (lambda: table("stops", b"id\n", b"b\n", 2000), "200 stops"),
    "pings": (lambda: body(f"{TOWN_PATH}/match", {"points": [{"lon": 0, "lat": 0}] * 100_001}), "100000"),
    "readings": (lambda: body(f"{TOWN_PATH}/readings", {"readings": [READING] * 500_001}), "500,000"),
    "empty readings": (
        lambda: body(f"{TOWN_PATH}/readings", b'{"readings": [%s{}]}' % (b"{}," * 20_000_000)),
        "500,000",
    ),
    "nested readings": (
        lambda: body(
            f"{TOWN_PATH}/readings", b'{"readings": [%s0]}' % ((b"[" * 500 + b"]" * 500 + b",") * 60_000)
        ),
        "readings",
    ),
    "size of readings": (lambda: body(f"{TOWN_PATH}/readings", b" " * (65 << 20)), "64 MB"),
    **{
        f"rows for {operation}": (partial(table, operation, header, row, 8), phrase)
        for operation, header, row, phrase in (
            ("readings/import", b"edge_id,time,travel_time_s\n", b"ab,2026-03-03T12:00,60\n", "unpacks"),
            ("reliability", b"edge_id,time,travel_time_s\n", b"ab,2026-03-03T12:00,60\n", "unpacks"),
            ("match/import", b"vehicle_id,time,lon,lat\n", b"a,2026-03-03T12:00,-8.6,41.1\n", "5,000,000"),
        )
    },
    "files": (lambda: (f"{TOWN_PATH}/reliability", {"files": [("file", ("a", "a"))] * 401}), "400"),
    "edges of an incident": (lambda: incident(edges=["ab"] * 100_001), "100000"),
    "corners": (lambda: incident(geometry={"type": "LineString", "coordinates": [[0, 0]] * 10_001}), "10000"),
    "id of an incident": (lambda: incident("x" * 257, edges=["ab"]), "256"),
    "name of a place": (lambda: query("places", text="a" * 257), "256"),
    "tile": (lambda: query("roads", tile="99/0/0"), "20 at most"),
    "slow roads": (lambda: query("traffic/roads", limit=100_001), "100000"),
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with live_service(tmp_path_factory.mktemp("data"), log=subprocess.DEVNULL) as (client, process):
        slow = {"name": "slow", "edges": chain(9, distribution={"kind": "constant", "seconds": 600_000})}
        for network in (TOWN, slow):
            client.post(NETWORKS, json=network).raise_for_status()
        yield client, psutil.Process(process.pid)


@pytest.fixture
def capped(service):
    """Past these caps, the service would fail or be killed."""
    client, process = service
    for kind, limit in (
        (psutil.RLIMIT_DATA, process.memory_info().data + SPARE_BYTES),
        (psutil.RLIMIT_CPU, int(sum(process.cpu_times()[:2])) + SPARE_CPU_S),
    ):
        process.rlimit(kind, (limit, process.rlimit(kind)[1]))
    return client


@pytest.mark.parametrize("case", CASES)
def test_the_refusal_names_the_limit(capped, case):
    make, phrase = CASES[case]
    path, request = make()
    reply = capped.request(request.pop("method", "POST"), path, **request)
    assert reply.status_code in (413, 422), reply.text[:300]
    assert phrase in reply.json()["detail"]


@pytest.mark.parametrize("objective", ["on_time", "leave_by"])
def test_a_deadline_in_ten_years_is_answered(capped, objective):
    departure = TRIP["depart_at"] if objective == "on_time" else None
    path, request = route(depart_at=departure, arrive_by="2037-03-02T08:00")
    assert capped.post(path, **request).json()["certificate"]["status"] == "proven"


@pytest.mark.parametrize("operation", ["route", "trip", "table", "match", "nearest"])
@pytest.mark.parametrize("point", ["??", "0,0;"])
def test_osrm_s_services_refuse_millions_of_coordinates(capped, operation, point):
    coordinates = f"polyline({point * 4_000_000})" if point == "??" else point * 2_000_000 + "0,0"
    reply = capped.post(f"/{operation}/v1/town", json={"coordinates": coordinates}).json()
    assert (reply["code"], "5,000" in reply["message"]) == ("TooBig", True)


def test_the_largest_matrix_is_answered_in_one_request(client):
    client.post(NETWORKS, json=TOWN).raise_for_status()
    ends = {"origins": ["a", "b"] * 500, "destinations": ["b", "c"] * 500, "prove": False}
    cells = client.post(f"{TOWN_PATH}/matrix", json=ends).raise_for_status().json()["values_s"]
    assert [[round(cell) for cell in row] for row in cells] == [[84, 204] * 500, [0, 120] * 500] * 500


def test_osrm_s_table_is_as_large(client):
    client.post(NETWORKS, json=TOWN).raise_for_status()
    places = [[node["lon"], node["lat"]] for node in TOWN["nodes"][:2]] * 500
    cells = client.post("/table/v1/town", json={"coordinates": places}).raise_for_status().json()["durations"]
    assert cells == [[0, 84] * 500, [None, 0] * 500] * 500
