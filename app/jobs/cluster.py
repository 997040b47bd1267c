"""Workers in a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from distributed import Client, KilledWorker, Worker, WorkerPlugin

from app.jobs.chunks import forget_network, receive_network
from app.jobs.workers import JobFiles, UnreachableError, Workers

_CONNECT_LIMIT_S = 3


@dataclass
class _JobNetwork(WorkerPlugin):
    """The scheduler hands this to every worker once, to those that join later too."""

    job_id: str
    files: JobFiles

    def setup(self, worker: Worker) -> None:
        receive_network(self.job_id, self.files)

    def teardown(self, worker: Worker) -> None:
        forget_network(self.job_id)


@contextmanager
def cluster_workers(address: str, job_id: str, files: JobFiles) -> Iterator[Workers]:
    with _connected(address) as client:

        def count() -> int:
            if client.status != "running":
                raise ConnectionError("the scheduler is gone")
            return sum(client.nthreads().values())

        client.register_plugin(_JobNetwork(job_id, files), name=job_id)
        try:
            yield Workers(client.get_executor(pure=False), count, KilledWorker)
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):  # a new scheduler has never heard of it
                    client.unregister_worker_plugin(job_id)


@contextmanager
def _connected(address: str) -> Iterator[Client]:
    try:
        with Client(address, timeout=_CONNECT_LIMIT_S, set_as_default=False) as client:
            yield client
    except (OSError, CancelledError) as error:  # a lost scheduler cancels its futures
        raise UnreachableError from error
