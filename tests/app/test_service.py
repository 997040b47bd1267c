"""The service as a whole: its database and its process."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx2
import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.scratch import scratch_folder
from app.services.container import open_services
from app.settings import Settings
from app.storage.tables import metadata
from planner.errors import PlannerError
from tests.app.jobs.support import wait_for
from tests.support.builders import edge
from tests.support.live import is_gone, live_service, samples

_OPEN_SERVICES = "from app.services.container import *; open_services(Settings())"
TRIP = {"origin": "x20y8", "destination": "x20y24", "depart_at": "2027-03-02T08:00"}


def test_the_migrations_give_the_tables(settings):
    with open_services(settings) as services, services.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_later_release_is_refused(settings):
    with open_services(settings) as services, services.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PlannerError, match="later release"), open_services(settings):
        pass


def test_services_can_start_together_on_a_new_database(settings, tmp_path):
    command = [sys.executable, "-c", _OPEN_SERVICES]
    environment = os.environ | {
        "BETIMES_DATA_DIR": str(tmp_path),
        "BETIMES_DATABASE_URL": settings.database_url or "",
    }
    assert [process.wait() for process in [subprocess.Popen(command, env=environment) for _ in range(2)]] == [
        0,
        0,
    ]


@pytest.mark.slow
def test_networks_survive_a_kill(tmp_path):
    with live_service(tmp_path, "--demo") as (client, _):
        client.post("/v1/networks", json={"edges": [edge("ab", 5)]})
        before = client.get("/v1/networks").json(), client.post("/v1/networks/demo/route", json=TRIP).json()
    with live_service(tmp_path, "--demo") as (client, _):
        after = client.get("/v1/networks").json(), client.post("/v1/networks/demo/route", json=TRIP).json()
    assert after == before
    assert len(before[0]["networks"]) == 2
    assert "synthetic" in before[1]["notes"][0]


def test_a_damaged_database_is_named_and_left_as_it_is(tmp_path):
    (path := tmp_path / "betimes.sqlite").write_text(notes := "someone's notes\n" * 100)
    with pytest.raises(PlannerError, match=r"not a database.*BETIMES_DATA_DIR"):
        open_services(Settings(data_dir=tmp_path))
    assert path.read_text() == notes


def test_the_service_starts_without_the_libraries_for_frames_and_pictures():
    code = "import sys, app.cli, app.main; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"geopandas", "matplotlib", "pandas", "pyproj"} & set(imported)


@pytest.mark.slow
def test_several_processes_act_as_one_service_and_die_with_their_parent(tmp_path, database_url):
    def ask_afresh(_):
        """A new connection may go to either process."""
        return httpx2.post(
            f"{client.base_url}/v1/networks/demo/route", json=TRIP, trust_env=False, timeout=120
        ).json()

    def serving():
        commands = ((child, child.as_dict(["cmdline"])["cmdline"] or []) for child in parent.children())
        return [child for child, words in commands if "--multiprocessing-fork" in words]

    environment = {"BETIMES_DATABASE_URL": database_url, "TMPDIR": str(tmp_path)}
    with live_service(tmp_path / "data", "--demo", "--processes", "2", **environment) as (client, process):
        parent, usual = psutil.Process(process.pid), ask_afresh(0)["routes"][0]["edges"]
        closure = {
            "start": "2027-03-02T07:00",
            "end": "2027-03-02T20:00",
            "edges": usual[5:6],
            "closed": True,
        }
        client.put("/v1/networks/demo/incidents/works", json=closure).raise_for_status()
        replies = []
        for paused in serving():  # so that the other must answer
            paused.suspend()
            replies += map(ask_afresh, range(3))
            paused.resume()
        assert replies == 6 * replies[:1] and replies[0]["avoided_incidents"] == ["works"]
        assert samples(client, "betimes_request_seconds_count", operation="find_route") == 7

        (killed := serving()[0]).suspend()
        time.sleep(1)  # so that it dies with its parent's health check unanswered
        killed.kill()
        wait_for(lambda: not killed.is_running() and len(serving()) == 2)
        assert ask_afresh(0) == replies[0]
        children = parent.children()
    wait_for(lambda: all(map(is_gone, children)))


@pytest.mark.slow
def test_the_files_that_a_killed_service_leaves_are_deleted_by_the_next(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    serve = partial(live_service, tmp_path, TMPDIR=str(temporary))
    with serve():
        (abandoned,) = temporary.iterdir()
        (abandoned / "upload").write_text("pings")
    with serve() as (_, process):
        assert not abandoned.exists()
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert not list(temporary.iterdir())


def test_a_running_service_keeps_its_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with scratch_folder() as first:
        upload = Path(tempfile.mkdtemp())
        tempfile.tempdir = str(tmp_path)  # as another process has it
        with scratch_folder():
            assert list(first.iterdir()) == [upload]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("quota", "workers"), [("150000 100000", 2), ("10000 100000", 1), ("max 100000", 64)]
)
def test_a_container_s_quota_limits_the_workers(tmp_path, monkeypatch, quota, workers):
    (path := tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr("planner.cores._CPU_QUOTA", path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert Settings().workers == workers
