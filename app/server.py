"""Serve the application over HTTP, from one process or from several that share a port and a store."""

import gc
import logging
import multiprocessing
import os
from threading import Thread
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from app import metrics
from app.logs import start_logging
from app.main import create_app
from app.memory import share_one_heap
from app.scratch import scratch_folder
from app.services.container import Services, open_services
from app.settings import Settings
from planner.routing.warming import load_kernels

_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "ws": "none",
    # Longer than clients and proxies keep a connection, or one may be closed just as it is used again.
    "timeout_keep_alive": 75,
    "timeout_graceful_shutdown": 15,
    "timeout_worker_healthcheck": 600,  # decoding a large body keeps a process from answering its parent
}
# A reply has thousands of lists and no cycle, so the usual 700 would set off collections in every request.
_GC_THRESHOLD = 20_000
_log = logging.getLogger(__name__)


def prepare(settings: Settings, with_demo: bool) -> Services:
    """What can fail, or should be done only once, before any process listens."""
    services = open_services(settings)
    start_logging(settings)
    _log.info("Loading the search. The first start compiles it, which takes about two minutes.")
    load_kernels()
    if with_demo:
        services.networks.ensure_demo()
    return services


def run(services: Services, host: str, port: int, processes: int) -> None:
    with scratch_folder() as scratch:
        if processes == 1:
            uvicorn.run(_settled(create_app(services)), host=host, port=port, **_OPTIONS)
        else:
            services.database.close()
            metrics.share_through(scratch / "metrics")
            factory = f"{__name__}:{_app_of_child.__name__}"
            config = uvicorn.Config(
                factory, factory=True, workers=processes, host=host, port=port, **_OPTIONS
            )
            _Supervisor(config, sockets=[config.bind_socket()]).run()


class _Supervisor(Multiprocess):
    """Replaces a process at once, even if it dies during a health check."""

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            # While the parent holds this end of the pipe too, it waits out the timeout for a dead child.
            process.child_conn.close()
        super().keep_subprocess_alive()


def _app_of_child() -> FastAPI:
    share_one_heap()
    Thread(target=_exit_with_parent, daemon=True).start()
    metrics.forget_dead_processes()
    start_logging(settings := Settings())
    load_kernels()
    return _settled(create_app(settings))


def _exit_with_parent() -> None:
    """Or the children of a killed service would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _settled(app: FastAPI) -> FastAPI:
    gc.freeze()  # all that start-up made is here to stay
    gc.set_threshold(_GC_THRESHOLD)
    return app
