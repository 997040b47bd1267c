import json

import pytest

from tests.support.builders import constant, edge, period, pmf

HARBOUR = {
    "name": "harbour",
    "timezone": "Europe/Lisbon",
    "nodes": [{"id": "a", "lon": -8.61, "lat": 41.14}, {"id": "b"}, {"id": "c"}],
    "edges": [edge("ab", pmf({60: 0.9, 300: 0.1})), edge("bc", [period("00:00", 120), period("08:00", 600)])],
}
TRIP = {"origin": "a", "destination": "c", "depart_at": "2027-03-01T07:00"}
MAPS = {
    "porto.osm.pbf": "Europe/Lisbon",
    "columbus.osm.pbf": "America/New_York",
    "porto-alegre.osm.pbf": "America/Sao_Paulo",
    "heidelberg.osm.pbf": "Europe/Berlin",
    "campo-grande.osm.gz": "America/Campo_Grande",
    "liechtenstein.osm.pbf": "Europe/Vaduz",
    "monaco.osm.gz": "Europe/Monaco",
}


def assert_problem(reply, status, code, *phrases):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["code"] == code
    for phrase in phrases:
        assert phrase in reply.json()["detail"]


def test_a_network_is_stored_listed_exported_and_deleted(client):
    created = client.post("/v1/networks", json=HARBOUR)
    summary = created.json()
    assert (created.status_code, summary["node_count"], summary["edge_count"]) == (201, 3, 2)
    assert summary["consistency"]["worst_edges"] == ["bc"]
    assert client.get("/v1/networks").json() == {"networks": [summary]}
    assert client.get(f"/v1/networks/{summary['id']}").json() == summary
    exported = client.get("/v1/networks/harbour/export").json()
    assert {name: exported[name] for name in HARBOUR} == HARBOUR
    assert client.delete("/v1/networks/harbour").status_code == 204
    assert_problem(client.post("/v1/networks/harbour/route", json=TRIP), 404, "not_found", "harbour")


def test_a_name_means_its_newest_version(client):
    old = client.post("/v1/networks", json=HARBOUR).json()["id"]
    client.post("/v1/networks", json=HARBOUR | {"edges": [edge("ac", 5)]})

    def mean_s(reference):
        return client.post(f"/v1/networks/{reference}/route", json=TRIP).json()["routes"][0]["mean_s"]

    assert (mean_s("harbour"), mean_s(old)) == (5, 204)
    client.delete("/v1/networks/harbour")
    assert mean_s("harbour") == 204


def test_the_route_reply_has_the_contract_s_shape(client):
    client.post("/v1/networks", json=HARBOUR)
    reply = client.post("/v1/networks/harbour/route", json=TRIP | {"arrive_by": "2027-03-01T07:05"}).json()
    route = reply["routes"][0]
    assert reply["objective"] == "on_time"
    assert (route["nodes"], route["edges"]) == (["a", "b", "c"], ["ab", "bc"])
    assert (route["distance_m"], route["geometry"]) == (None, None)
    assert route["depart_at"] == "2027-03-01T07:00:00+00:00"
    assert (route["mean_s"], route["sd_s"]) == pytest.approx((204, 72))
    assert route["quantiles_s"] == {"0.5": 180, "0.8": 180, "0.9": 180, "0.95": 420, "0.99": 420}
    assert route["travel_time"] == {"seconds": [180, 420], "cdf": [0.9, 1.0]}
    bound = pytest.approx(0.9, abs=0.001)
    assert reply["certificate"] == {"status": "proven", "value": 0.9, "bound": bound, "tolerance": 0.001}


@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        ({"edges": []}, ["edges"]),
        ({"edges": {"a": 1}}, ["edges"]),
        ({"edges": [7]}, ["edges[0]"]),
        ({"edges": [edge("ab")]}, ["'ab'", "length_m"]),
        ({"edges": [edge("ab", 1), edge("ab", 2)]}, ["edges[1]", "'ab'"]),
        ({"edges": [edge("ab", -1)]}, ["'ab'", "seconds"]),
        ({"edges": [edge("ab", True)]}, ["'ab'", "seconds"]),
        ({"edges": [edge("ab", 1e13)]}, ["'ab'", "7 days"]),
        ({"edges": [edge("ab", pmf({1: 0.5, 2: 0.4}))]}, ["'ab'", "sum to 0.9"]),
        ({"edges": [edge("ab", {"kind": "normal"})]}, ["'ab'", "lognormal"]),
        ({"edges": [edge("ab", {"kind": "lognormal", "mean_s": 9e3, "sd_s": 9e4})]}, ["'ab'", "7 days"]),
        ({"edges": [edge("ab", {"kind": "gamma", "mean_s": 5, "sd_s": 1, "min_s": 6})]}, ["min_s"]),
        ({"edges": [edge("ab", {"kind": "cdf", "seconds": [2, 1], "probabilities": [0, 1]})]}, ["order"]),
        ({"edges": [edge("ab", 1, colour="red")]}, ["'ab'", "colour", "unknown field"]),
        ({"edges": [edge("ab", [period("25:00", 1)])]}, ["'ab'", "periods[0].start"]),
        ({"edges": [edge("ab", [period("08:00", 1), period("08:00", 2)])]}, ["'ab'", "08:00"]),
        ({"edges": [edge("ab", [period("08:00", 1, regime="fog")])]}, ["'ab'", "fog"]),
        ({"edges": [edge("ab", length_m=1e7, speed_kph=1)]}, ["'ab'", "units"]),
        ({"timezone": "../../etc/passwd"}, ["timezone"]),
        ({"step_s": 0.5}, ["step_s"]),
        ({"correlation": 0.99}, ["correlation"]),
        ({"correlation": 0.2, "regimes": [{"name": "dry", "probability": 1}]}, ["not both"]),
        ({"turn_restrictions": [{"edges": ["ab", "zz"]}]}, ["turn_restrictions[0]", "'zz'"]),
        ({"turn_restrictions": [{"edges": ["bc", "ab"]}]}, ["turn_restrictions[0]", "'ab'"]),
        ({"nodes": [{"id": "a", "lon": 1}]}, ["nodes[0]", "lat"]),
        ({"egdes": []}, ["egdes"]),
    ],
)
def test_a_bad_network_is_named_and_not_stored(client, change, phrases):
    assert_problem(client.post("/v1/networks", json=HARBOUR | change), 422, "invalid_request", *phrases)
    assert client.get("/v1/networks").json() == {"networks": []}


@pytest.mark.parametrize("path", ["/v1/networks", "/v1/networks/harbour/route"])
@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\xfd",
        b'{"step_s": NaN, "tolerance": NaN}',
        b'{"name": "\\ud800", "origin": "\\ud800", "\\ud800": 1}',
        b'{"edges": [{"length_m": 1e999}]}',
        b'{"edges": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ],
    ids=range(8),
)
def test_a_malformed_body_is_a_problem(client, path, body):
    reply = client.post(path, content=body, headers={"content-type": "application/json"})
    assert_problem(reply, 422, "invalid_request")


@pytest.mark.parametrize(
    ("change", "code", "phrase"),
    [
        ({"origin": "x"}, "unknown_node", "origin"),
        ({"origin": "c", "destination": "a"}, "no_route", "one-way"),
        ({"origin": {"lon": 0, "lat": 0}}, "off_network", "origin"),
        ({"origin": {"lon": 0, "lng": 0}}, "invalid_request", "lng"),
        ({"depart_at": 32400}, "invalid_request", "depart_at"),
        ({"depart_at": "2027-03-01"}, "invalid_request", "depart_at"),
        ({"depart_at": "2027-03-28T01:30"}, "invalid_request", "skipped"),
        ({"depart_at": "2027-10-31T01:30"}, "invalid_request", "twice"),
        ({"arrive_by": "2027-03-01T06:00"}, "invalid_request", "arrive_by"),
        ({"objective": "on_time"}, "invalid_request", "arrive_by"),
        ({"confidence": 95}, "invalid_request", "confidence"),
        ({"regime_probabilities": {"fog": 1}}, "invalid_request", "fog"),
        ({"avoid_edges": ["zz"]}, "invalid_request", "avoid_edges[0]"),
    ],
)
def test_a_bad_query_names_its_fault(client, change, code, phrase):
    client.post("/v1/networks", json=HARBOUR)
    assert_problem(client.post("/v1/networks/harbour/route", json=TRIP | change), 422, code, phrase)


def test_failures_outside_handlers_are_problems_too(client):
    assert_problem(client.get("/nowhere"), 404, "not_found")
    assert_problem(client.get("/v1/networks/%00"), 404, "not_found")
    assert_problem(client.put("/v1/networks"), 405, "method_not_allowed")
    assert_problem(
        client.post("/v1/networks/x/route", content=json.dumps(TRIP)), 422, "invalid_request", "Content"
    )
    assert_problem(client.post("/v1/networks/x/route", json={"origin": "x" * 9_000_000}), 413, "too_large")


@pytest.mark.parametrize(
    "name", ["a.osm.pbf", "a.osm", "a.osm.gz", "a.osm.bz2", "a.graphml", "a.json", "a.txt"]
)
@pytest.mark.parametrize("content", [b"", b"not a map", b"<osm version='0.6'></osm>"])
def test_a_file_that_is_no_map_is_refused(client, name, content):
    assert_problem(
        client.post("/v1/networks/import", files={"file": (name, content)}), 422, "invalid_request"
    )
    assert client.get("/v1/networks").json() == {"networks": []}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_import_options_replace_the_file_s(client, encoding):
    file = {
        "file": ("Porto São João.JSON", json.dumps({"edges": [edge("ab", constant(9))]}).encode(encoding))
    }
    options = {"timezone": "Asia/Tokyo", "step_s": "3", "correlation": "0.5"}
    summary = client.post("/v1/networks/import", files=file, data=options).json()
    assert [summary[field] for field in ("name", *options)] == ["Porto São João", "Asia/Tokyo", 3, 0.5]
    refusal = client.post("/v1/networks/import", files=file, data={"zone": "UTC"})
    assert_problem(refusal, 422, "invalid_request", "zone")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "zone"), MAPS.items())
def test_every_real_map_imports(client, shared, name, zone):
    with shared(f"data/osm/{name}").open("rb") as file:
        summary = client.post("/v1/networks/import", files={"file": (name, file)}).json()
    assert (summary["timezone"], summary["correlation"]) == (zone, 0.2)
    assert summary["assumed_edge_count"] == summary["edge_count"] > 500
    assert "OpenStreetMap" in summary["attribution"]


def test_the_openapi_document_refers_only_to_schemas_that_it_has(client):
    document = client.get("/openapi.json")
    references = {text.split('"')[0] for text in document.text.split("#/components/schemas/")[1:]}
    assert {"NetworkDefinition", "Problem", "RouteReply"} <= references
    assert references <= document.json()["components"]["schemas"].keys()


@pytest.mark.parametrize("name", ["St. Louis", "2027.03", "São\u00a0Paulo", "می\u200cشود"])
def test_a_network_is_found_by_the_name_that_it_was_given(client, name):
    network = {"edges": [edge("ab", 5)]}
    stored = client.post("/v1/networks", json=network | {"name": name}).json()
    assert client.get(f"/v1/networks/{name}").json() == stored
    upload = {"file": (f"{name}.JSON", json.dumps(network))}
    assert client.post("/v1/networks/import", files=upload).json()["name"] == name
