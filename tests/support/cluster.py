"""A Dask scheduler and its workers, each in a process of its own, on loopback."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.live import free_port

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder, self._port, self._processes = folder, free_port(), []
        self.address = f"tcp://127.0.0.1:{self._port}"

    def start_scheduler(self):
        return self._start("scheduler", "--port", str(self._port))

    def start_worker(self, restarts=False):
        """One that restarts runs under a nanny, so the process is not the worker's own."""
        return self._start("worker", self.address, "--nthreads", "1", "--nanny" if restarts else "--no-nanny")

    def _start(self, *arguments):
        command = [Path(sys.executable).with_name("dask"), *arguments, *_LOOPBACK]
        environment = os.environ | {
            "DASK_TEMPORARY_DIRECTORY": str(self._folder),
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        process = subprocess.Popen(command, cwd=self._folder, env=environment, stderr=subprocess.DEVNULL)
        self._processes.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
