"""The real service in a process of its own, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

BETIMES = Path(sys.executable).with_name("betimes")
START_LIMIT_S = 300


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def live_service(data_dir, *arguments, log=None, **environment):
    """Yield a client and the process. Leaving the block kills it, as a crash would."""
    port = free_port()
    given = {name: value for name, value in environment.items() if value is not None}
    process = subprocess.Popen(
        [BETIMES, "serve", "--port", str(port), *arguments],
        env=os.environ | {"BETIMES_DATA_DIR": str(data_dir)} | given,
        stdout=subprocess.DEVNULL,
        stderr=log,
    )
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            _wait_until_healthy(client, process)
            yield client, process
    finally:
        process.kill()
        process.wait()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def samples(client, name, **labels):
    """The sum of a metric over the samples that have these labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    found = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in found if labels.items() <= sample.labels.items())


def _wait_until_healthy(client, process):
    give_up = time.monotonic() + START_LIMIT_S
    while process.poll() is None and time.monotonic() < give_up:
        try:
            client.get("/healthz").raise_for_status()
            return
        except httpx2.TransportError:
            time.sleep(0.02)
    raise AssertionError(f"the service did not start (exit code {process.poll()})")
