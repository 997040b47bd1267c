"""One version gives one answer, in every process and after whatever happens to them."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from io import BytesIO

import httpx2
import numpy as np
import pytest
from sqlalchemy import func, select, update

from app.services.traffic import follower
from app.storage.tables import checkpoints, job_traffic
from tests.app.jobs.support import results, submit, wait_for
from tests.app.traffic.support import (
    NOON,
    TOWN,
    TRIP,
    URL,
    as_csv,
    close,
    figures,
    readings,
    route,
    send,
    way,
)
from tests.support.live import live_service

DAY_S = 86_400
DIE_AT_A_WRITE = """
import os, signal, sys, sqlalchemy, app.cli

table = sys.argv.pop(1)

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_execute")
def die(connection, statement, *_):
    if str(getattr(statement, "table", None)) == table:
        os.kill(os.getpid(), signal.SIGKILL)

app.cli.cli()
"""


def batch(number):
    until = NOON - timedelta(seconds=600 - number)
    return readings(["ab", "bc", "dc"][number % 3], 70 + 7 * number % 50, 3, until)


def test_services_that_feed_together_agree_with_one_that_starts_later(town, another):
    other = another()

    def feed(number):
        writer, reader = (town, other) if number % 2 else (other, town)
        version = (send(writer, batch(number)) if number % 9 else close(writer, number, "ad"))[
            "traffic_version"
        ]
        assert route(reader)["traffic_version"] >= version

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, range(45)))
    assert figures(town)["traffic_version"] == 45
    assert figures(town) == figures(other) == figures(another())


def test_a_checkpoint_that_cannot_be_read_is_made_again(town, another):
    for number in range(25):
        send(town, batch(number))
    town.app_state["services"].networks.follower("town").finish_saving()
    np.savez(other_release := BytesIO(), header=np.frombuffer(b'{"format_version": 0}', np.uint8))
    with town.app_state["services"].database.writing() as connection:
        assert connection.execute(update(checkpoints).values(data=other_release.getvalue())).rowcount == 1
    assert figures(another()) == figures(town)


def test_services_agree_on_a_new_network_whose_history_is_too_long_to_replay(town, another, monkeypatch):
    other = another()
    for number in range(12):
        send(town, batch(number))
    monkeypatch.setattr(follower, "_EXACT_PIECES", 3)
    monkeypatch.setattr(follower, "_REPLAYED_READINGS", 20)
    town.post("/v1/networks", json=TOWN)
    assert figures(town)["mean_s"] > 130
    send(town, batch(12))
    assert figures(other) == figures(town)


def test_retention_goes_by_receipt_and_keeps_what_was_learned(town, another):
    traffic = town.app_state["services"].traffic
    send(town, readings())
    close(town, "works", "ad")
    learned = figures(town)
    traffic.expire(time.time() + 29 * DAY_S)
    status = town.get(f"{URL}/traffic").json()
    assert (status["stored_readings"], status["incidents"]) == (10, 1)
    traffic.expire(time.time() + 31 * DAY_S)
    status = town.get(f"{URL}/traffic").json()
    assert (status["stored_readings"], status["incidents"]) == (0, 0)
    assert figures(another()) == figures(town) == learned | {"traffic_version": 3}
    assert way(town) == "adc"


def test_a_job_keeps_its_version_through_changes_and_a_restart(another):
    idle = another(jobs_at_once=0)
    idle.post("/v1/networks", json=TOWN)
    send(idle, readings())
    expected, job = route(idle), submit(idle, [TRIP, TRIP | {"live": False}])
    idle.delete(f"{URL}/readings")
    close(idle, "works", "ad")
    live, weekly = (row["result"] for row in results(another(), job))
    assert (job["traffic_version"], live, weekly["routes"][0]["nodes"]) == (1, expected, ["a", "b", "c"])
    with idle.app_state["services"].database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(job_traffic)) == 0


@pytest.mark.slow
def test_what_was_acknowledged_survives_a_kill_in_mid_feed(tmp_path, database_url, town):
    """The service of `town` stays up, and follows the same database."""
    sent, store = [], {"BETIMES_DATABASE_URL": database_url}

    def feed(client):
        with suppress(httpx2.TransportError):
            for number in range(len(sent), 590):
                send(client, batch(number))
                sent.append(number)

    for least in (12, 50):
        with ThreadPoolExecutor(1) as pool, live_service(tmp_path / "data", **store) as (client, process):
            assert figures(client) == figures(town)
            close(client, least, "ad")
            feeding = pool.submit(feed, client)
            wait_for(lambda least=least: len(sent) >= least)
            process.kill()
            feeding.result()
    with live_service(tmp_path / "data", **store) as (client, _):
        status = client.get(f"{URL}/traffic").json()
        assert status["stored_readings"] in (3 * len(sent), 3 * len(sent) + 3)  # one may have lost its reply
        assert status["incidents"] == 2
        assert figures(client) == figures(town)
        assert figures(client)["mean_s"] > 130


def test_jobs_of_one_version_share_its_traffic_until_the_last_is_done_with_it(another):
    def kept():
        with idle.app_state["services"].database.reading() as connection:
            return connection.scalars(select(job_traffic.c.version).order_by("version")).all()

    idle = another(jobs_at_once=0)
    idle.post("/v1/networks", json=TOWN)
    send(idle, readings())
    expected, (run, deleted, cancelled) = route(idle), (submit(idle, [TRIP]) for _ in range(3))
    idle.delete(f"{URL}/readings")
    later = submit(idle, [TRIP])
    assert kept() == [1, 2]
    idle.post(f"/v1/jobs/{cancelled['id']}/cancel").raise_for_status()
    for job in (deleted, later):
        idle.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    busy = another()
    assert results(busy, run)[0]["result"] == expected
    busy.delete(f"/v1/jobs/{run['id']}").raise_for_status()
    assert kept() == [1]
    busy.post(f"/v1/jobs/{cancelled['id']}/resume").raise_for_status()
    assert results(busy, cancelled)[0]["result"] == expected
    assert kept() == []


def test_a_service_that_was_behind_has_each_incident_as_it_now_is(town, another):
    other = another()
    for name, edge in (("kept", "ad"), ("moved", "ab"), ("lifted", "bc")):
        close(town, name, edge)
    assert other.get(f"{URL}/incidents/moved").json()["edges"] == ["ab"]
    send(town, readings())
    close(town, "moved", "dc")
    town.delete(f"{URL}/incidents/lifted").raise_for_status()
    for service in (town, other, another()):
        listed = service.get(f"{URL}/incidents").json()["incidents"]
        assert {incident["id"]: incident["edges"] for incident in listed} == {"kept": ["ad"], "moved": ["dc"]}
        assert way(service) == "abc"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "command"),
    [
        ("feed_pieces", "readings town later.csv"),
        ("feed_pieces", "readings town --clear"),
        ("incidents", "incidents set town works --edge dc --closed --end 23:59:59"),
        ("incidents", "incidents delete town works"),
        ("network_pieces", "refit town"),
        ("job_blocks", "batch town trips.csv"),
    ],
)
def test_a_kill_part_way_through_a_change_leaves_all_as_it_was(
    town, another, settings, tmp_path, table, command
):
    def everything(client):
        listed = (client.get(path).json() for path in ("/v1/networks", "/v1/jobs", f"{URL}/incidents"))
        return *listed, client.get(f"{URL}/traffic").json()["stored_readings"], figures(client)

    send(town, readings(count=100))
    close(town, "works", "ad")
    before = everything(town)
    (tmp_path / "later.csv").write_text(as_csv(readings("ab")))
    (tmp_path / "trips.csv").write_text("from,to\na,c\n")
    store = {"BETIMES_DATA_DIR": str(settings.data_dir), "BETIMES_DATABASE_URL": settings.database_url or ""}
    words = [sys.executable, "-c", DIE_AT_A_WRITE, table, *command.split()]
    assert subprocess.run(words, env=os.environ | store, cwd=tmp_path).returncode == -signal.SIGKILL
    assert everything(town) == everything(another()) == before
    assert send(town, readings("ab"))["traffic_version"] == 3
