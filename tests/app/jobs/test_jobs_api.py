import csv
import json
from datetime import datetime
from io import BytesIO, StringIO

import pyarrow.parquet as pq
import pytest

from app.api.examples import REQUEST_EXAMPLES
from app.jobs.runner import run_job
from app.schemas.jobs import JobResult
from app.services.container import open_services
from tests.app.jobs.support import (
    MORNING,
    TOWN,
    TRIP,
    assert_problem,
    download,
    finished,
    lines,
    results,
    state,
    submit,
)
from tests.support.builders import edge, period


def run_elsewhere(settings, job):
    with open_services(settings) as services:
        return list(run_job(services, job["id"]))[-1]


def test_each_row_is_answered_as_a_single_query_is_and_fails_alone(town):
    queries = [
        TRIP,
        TRIP | {"confidence": 0.95},
        TRIP | {"origin": {"lon": -8.595, "lat": 41.1}, "arrive_by": "2027-03-02T08:04"},
        TRIP | {"destination": "x"},
        TRIP | {"destination": "nowhere"},
        TRIP | {"confidence": 7},
        TRIP | {"confidense": 0.9},
    ]
    ids = ["007", 2**53 + 1, -5, "island", "é", "same", "same"]
    job = submit(town, [query | {"id": name} for query, name in zip(queries, ids, strict=True)])
    singles = [town.post("/v1/networks/town/route", json=query) for query in queries]
    assert results(town, job) == [
        {"id": str(name), "result" if single.is_success else "error": single.json()}
        for name, single in zip(ids, singles, strict=True)
    ]
    assert [state(town, job)[count] for count in ("total", "done", "failed")] == [7, 7, 4]
    assert all(map(JobResult.model_validate, lines(town, job)))


def test_a_row_equals_its_matrix_cell_in_any_batch(town):
    options = {"depart_at": MORNING, "confidence": 0.95}
    rows = [{"id": a + b, "origin": a, "destination": b} | options for a, b in ("ab", "ac", "bc")]
    plain, shuffled_and_extended = (
        {line["id"]: line for line in results(town, submit(town, batch))}
        for batch in (rows, [rows[2], TRIP, rows[0], TRIP | {"destination": "x"}, rows[1]])
    )
    places = {"origins": ["a", "b"], "destinations": ["b", "c"]}
    (ab, ac), (_, bc) = town.post("/v1/networks/town/matrix", json=places | options).json()["values_s"]
    assert [plain[row["id"]]["result"]["certificate"]["value"] for row in rows] == [ab, ac, bc]
    assert plain == {name: shuffled_and_extended[name] for name in plain}


def test_rows_that_are_not_queries_fail_alone(town):
    rows = b'[7, {"id": 1.5}, {"origin": 1e999}, {"id": "\xff"}, %s]' % json.dumps(TRIP).encode()
    job = town.post("/v1/jobs", content=b'{"network": "town", "queries": %s}' % rows).json()
    outcomes = [(line["id"], line.get("error", {}).get("code")) for line in results(town, job)]
    assert outcomes == [*((number, "invalid_request") for number in "1234"), ("5", None)]


def test_rows_keep_their_order_across_blocks(town):
    job = submit(town, [{"destination": "abc"[i % 3]} for i in range(2100)], defaults=TRIP)
    means = [(line["id"], line["result"]["routes"][0]["mean_s"]) for line in results(town, job)]
    assert means == [(str(i + 1), pytest.approx([0, 84, 204][i % 3])) for i in range(2100)]


def test_a_row_without_a_departure_leaves_when_the_job_was_submitted(idle, settings):
    job = submit(idle, [{"origin": "a", "destination": "c"}])
    with open_services(settings) as services, services.database.writing() as connection:
        connection.exec_driver_sql("UPDATE jobs SET created_at = 1000000000")
    run_elsewhere(settings, job)
    depart_at = lines(idle, job)[0]["result"]["routes"][0]["depart_at"]
    assert datetime.fromisoformat(depart_at).timestamp() == 1_000_000_000


def test_all_pairs_of_two_lists(town):
    places = {"origins": ["a", {"id": "shop", "lon": -8.59, "lat": 41.1}], "destinations": ["b", "c"]}
    job = town.post("/v1/jobs", json={"network": "town", "figures_only": True} | places).json()
    rows = results(town, job)
    assert [(row["id"], row["origin_id"], row["destination_id"]) for row in rows[1:3]] == [
        ("a:c", "a", "c"),
        ("shop:b", "shop", "b"),
    ]
    routes = [row["result"]["routes"][0] for row in rows]
    assert [route["mean_s"] for route in routes] == pytest.approx([84, 204, 0, 120])
    assert not any(route["edges"] or route["geometry"] for route in routes)


def test_every_format_tells_the_same(town):
    ids = ["=1+1", "+x", "-5", "@a", "\t=a", "-1+1", 'a,"b"\nc']
    job = submit(town, [{"id": name} for name in ids] + [{"id": "lost", "destination": "x"}], defaults=TRIP)
    route = results(town, job)[0]["result"]["routes"][0]
    table = pq.read_table(BytesIO(download(town, job, "parquet").content)).to_pylist()
    features = download(town, job, "geojson").json()["features"]
    sheet = list(csv.DictReader(StringIO(download(town, job, "csv").text, newline="")))
    assert [row["id"] for row in table] == [*ids, "lost"]
    assert (table[0]["mean_s"], table[0]["p95_s"], table[0]["status"]) == (route["mean_s"], 420, "proven")
    assert (table[-1]["error_code"], table[-1]["mean_s"]) == ("no_route", None)
    assert [feature["properties"] for feature in features] == table
    assert (features[0]["geometry"], features[-1]["geometry"]) == (route["geometry"], None)
    assert [row.pop("id") for row in sheet[:7]] == ["'=1+1", "'+x", "-5", "'@a", "'\t=a", "'-1+1", ids[6]]
    assert sheet[0] == {name: "" if table[0][name] is None else str(table[0][name]) for name in sheet[0]}


def test_a_job_with_no_finished_rows_gives_valid_empty_files(idle):
    job = submit(idle, [TRIP])
    assert lines(idle, job) == download(idle, job, "geojson").json()["features"] == []
    assert pq.read_table(BytesIO(download(idle, job, "parquet").content)).num_rows == 0
    assert download(idle, job, "csv").text.count("\n") == 1


def test_an_empty_job_succeeds(town):
    assert finished(town, submit(town, []))["status"] == "succeeded"


def test_a_job_keeps_its_network_version_and_holds_it_until_it_ends(idle, settings):
    job = submit(idle, [TRIP])
    idle.post("/v1/networks", json=TOWN | {"edges": [edge("ac", 5)]})
    assert_problem(idle.delete(f"/v1/networks/{job['network_id']}"), 409, "conflict", job["id"])
    assert run_elsewhere(settings, job).status == "succeeded"
    assert idle.delete(f"/v1/networks/{job['network_id']}").status_code == 204
    assert lines(idle, job)[0]["result"]["routes"][0]["mean_s"] == pytest.approx(204)


def test_rows_use_evidence_through_the_model_as_it_was_when_they_were_submitted(idle, settings):
    regimes = [{"name": "free", "probability": 0.5}, {"name": "slow", "probability": 0.5}]
    road = edge("ac", [period("00:00", 600), period("00:00", 1800, regime="slow")])
    idle.post("/v1/networks", json={"name": "road", "regimes": regimes, "edges": [road]})
    model, given = REQUEST_EXAMPLES["create_model"], {"model": "weather", "variable": "jam"}
    idle.post("/v1/models", json=model)
    changes = [
        {},
        {"regimes_from": given | {"evidence": {"rain": "yes"}}},
        {"regimes_from": given | {"model": "none"}},
        {"regimes_from": None},
    ]
    defaults = TRIP | {"regimes_from": given}
    singles = [idle.post("/v1/networks/road/route", json=defaults | change).json() for change in changes]
    job = submit(idle, changes, "road", defaults=defaults)
    assert idle.post("/v1/models", json=model | {"variables": model["variables"][:1]}).is_success
    run_elsewhere(settings, job)
    rows = lines(idle, job)
    assert [rows[i]["result"]["routes"][0]["mean_s"] for i in (0, 1, 3)] == pytest.approx([840, 1320, 1200])
    assert [row.get("result") or row["error"] for row in rows] == singles


def test_jobs_are_listed_cancelled_and_deleted(idle):
    first, second, third = (submit(idle, [TRIP], name=name) for name in "abc")
    assert idle.get("/v1/jobs").json() == {"jobs": [third, second, first]}
    assert idle.get("/v1/jobs", params={"limit": 1, "before": third["id"]}).json() == {"jobs": [second]}
    assert idle.post(f"/v1/jobs/{first['id']}/cancel").json()["status"] == "cancelled"
    assert idle.delete(f"/v1/jobs/{second['id']}").status_code == 204
    for path in (second["id"], f"{second['id']}/results", "%00"):
        assert_problem(idle.get(f"/v1/jobs/{path}"), 404, "not_found", "no job")


def test_an_idempotency_key_gives_one_job(idle):
    def send(*queries):
        body = {"network": "town", "queries": queries}
        return idle.post("/v1/jobs", json=body, headers={"Idempotency-Key": "monday"})

    job = send(TRIP).json()
    assert send(TRIP).json() == job
    assert_problem(send(TRIP, TRIP), 409, "conflict", job["id"])
    assert idle.get("/v1/jobs").json() == {"jobs": [job]}


@pytest.mark.parametrize(
    ("fields", "status", "phrase"),
    [
        ({"network": "city", "queries": []}, 404, "city"),
        ({}, 422, "either queries"),
        ({"queries": [], "origins": []}, 422, "either queries"),
        ({"queries": {}}, 422, "queries"),
        ({"queries": [], "default": {}}, 422, "default: unknown field"),
        ({"queries": [], "defaults": {"confidence": 95, "depart_at": MORNING}}, 422, "defaults: confidence"),
        ({"origins": ["a"] * 4000, "destinations": ["b"] * 4000}, 413, "10,000,000 rows"),
    ],
)
def test_a_bad_request_stores_nothing(idle, fields, status, phrase):
    reply = idle.post("/v1/jobs", json={"network": "town"} | fields)
    assert (reply.status_code, phrase in reply.json()["detail"]) == (status, True)
    assert idle.get("/v1/jobs").json() == {"jobs": []}


@pytest.mark.parametrize("body", [b"", b"[]", b'{"queries": [NaN]}', b'{"queries": ' + b"[" * 100_000])
def test_a_body_that_is_not_a_json_object_is_refused(idle, body):
    assert_problem(idle.post("/v1/jobs", content=body), 422, "invalid_request", "the body")


def test_the_first_failures_are_listed_in_order_even_of_rows_that_0_1_0_stored(town, monkeypatch):
    def listed(limit):
        return [
            row["id"] for row in town.get(f"/v1/jobs/{job['id']}/failures?limit={limit}").json()["failures"]
        ]

    results(town, job := submit(town, [TRIP, {}, TRIP, TRIP, {}, {}, TRIP]))
    monkeypatch.setattr("app.storage.jobs.BLOCK_ROWS", 2)
    assert (listed(20), listed(2)) == (["2", "5", "6"], ["2", "5"])
    with town.app_state["services"].database.writing() as connection:
        connection.exec_driver_sql("UPDATE job_results SET is_failure = NULL")
    assert listed(20) == ["2", "5", "6"]
