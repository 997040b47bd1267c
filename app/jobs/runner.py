"""Claim jobs from the database, keep their leases, and give each a thread."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from threading import Event, Thread
from typing import Self

from app.errors import OUTAGES
from app.jobs.local import local_workers
from app.jobs.run import JobRun
from app.jobs.workers import ExecutorFactory
from app.schemas.jobs import Job
from app.services.container import Services
from app.settings import Settings
from app.storage.jobs import JobStore

_ROUND_S = 1.0
_LEAVING_S = 3.0
_PROGRESS_S = 0.1
_log = logging.getLogger(__name__)


class JobRunner:
    """Runs stored jobs, or just the job `only`, for as long as its `with` block lasts."""

    def __init__(self, services: Services, only: str | None = None) -> None:
        self._services, self._only = services, only
        self._store = JobStore(services.database)
        self._executor_factory = _choose_executor_factory(services.settings)
        self._places = 1 if only else services.settings.jobs_at_once
        self._owner = secrets.token_hex(8)
        self._runs: dict[str, JobRun] = {}
        self._threads: list[Thread] = []
        self._closing = Event()
        self._supervisor = Thread(target=self._supervise, name="job-runner", daemon=True)

    def __enter__(self) -> Self:
        self._supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Hand unfinished jobs back, so that the next runner need not wait for their leases to end."""
        self._closing.set()
        self._services.jobs.changed.set()
        self._supervisor.join()
        unfinished = self._runs.copy()
        for run in unfinished.values():
            run.stopping.set()
        for thread in self._threads:
            thread.join(_LEAVING_S)  # a scheduler that hangs must not hold up the shutdown
        with suppress(*OUTAGES):
            for job_id in unfinished:
                self._store.release(job_id, self._owner)

    def _supervise(self) -> None:
        changed = self._services.jobs.changed
        while not self._closing.is_set():
            try:
                self._renew_and_claim()
            except OUTAGES:
                pass  # the database has logged it
            except Exception:
                _log.exception("the job runner met a fault")
            changed.wait(_ROUND_S)
            changed.clear()

    def _renew_and_claim(self) -> None:
        for job_id, run in self._runs.copy().items():
            if not self._store.renew(job_id, self._owner):
                run.stopping.set()
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        while len(self._runs) < self._places and (
            job := self._store.claim(self._owner, list(self._runs), self._only)
        ):
            self._runs[job["id"]] = JobRun(self._services, self._executor_factory, job)
            self._threads.append(Thread(target=self._run, args=[job["id"]], name=job["id"], daemon=True))
            self._threads[-1].start()

    def _run(self, job_id: str) -> None:
        _log.info("running %s", job_id)
        try:
            self._runs[job_id].run()
        finally:
            _log.info("left %s", job_id)
            del self._runs[job_id]
            self._services.jobs.changed.set()


def run_job(services: Services, job_id: str) -> Iterator[Job]:
    """Run one job with no server, yielding its progress until it has finished."""
    with JobRunner(services, only=job_id):
        while not (job := services.jobs.get(job_id)).is_finished:
            yield job
            time.sleep(_PROGRESS_S)
    yield job


def _choose_executor_factory(settings: Settings) -> ExecutorFactory:
    if not settings.scheduler:
        return partial(local_workers, settings.workers)
    from app.jobs.cluster import cluster_workers  # slow to import, and optional

    return partial(cluster_workers, settings.scheduler)
