"""Clients generated from the OpenAPI document work against a live service."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from io import BytesIO
from pathlib import Path
from threading import Thread

import pytest

from app.api.examples import REQUEST_EXAMPLES
from app.errors import STATUSES
from tests.app.api.test_models import SENSED
from tests.app.jobs.support import MORNING, TOWN, wait_for
from tests.support.live import BETIMES, live_service, samples

MANUAL = (Path(__file__).parents[3] / "docs/api.md").read_text()
NPM_PACKAGES = ["openapi-fetch@0.17.0", "openapi-typescript@7.13.0", "typescript@5.9.3"]


def manual_example(language, url):
    return re.search(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1].replace("http://127.0.0.1:8000", url)


def operations(client):
    paths = client.get("/openapi.json").json()["paths"].values()
    return {operation["operationId"]: operation for methods in paths for operation in methods.values()}


class OneStreet(BaseHTTPRequestHandler):
    """Stands in for Overpass."""

    def do_GET(self):
        self._reply("\n\n\n\n2 slots available now.\n")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        ends = [{"type": "node", "id": i, "lon": 7.42 + i / 1000, "lat": 43.73} for i in (1, 2)]
        street = {"type": "way", "id": 1, "nodes": [1, 2], "tags": {"highway": "residential"}}
        self._reply(json.dumps({"elements": [*ends, street]}))

    def _reply(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), OneStreet) as maps:
        Thread(target=maps.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{maps.server_port}"
        environment = {"BETIMES_OVERPASS_URL": url, "BETIMES_NOMINATIM_URL": url, "no_proxy": "127.0.0.1"}
        with live_service(tmp_path_factory.mktemp("data"), "--demo", **environment) as (client, _):
            yield client
        maps.shutdown()


@pytest.fixture(scope="module")
def generated(service, tmp_path_factory):
    """The folder that holds the package `betimes_client`."""
    folder = tmp_path_factory.mktemp("client")
    command = ["openapi-python-client", "generate", "--url", f"{service.base_url}/openapi.json"]
    path = f"{BETIMES.parent}{os.pathsep}{os.environ['PATH']}"  # it formats its output with ruff
    subprocess.run([*command, "--fail-on-warning"], cwd=folder, env=os.environ | {"PATH": path}, check=True)
    return folder / "betimes-client"


class Caller:
    """Calls the generated function for an operation, by the operation's id."""

    def __init__(self, service):
        self.models, self._types = (
            import_module("betimes_client.models"),
            import_module("betimes_client.types"),
        )
        self._client = import_module("betimes_client").Client(
            str(service.base_url), raise_on_unexpected_status=True
        )
        self._operations = operations(service)

    def __call__(self, name, *path, **arguments):
        module = import_module(f"betimes_client.api.{self._operations[name]['tags'][0]}.{name}")
        return module.sync_detailed(*path, client=self._client, **arguments).parsed

    def with_example(self, name, *path):
        content = self._operations[name]["requestBody"]["content"]["application/json"]
        model = getattr(
            self.models, content["schema"].get("anyOf", [content["schema"]])[0]["$ref"].rpartition("/")[2]
        )
        return self(name, *path, body=model.from_dict(content["example"]))

    def file(self, text, name="table.csv"):
        return self._types.File(BytesIO(text.encode()), name)


def call_networks(call):
    created = call.with_example("create_network")
    assert call("get_network", created.id) == created == call("list_networks").networks[0]
    assert call("export_network", "harbour").edges[1].distribution.mean_s == 150
    upload = call.models.ImportForm(file=call.file(json.dumps(TOWN), "town.json"))
    assert call("import_network", body=upload).edge_count == 4
    box = call.models.DownloadRequest(bbox=[7.41, 43.72, 7.43, 43.74])
    assert call("download_network", body=box).edge_count == 2
    call("delete_network", created.id)
    assert call("get_network", created.id).code == "not_found"


def call_routes(call):
    assert call.with_example("find_route", "demo").certificate.status == "proven"
    lorry = call.models.RouteRequest(
        origin=call.models.Point(lon=-30, lat=39.987, heading=180),
        destination=call.models.Point.from_dict({"lon": -30, "lat": 40.013, "side": "kerb"}),
        vehicle=call.models.Vehicle.from_dict({"kind": "truck", "height_m": 3.8}),
        avoid=[call.models.RouteRequestAvoidItem.TOLL],
        steps=True,
    )
    assert call("find_route", "demo", body=lorry).routes[0].steps[0].instruction.startswith("Head south")
    assert call.with_example("evaluate_route", "demo").mean_s > 0
    assert len(call.with_example("find_departures", "demo").departures) == 3
    assert len(call.with_example("find_matrix", "demo").values_s) == 2
    call.with_example("find_reach", "demo")
    call.with_example("find_policy", "demo")


def call_page_and_osrm(call):
    assert call.with_example("find_advice", "demo").headline.startswith("Leave by")
    assert call("get_roads", "demo", tile="0/0/0").area
    assert len(call("get_road_week", "demo", lon=-30, lat=39.99).directions[0].mean_s) == 168
    assert call("find_places", "demo", text="west br").places[0].name == "West Bridge"
    stops = call.models.StopsForm(file=call.file(call("get_sample_table", "demo", "stops")))
    assert len(call("read_stop_table", "demo", body=stops).stops) == 6
    assert call("get_progress", "any").stage == "idle"
    assert call("osrm_route", "demo", "-30,39.99;-30,40.01", steps=True).routes[0].legs[0].steps
    assert len(call("osrm_trip", "demo", "-30,39.99;-30,40.01").trips[0].legs) == 2
    assert [at.waypoint_index for at in call.with_example("osrm_post_trip", "demo").waypoints] == [0, 2, 1]
    assert call("osrm_table", "demo", "-30,39.99;-30,40.01").durations[0][0] == 0
    assert len(call("osrm_nearest", "demo", "-30,39.99", number=2).waypoints) == 2
    assert call.with_example("osrm_post_route", "demo").routes[0].legs[0].steps[1].intersections[0].in_ >= 0
    assert len(call.with_example("osrm_post_table", "demo").distances) == 1
    assert len(call.with_example("osrm_post_nearest", "demo").waypoints) == 3


def call_jobs(call):
    job = call.with_example("create_job")
    wait_for(lambda: call("get_job", job.id).status == "succeeded")
    lines = [
        call.models.JobResult.from_dict(json.loads(line)) for line in call("get_job_results", job.id).payload
    ]
    assert [(line.id, line.result.objective) for line in lines] == [
        ("van-1", "quantile"),
        ("van-2", "quantile"),
    ]
    options = {"network": "town", "defaults": json.dumps({"depart_at": MORNING})}
    table = call.models.QueriesForm(file=call.file("origin,destination\na,c\n"), **options)
    assert call("import_job", body=table, idempotency_key="k").total == 1
    places = {end: call.file("id\na\nb\n") for end in ("origins", "destinations")}
    assert call("import_pairs_job", body=call.models.PairsForm(**places, **options)).total == 4
    assert call("get_job_failures", job.id).failures == []
    assert call("cancel_job", job.id).status == "succeeded"
    assert call("resume_job", job.id).status == "succeeded"
    call("delete_job", job.id)
    assert len(call("list_jobs").jobs) == 2


def call_fitting(call):
    rows = "".join(f"ac,2027-03-02T08:{minute:02},{200 + minute}\n" for minute in range(60))
    table = f"edge_id,time,travel_time_s\n{rows}"
    assert call("fit_network", "town", body=call.models.FitForm(file=[call.file(table)])).fit.matched == 60
    assert call("backtest_network", "town", body=call.models.BacktestForm(file=[call.file(table)])).scores
    form = call.models.ReliabilityForm(file=[call.file(table)], corridor=["ac"])
    assert call("report_reliability", "town", body=form).edges[0].lottr == 1.14


def call_traffic(call):
    assert call.with_example("add_readings", "demo").accepted == 2
    table = call.file("edge_id,time,speed_kph\nx20y8-x20y9,2026-03-03T07:58,6\n")
    assert call("import_readings", "demo", body=call.models.ReadingsForm(file=[table])).traffic_version == 2
    assert call("get_traffic", "demo").stored_readings == 3
    at = datetime.fromisoformat("2026-03-03T08:00")
    assert call("get_slow_roads", "demo", at=at).features[0].properties.factor > 1.2
    incident = call.with_example("put_incident", "demo", "works")
    assert incident.edges
    assert call("get_incident", "demo", "works") == incident == call("list_incidents", "demo").incidents[0]
    call("delete_incident", "demo", "works")
    assert call.with_example("refit_network", "demo").fit.matched == 3
    call("delete_readings", "demo")


def call_matching(call):
    assert call.with_example("osrm_post_match", "demo").matchings[0].duration == 300
    assert call("osrm_match", "demo", "-30,39.99;-30,40.01").tracepoints[1].waypoint_index == 1
    assert call.with_example("match_trace", "demo").trips[0].edges
    points = REQUEST_EXAMPLES["match_trace"]["points"]
    table = "lon,lat,time\n" + "".join("{lon},{lat},{time}\n".format(**point) for point in points)
    assert (
        call("match_upload", "demo", body=call.models.MatchForm(file=[call.file(table)])).report.matched == 2
    )


def call_models(call):
    weather = call.models.BayesianNetworkDefinition.from_dict(REQUEST_EXAMPLES["create_model"])
    created = call("create_model", body=weather)
    assert call("get_model", "weather") == created == call("list_models").models[0]
    assert call("export_model", "weather").to_dict() == REQUEST_EXAMPLES["create_model"]
    assert call.with_example("infer", "weather").posteriors["jam"]["slow"] == pytest.approx(0.6)
    assert call.with_example("settle_influence", "weather").sign == call("list_arcs", "weather").arcs[0].sign
    assert call.with_example("learn_model").name == "learned"
    structure = json.dumps(REQUEST_EXAMPLES["learn_model"]["model"])
    table = call.models.LearningForm(model=structure, file=call.file("rain,jam\nno,free\nyes,slow\n"))
    assert call("learn_model_from_file", body=table).name == "learned"
    call("import_model", body=call.models.ModelImportForm(file=call.file(json.dumps(SENSED), "sensed.json")))
    assert call.with_example("track_readings", "sensed").log_likelihood < 0
    call("delete_model", created.id)


@pytest.mark.slow
def test_the_python_client_calls_every_operation(service, generated, monkeypatch):
    monkeypatch.syspath_prepend(generated)
    call = Caller(service)
    assert call("check_health").status == "ok"
    assert "betimes_jobs" in call("get_metrics")
    for call_group in (call_networks, call_routes, call_page_and_osrm, call_jobs, call_fitting, call_models):
        call_group(call)
    call_matching(call)
    call_traffic(call)

    def has_succeeded(name):
        return any(
            samples(service, "betimes_request_seconds_count", operation=name, status=str(status))
            for status in (200, 201, 202, 204)
        )

    assert [name for name in operations(service) if not has_succeeded(name)] == []


@pytest.mark.slow
def test_the_python_example_runs(service, generated):
    command = [sys.executable, "-c", manual_example("python", str(service.base_url))]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(generated)}, text=True)
    assert re.fullmatch(r"Leave by 08:\d\d \(proven\)\n", printed)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_the_manual_s_typescript_example_compiles_and_runs(service, tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "example.ts").write_text(manual_example("ts", str(service.base_url)))
    run("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", *NPM_PACKAGES)
    run(*manual_example("sh", str(service.base_url)).splitlines()[1].split())
    run("npx", "tsc", "--strict", "--module", "nodenext", "--target", "es2022", "example.ts")
    assert run("node", "example.js").startswith("Leave by 2027-03-02T08:")


def test_every_json_body_has_an_example(client):
    bodies = {name: operation.get("requestBody", {}) for name, operation in operations(client).items()}
    assert {name for name, body in bodies.items() if "application/json" in body.get("content", {})} == set(
        REQUEST_EXAMPLES
    )


def test_the_manual_lists_every_status():
    assert [code for code, status in STATUSES.items() if f"| {status} | `{code}` |" not in MANUAL] == []
