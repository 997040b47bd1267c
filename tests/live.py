"""The real service in a process of its own, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2

BETIMES = Path(sys.executable).with_name("betimes")
START_LIMIT_S = 300


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def live_service(data_dir, *arguments, **environment):
    """Yield a client and the process. Leaving the block kills it, as a crash would."""
    port = free_port()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BETIMES_")}
    process = subprocess.Popen(
        [BETIMES, "serve", "--port", str(port), *arguments],
        env=inherited | {"BETIMES_DATA_DIR": str(data_dir)} | environment,
        stdout=subprocess.DEVNULL,
    )
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            _wait_until_healthy(client, process)
            yield client, process
    finally:
        process.kill()
        process.wait()


def _wait_until_healthy(client, process):
    give_up = time.monotonic() + START_LIMIT_S
    while process.poll() is None and time.monotonic() < give_up:
        try:
            client.get("/healthz").raise_for_status()
            return
        except httpx2.TransportError:
            time.sleep(0.02)
    raise AssertionError(f"the service did not start (exit code {process.poll()})")
