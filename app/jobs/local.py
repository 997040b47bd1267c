"""Workers on this machine. They are processes, since part of every route is Python."""

import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.context import BaseContext
from threading import Thread

from app.jobs.chunks import receive_network
from app.jobs.workers import Workers

_UNNOTICED_DEATH_S = 3.0
_NICENESS = 5  # single queries come first


@contextmanager
def local_workers(count: int, job_id: str, network_id: str, file: bytes) -> Iterator[Workers]:
    """Each job has its own, so that a crash or a cancellation touches no other job."""
    lifeline, held_end = multiprocessing.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, _context(), _start_worker, (lifeline, job_id, network_id, file))
    # A worker that dies part way through a result leaves the pool waiting for the rest. Only closing
    # this process's own end of that pipe releases it, and the pool has no public way to do so.
    results_end = executor._result_queue._writer  # type: ignore[attr-defined]
    processes, whole_at = executor._processes, time.monotonic()

    def headcount() -> int:
        nonlocal whole_at
        if not wait([process.sentinel for process in list(processes.values())], 0):
            whole_at = time.monotonic()
        elif time.monotonic() - whole_at > _UNNOTICED_DEATH_S:
            raise BrokenProcessPool("a worker died while it sent a result")
        return count

    with lifeline, executor, results_end, held_end:
        yield Workers(executor, headcount, BrokenProcessPool)


def _context() -> BaseContext:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    # Or the fork server would take a folder named `app` in the working directory for this package.
    os.environ["PYTHONSAFEPATH"] = "1"
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["app.cli", "app.jobs.warm"])
    return context


def _start_worker(lifeline: Connection, job_id: str, network_id: str, file: bytes) -> None:
    def exit_with_job() -> None:
        lifeline.poll(None)  # its other end closes when the job ends or the service dies
        os._exit(0)

    Thread(target=exit_with_job, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    receive_network(job_id, network_id, file)
