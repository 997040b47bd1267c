"""Time requests to the live service, on a network that is called `map`."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil

CONNECTIONS = 16  # with fewer, the kernel often gives them all to one process


def ask(port, trips):
    """Yield each request's wall time in milliseconds. The plain client leaves the cores to the service."""
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for trip in trips:
            start = time.perf_counter()
            connection.request(
                "POST", "/v1/networks/map/route", json.dumps(trip), {"content-type": "application/json"}
            )
            reply = connection.getresponse()
            body = reply.read()
            if reply.status != 200:
                raise RuntimeError(body)
            yield 1000 * (time.perf_counter() - start)


def megabytes(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def requests_per_second(process, port, trips, cores):
    parent = psutil.Process(process.pid)
    for member in (parent, *parent.children()):
        for thread in member.threads():
            os.sched_setaffinity(thread.id, cores)
    start, unasked = time.perf_counter(), iter(trips)  # shared, so that all connections end together
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(lambda _: list(ask(port, unasked)), range(CONNECTIONS)))
    return len(trips) / (time.perf_counter() - start)
