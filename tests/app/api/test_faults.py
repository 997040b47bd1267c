"""Overload, clients that leave and a full disk, and what the log and the metrics tell."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

import httpx2
import psutil
import pytest
import uvicorn
from fastapi.testclient import TestClient
from sqlalchemy import select

from app.main import create_app
from app.services.container import open_services
from app.services.networks import NetworkService
from app.storage.tables import network_pieces
from planner import Router
from planner.cancel import start_timer
from tests.app.api.test_models import SENSED
from tests.app.jobs.support import TOWN, TRIP, assert_problem, results, submit, wait_for
from tests.support.builders import chain
from tests.support.live import live_service, samples

ROUTE = "/v1/networks/town/route"
IMPORT_AND_DIE = """
import os, signal, sqlalchemy, app.cli, app.storage.networks

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_execute")
def die_at_the_third_piece(connection, statement, many, parameters, *_):
    if parameters.get("position") == 2:
        os.kill(os.getpid(), signal.SIGKILL)

app.storage.networks._PIECE_BYTES = 1000
app.cli.cli()
"""


@contextmanager
def held_up(monkeypatch, owner, method, send, *arguments, **named):
    """Send a request whose call of a method waits until the block ends. Yields its future reply."""
    has_begun, may_end, original = Event(), Event(), getattr(owner, method)

    def wait_the_first_time(*given):
        if not has_begun.is_set():
            has_begun.set()
            assert may_end.wait(60)
        return original(*given)

    monkeypatch.setattr(owner, method, wait_the_first_time)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(send, *arguments, **named)
        assert has_begun.wait(60)
        try:
            yield reply
        finally:
            may_end.set()


def test_a_search_under_way_blocks_no_other_request(client, monkeypatch):
    client.post("/v1/networks", json=TOWN)
    with held_up(monkeypatch, Router, "route", client.post, ROUTE, json=TRIP) as slow:
        assert client.get("/healthz").is_success and client.post(ROUTE, json=TRIP).is_success
        assert not slow.done()
    assert slow.result().is_success


@pytest.mark.parametrize("limits", [{"search_threads": 1, "search_wait_s": 0.05}, {"max_requests": 1}])
def test_overload_is_refused_and_then_passes(settings, monkeypatch, limits):
    with TestClient(create_app(settings.model_copy(update=limits)), base_url="http://127.0.0.1") as client:
        client.post("/v1/networks", json=TOWN)
        with held_up(monkeypatch, Router, "route", client.post, ROUTE, json=TRIP) as slow:
            refused, health = client.post(ROUTE, json=TRIP), client.get("/healthz")
        assert_problem(refused, 503, "overloaded")
        assert int(refused.headers["retry-after"]) > 0
        assert health.is_success and slow.result().is_success and client.post(ROUTE, json=TRIP).is_success


@contextmanager
def served_in_thread(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            wait_for(lambda: server.started)
            with httpx2.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def ask_and_hang_up(client, path, query):
    body = json.dumps(query)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
        caller.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_for(lambda: samples(client, "betimes_searches") == 1)
    wait_for(lambda: samples(client, "betimes_searches") == 0, limit_s=30)


def test_a_client_that_hangs_up_frees_its_search(settings, monkeypatch):
    route = Router.route

    def until_out_of_time(router, query):
        timer = start_timer(600)
        wait_for(lambda: timer[0] < 0)
        return route(router, query)

    with served_in_thread(create_app(settings)) as client:
        client.post("/v1/networks", json=TOWN)
        monkeypatch.setattr(Router, "route", until_out_of_time)
        ask_and_hang_up(client, ROUTE, TRIP)


def test_a_client_that_hangs_up_stops_its_inference_and_nothing_is_stored(settings):
    readings = [{"loop": "fast"}, {"loop": "slow"}] * 5000
    endless = {"max_iterations": 10_000, "tolerance": 0, "time_limit_s": 600}
    with served_in_thread(create_app(settings)) as client:
        ask_and_hang_up(client, "/v1/models/learn", {"model": SENSED, "sequences": [readings]} | endless)
        assert client.get("/v1/models").json() == {"models": []}


def test_a_search_finishes_on_a_network_that_is_deleted_under_it(client, monkeypatch):
    client.post("/v1/networks", json=TOWN)
    undisturbed = client.post(ROUTE, json=TRIP).json()
    with held_up(monkeypatch, Router, "route", client.post, ROUTE, json=TRIP) as slow:
        assert client.delete("/v1/networks/town").status_code == 204
        assert_problem(client.post(ROUTE, json=TRIP), 404, "not_found", "town")
    assert slow.result().json() == undisturbed


def test_large_uploads_take_turns_and_hold_up_nothing_else(settings, monkeypatch):
    large = json.dumps(TOWN) + " " * 300_000
    app = create_app(settings.model_copy(update={"uploads_at_once": 1, "upload_wait_s": 0.05}))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        send = partial(client.post, "/v1/networks/import", files={"file": ("town.json", large)})
        with held_up(monkeypatch, NetworkService, "import_file", send) as slow:
            assert_problem(client.post("/v1/networks", content=large), 503, "overloaded", "uploads")
            assert_problem(client.post("/v1/networks", content=iter([b"{}"])), 503, "overloaded", "uploads")
            assert client.post("/v1/networks", json=TOWN).is_success
        assert slow.result().is_success and send().is_success


def test_a_kill_part_way_through_storing_an_import_leaves_no_trace(client, settings, tmp_path):
    stored = client.post("/v1/networks", json=TOWN).json()
    (path := tmp_path / "town.json").write_text(json.dumps(TOWN))
    environment = {
        "BETIMES_DATA_DIR": str(settings.data_dir),
        "BETIMES_DATABASE_URL": settings.database_url or "",
    }
    killed = subprocess.run(
        [sys.executable, "-c", IMPORT_AND_DIE, "import", path], env=os.environ | environment
    )
    assert killed.returncode == -signal.SIGKILL
    assert client.get("/v1/networks").json() == {"networks": [stored]}
    with open_services(settings) as services, services.database.reading() as connection:
        assert set(connection.scalars(select(network_pieces.c.network_id))) == {stored["id"]}
        assert services.networks.router("town").route(TRIP).routes
    assert client.post("/v1/networks", json=TOWN).status_code == 201


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on another process's files")
def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    large = {"name": "large", "edges": chain(10_000, length_m=100, speed_kph=50)}
    with live_service(tmp_path, log=subprocess.DEVNULL) as (client, process):
        stored = client.post("/v1/networks", json=TOWN).json()
        service = psutil.Process(process.pid)
        usual = service.rlimit(psutil.RLIMIT_FSIZE)
        service.rlimit(psutil.RLIMIT_FSIZE, (500_000, usual[1]))
        assert_problem(client.post("/v1/networks", json=large), 507, "storage_full", "disk")
        for size in (700_000, 3_000_000):  # the smaller is held in memory until it is saved
            upload = client.post("/v1/networks/import", files={"file": ("a.json", b" " * size)})
            assert_problem(upload, 507, "storage_full", "disk")
        assert client.get("/v1/networks").json() == {"networks": [stored]}

        job = submit(client, [TRIP] * 1500)
        wait_for(lambda: samples(client, "betimes_database_faults_total") > 1)
        assert client.post(ROUTE, json=TRIP).is_success
        service.rlimit(psutil.RLIMIT_FSIZE, usual)
        assert [row["id"] for row in results(client, job)] == [str(i + 1) for i in range(1500)]
        assert client.post("/v1/networks", json=large).status_code == 201


def test_a_fault_gives_a_problem_that_names_the_request(client, monkeypatch, caplog):
    client.post("/v1/networks", json=TOWN)
    monkeypatch.setattr(Router, "route", lambda *_: 1 / 0)
    reply = client.post(ROUTE, json=TRIP)
    assert_problem(reply, 500, "internal_error", reply.headers["x-request-id"])
    assert "ZeroDivisionError" in caplog.text


def test_the_log_and_the_metrics_tell_of_each_request(tmp_path):
    with (tmp_path / "log").open("w+") as log:
        with live_service(tmp_path, log=log, BETIMES_API_KEY="sesame") as (client, process):
            client.headers["Authorization"] = "Bearer sesame"
            client.post("/v1/networks", json=TOWN)
            assert (
                client.post(ROUTE, json=TRIP, headers={"X-Request-ID": "r-7"}).headers["x-request-id"]
                == "r-7"
            )
            assert samples(client, "betimes_request_seconds_count", operation="find_route", status="200") == 1
            process.terminate()
            process.wait(60)
        log.seek(0)
        text = log.read()
    (entry,) = (entry for entry in map(json.loads, text.splitlines()) if entry.get("request_id") == "r-7")
    assert (entry["message"], entry["operation"]) == (f"POST '{ROUTE}' 200", "find_route")
    assert "sesame" not in text
    assert "shutdown complete" in text
