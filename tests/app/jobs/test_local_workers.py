import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.jobs.local import local_workers
from tests.app.jobs import crashing


def test_workers_can_be_dismissed_while_they_send_results():
    def dismiss_early():
        with local_workers(2, "job", b"") as workers:
            sending = [workers.executor.submit(bytes, 20_000_000) for _ in range(8)]
            return len(sending[0].result())

    with ThreadPoolExecutor(1) as watched:
        assert [watched.submit(dismiss_early).result(120) for _ in range(4)] == [20_000_000] * 4


def test_a_worker_that_dies_part_way_through_a_result_is_noticed():
    with local_workers(1, "job", b"") as workers, pytest.raises(workers.crash):
        workers.executor.submit(crashing.die_while_sending).result(120)


def test_starting_workers_changes_nothing_for_a_caller_s_own_programs(monkeypatch):
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)
    with local_workers(1, "job", b"") as workers:
        assert workers.executor.submit(os.getpid).result() != os.getpid()
    assert not os.environ.get("PYTHONSAFEPATH")
