"""Whatever dies in mid-job, the results are those of an undisturbed run."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import psutil
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from app.jobs.runner import run_job
from app.main import create_app
from app.schemas.jobs import JobOptions
from app.services.container import open_services
from app.services.jobs.inputs import Batch
from app.settings import Settings
from app.storage.jobs import Answer, JobStore
from app.storage.tables import jobs
from planner import Router
from planner.demo import demo_city
from tests.app.jobs import crashing
from tests.app.jobs.support import (
    MORNING,
    TOWN,
    TRIP,
    assert_problem,
    finished,
    lines,
    results,
    state,
    submit,
    wait_for,
)
from tests.support.cluster import Cluster
from tests.support.live import is_gone, live_service, samples
from tests.support.postgres import IS_INSTALLED, running_postgres

WORK_S = 6


def serving_demo(settings):
    (services := open_services(settings)).networks.ensure_demo()
    return TestClient(create_app(services), base_url="http://127.0.0.1")


@pytest.fixture(scope="module")
def queries():
    """Enough to be caught in mid-job, however fast the machine."""
    router, rng = Router(demo_city()), random.Random(1)
    trips = [
        {end: rng.choice(router.network.nodes.ids) for end in ("origin", "destination")}
        | {"depart_at": MORNING, "confidence": 0.9, "time_limit_s": 600}
        for _ in range(50)
    ]
    router.route(trips[0])
    start = time.thread_time()
    for trip in trips:
        router.route(trip)
    return [*trips, TRIP | {"origin": "nowhere"}] * ceil(WORK_S / (time.thread_time() - start))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, queries):
    with serving_demo(Settings(data_dir=tmp_path_factory.mktemp("undisturbed"), workers=2)) as client:
        rows = results(client, submit(client, queries, "demo"))
    assert sum("result" in row for row in rows) > 0.9 * len(queries)
    return rows


@pytest.fixture
def serve(tmp_path, database_url):
    return partial(live_service, tmp_path, "--demo", BETIMES_DATABASE_URL=database_url, BETIMES_WORKERS="2")


def advance(client, job):
    """Wait until more rows are done, and check that others are still to come."""
    before = state(client, job)["done"]
    wait_for(lambda: state(client, job)["done"] > before)
    assert state(client, job)["status"] == "running"


@pytest.mark.slow
def test_a_killed_service_leaves_no_worker_and_resumes(serve, queries, undisturbed):
    with serve() as (client, process):
        job = submit(client, queries, "demo")
        advance(client, job)
        early, workers = lines(client, job), psutil.Process(process.pid).children(recursive=True)
    assert 0 < len(early) < len(queries)
    assert workers
    wait_for(lambda: all(map(is_gone, workers)))
    with serve() as (client, _):
        assert results(client, job) == undisturbed
        assert (state(client, job)["done"], state(client, job)["failed"]) == (
            len(queries),
            sum("error" in row for row in undisturbed),
        )


@pytest.mark.slow
def test_a_service_that_shuts_down_hands_its_job_to_another(serve, queries, undisturbed):
    def rows_stored(client):
        return samples(client, "betimes_job_rows_total")

    with serve() as first, serve() as second:
        job = submit(first[0], queries, "demo")
        advance(first[0], job)
        (_, owner), (other, _) = sorted((first, second), key=lambda pair: -rows_stored(pair[0]))
        assert rows_stored(other) == 0
        owner.terminate()
        owner.wait(60)
        assert results(other, job) == undisturbed
        assert 0 < rows_stored(other) < len(queries)


@pytest.mark.slow
def test_a_job_outlives_a_dask_worker_and_the_scheduler(serve, tmp_path, queries, undisturbed):
    with Cluster(tmp_path) as cluster, serve(BETIMES_SCHEDULER=cluster.address) as (client, _):
        job = submit(client, queries, "demo")
        assert "cannot be reached" in wait_for(lambda: state(client, job)["detail"])
        scheduler, worker = cluster.start_scheduler(), cluster.start_worker()
        advance(client, job)
        worker.kill()
        wait_for(lambda: "worker to join" in (state(client, job)["detail"] or ""))
        worker = cluster.start_worker()
        advance(client, job)
        for process in (scheduler, worker):
            process.kill()
            process.wait()
        cluster.start_scheduler()
        cluster.start_worker()
        cluster.start_worker()
        assert results(client, job) == undisturbed


@pytest.mark.slow
def test_cancelling_keeps_the_finished_rows_and_ends_the_workers(settings, queries, undisturbed):
    with serving_demo(settings) as client:
        job = submit(client, queries, "demo")
        advance(client, job)
        workers = [worker for child in psutil.Process().children() for worker in child.children()]
        cancelled = client.post(f"/v1/jobs/{job['id']}/cancel").json()
        assert workers
        wait_for(lambda: all(map(is_gone, workers)))
        assert (state(client, job), cancelled["status"]) == (cancelled, "cancelled")
        rows = lines(client, job)
        assert client.post(f"/v1/jobs/{job['id']}/resume").json()["finished_at"] is None
        assert results(client, job) == undisturbed
    assert 0 < len(rows) == cancelled["done"] < len(queries)
    assert rows == [undisturbed[int(row["id"]) - 1] for row in rows]


def test_a_row_that_crashes_its_worker_fails_alone(town, monkeypatch):
    monkeypatch.setattr("app.jobs.run.answer_chunk", crashing.die_on_poison)
    ids = ["poison" if i in (11, 12) else str(i) for i in range(60)]
    rows = results(town, submit(town, [{"id": name} for name in ids], defaults=TRIP))
    assert [(row["id"], row.get("error", {}).get("code")) for row in rows] == [
        (name, "worker_crashed" if name == "poison" else None) for name in ids
    ]


@pytest.mark.slow
def test_a_row_that_crashes_a_dask_worker_fails_alone(settings, tmp_path, monkeypatch):
    monkeypatch.setattr("app.jobs.run.answer_chunk", crashing.die_on_poison)
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # only to be quick
    with Cluster(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.start_worker(restarts=True)
        app = create_app(settings.model_copy(update={"scheduler": cluster.address}))
        with TestClient(app, base_url="http://127.0.0.1") as client:
            client.post("/v1/networks", json=TOWN)
            rows = results(client, submit(client, [{}, {"id": "poison"}, {}], defaults=TRIP))
    assert [row.get("error", {}).get("code") for row in rows] == [None, "worker_crashed", None]


def test_workers_that_always_die_fail_the_job_and_blame_no_row(town, monkeypatch):
    monkeypatch.setattr("app.jobs.run.answer_chunk", crashing.die_always)
    monkeypatch.setattr("app.jobs.run._RETRY_S", 0)
    job = finished(town, submit(town, [TRIP] * 50))
    assert (job["status"], job["done"], "could not run" in job["detail"]) == ("failed", 0, True)


def test_one_claimant_wins_and_one_whose_lease_has_passed_can_store_nothing(idle, settings):
    with open_services(settings) as services, ThreadPoolExecutor(8) as pool:
        job = services.jobs.submit(JobOptions(network="town"), Batch(iter([json.dumps(TRIP).encode()])))
        store = JobStore(services.database)
        (claimed,) = filter(None, pool.map(lambda owner: store.claim(owner, []), "abcdefgh"))
        with services.database.writing() as connection:
            connection.execute(update(jobs).values(lease_ends_at=0))
        assert store.claim("heir", [])
        assert not store.renew(job.id, claimed["owner"])
        assert not store.record(job.id, claimed["owner"], [Answer(0, False, b"stale")])
        store.release(job.id, "heir")
        assert list(run_job(services, job.id))[-1].done == 1
    assert "result" in lines(idle, {"id": job.id})[0]


@pytest.mark.slow
@pytest.mark.skipif(not IS_INSTALLED, reason="PostgreSQL is not installed")
def test_a_job_outlives_a_crash_of_the_database(serve, queries, undisturbed):
    with running_postgres() as database, serve(BETIMES_DATABASE_URL=database.url()) as (client, _):
        job = submit(client, queries, "demo")
        advance(client, job)
        database.crash()
        refused = client.get(f"/v1/jobs/{job['id']}")
        assert_problem(refused, 503, "database_unavailable")
        assert "retry-after" in refused.headers
        assert client.get("/healthz").is_success
        wait_for(lambda: samples(client, "betimes_database_faults_total") > 5)
        database.start()
        assert results(client, job) == undisturbed
