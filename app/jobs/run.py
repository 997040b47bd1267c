"""Take one job to its end. After any upset it begins again from the rows that the database lacks."""

import logging
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from threading import Event

from sqlalchemy import RowMapping

from app.errors import OUTAGES, NotFoundError
from app.jobs.chunks import CHUNK_LIMIT_S, Answers, JobContext, Row, answer_chunk, failure, with_evidence
from app.jobs.workers import ExecutorFactory, JobFiles, UnreachableError, Workers
from app.metrics import JOB_ROWS
from app.services.container import Services
from app.services.jobs.model_versions import FIELD, may_name_a_model
from app.storage.jobs import Answer, JobStore

_FIRST_CHUNK_ROWS, _MAX_CHUNK_ROWS = 8, 2000
_CHUNKS_PER_WORKER = 2  # one to work on and one waiting
_CRASHES_PER_ROW = 2
_FAULTS_PER_JOB = 3
_TICK_S, _RETRY_S = 0.25, 1.0
_log = logging.getLogger(__name__)


class _CrashError(Exception):
    """A worker died, and one of these rows may be the cause."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows


class JobRun:
    def __init__(self, services: Services, executor_factory: ExecutorFactory, job: RowMapping) -> None:
        self.stopping = Event()
        self._services, self._executor_factory, self._job = services, executor_factory, job
        self._store, self._lease = JobStore(services.database), (job["id"], job["owner"])
        submitted_at = datetime.fromtimestamp(job["created_at"], UTC)
        self._context = JobContext(job["id"], job["defaults"], submitted_at, job["figures_only"])
        self._suspects: dict[int, Row] = {}
        self._crashes: Counter[int] = Counter()
        self._faults = 0

    def run(self) -> None:
        """Return when the job has ended, is no longer this owner's, or `stopping` is set."""
        while not self.stopping.is_set():
            try:
                self._attempt()
            except OUTAGES:
                self.stopping.wait(_RETRY_S)

    def _attempt(self) -> None:
        try:
            self._work()
        except _CrashError as crash:
            _log.warning("a worker of %s died; its rows will be tried one by one", self._job["id"])
            self._suspects |= {row.position: row for row in crash.rows}
        except OUTAGES as error:
            self._pause(str(error))
        except UnreachableError as error:
            _log.warning("%s cannot reach its workers: %r", self._job["id"], error.__cause__)
            self._pause("waiting for the workers, which cannot be reached")
        except Exception:
            _log.exception("%s met a fault", self._job["id"])
            self._faults += 1
            if self._faults >= _FAULTS_PER_JOB:
                self._store.fail(*self._lease, "the workers could not run this job; the log has the cause")
                self.stopping.set()
            self.stopping.wait(_RETRY_S)

    def _pause(self, reason: str) -> None:
        self._store.explain(*self._lease, reason)
        self.stopping.wait(_RETRY_S)

    def _work(self) -> None:
        # The network can be gone only if the job has been cancelled.
        with suppress(NotFoundError):
            file = self._services.networks.file(self._job["network_id"])
            files = JobFiles(file, self._store.traffic(self._job), self._job["network_id"])
            with self._executor_factory(self._job["id"], files) as workers:
                if self._suspects:
                    self._try_suspects(workers)
                self._answer(workers, self._unanswered())
                self._store.succeed(*self._lease)
        self.stopping.set()

    def _unanswered(self) -> Iterator[Row]:
        all_have_evidence = FIELD in self._context.defaults
        for position, query in self._store.unanswered(self._job["id"], self._job["total"]):
            row = Row(position, query)
            yield self._resolved(row) if all_have_evidence or may_name_a_model(query) else row

    def _resolved(self, row: Row) -> Row:
        router = self._services.networks.follower(self._job["network_id"]).weekly
        return with_evidence(self._services.models, router, self._context, row)

    def _try_suspects(self, workers: Workers) -> None:
        """Run them alone, to learn which is to blame."""
        probe = workers.executor.submit(answer_chunk, self._context, [])
        while not wait([probe], _TICK_S).done:
            if self.stopping.is_set():
                return
        probe.result()  # workers that die with no row at all are the job's fault, not a row's
        for position in sorted(self._suspects):
            row = self._suspects.pop(position)
            try:
                self._answer(workers, iter([row]))
            except _CrashError:
                self._crashes[position] += 1
                if self._crashes[position] < _CRASHES_PER_ROW:
                    raise
                detail = "this row crashed its worker each time; it may need more memory than there is"
                self._record([failure(row, "worker_crashed", detail)])
                raise _CrashError([]) from None

    def _answer(self, workers: Workers, rows: Iterator[Row]) -> None:
        """Keep the workers busy, holding only a few chunks for each."""
        running: dict[Future[Answers], list[Row]] = {}
        returned: deque[Row] = deque()
        size = _FIRST_CHUNK_ROWS
        try:
            while not self.stopping.is_set():
                if not (count := workers.headcount()):
                    self._pause("waiting for a worker to join the cluster")
                    continue
                while len(running) < _CHUNKS_PER_WORKER * count:
                    chunk = [returned.popleft() for _ in range(min(size, len(returned)))]
                    if not (chunk := chunk or list(islice(rows, size))):
                        break
                    running[workers.executor.submit(answer_chunk, self._context, chunk)] = chunk
                if not running:
                    return
                answers: list[Answer] = []
                for future in wait(running, _TICK_S, FIRST_COMPLETED).done:
                    answered, elapsed_s = future.result()
                    answers += answered
                    returned += running.pop(future)[len(answered) :]
                    size = _chunk_rows(len(answered), elapsed_s)
                self._record(answers)
        except workers.crash:
            lost = (future for future in running if future.done() and future.exception())
            raise _CrashError([row for future in lost for row in running[future]]) from None

    def _record(self, answers: list[Answer]) -> None:
        if not answers:
            return
        if not self._store.record(*self._lease, answers):
            self.stopping.set()
            return
        self._faults = 0
        failed = sum(answer.is_failure for answer in answers)
        JOB_ROWS.labels("failed").inc(failed)
        JOB_ROWS.labels("answered").inc(len(answers) - failed)


def _chunk_rows(answered: int, elapsed_s: float) -> int:
    """As many as take half of a chunk's time limit, at the pace just seen."""
    return max(1, min(_MAX_CHUNK_ROWS, int(answered * CHUNK_LIMIT_S / 2 / max(elapsed_s, 1e-6))))
