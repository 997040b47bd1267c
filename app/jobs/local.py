"""Workers on this machine. They are processes, since part of every route is Python."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from app.jobs.chunks import receive_network
from app.jobs.workers import JobFiles, Workers

_NICENESS = 5  # single queries come first
_SAFE_PATH, _ENVIRONMENT_LOCK = "PYTHONSAFEPATH", threading.Lock()


class WorkerDiedError(Exception):
    """A worker's process ended before it had sent a whole result."""


@contextmanager
def local_workers(count: int, job_id: str, files: JobFiles) -> Iterator[Workers]:
    """Each job has its own, so that a crash or a cancellation touches no other job."""
    lifeline, held_end = multiprocessing.Pipe(duplex=False)
    with lifeline, _Pool(count, lifeline, job_id, files) as pool, held_end:
        yield Workers(pool, lambda: count, WorkerDiedError)


class _Pool(ThreadPoolExecutor):
    """Each thread passes its calls to a process of its own, whose death closes the pipe between them.

    `ProcessPoolExecutor` has one pipe for all, and waits for ever if a worker dies while writing to it.
    """

    def __init__(self, count: int, *worker_arguments: object) -> None:
        super().__init__(count, "worker")
        self._worker_arguments, self._own = worker_arguments, threading.local()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        return super().submit(self._call, function, arguments, named)

    def _call(self, *call: object) -> Any:
        if not hasattr(self._own, "pipe"):
            self._own.pipe, far_end = multiprocessing.Pipe()
            with far_end:
                _context().Process(target=_work, args=(far_end, *self._worker_arguments)).start()
        try:
            self._own.pipe.send(call)
            return self._own.pipe.recv()
        except (EOFError, OSError):
            raise WorkerDiedError from None


def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["app.cli", "app.jobs.warm"])
    # Or the fork server would take a folder named `app` in the working directory for this package.
    with _ENVIRONMENT_LOCK:
        before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
        try:
            forkserver.ensure_running()
        finally:
            os.environ[_SAFE_PATH] = before  # Python takes an empty one for none
    return context


def _work(pipe: Connection, lifeline: Connection, job_id: str, files: JobFiles) -> None:
    """A call that raises ends the process, which counts as a crash."""

    def exit_with_job() -> None:
        lifeline.poll(None)  # its other end closes when the job ends or the service dies
        os._exit(0)

    threading.Thread(target=exit_with_job, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the service's to handle
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    receive_network(job_id, files)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments, named = pipe.recv()
            pipe.send(function(*arguments, **named))
