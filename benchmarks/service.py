"""Time the HTTP service on one map: import, latency beside Valhalla, memory, restart and throughput.

python -m benchmarks.service --seed 7 porto.osm.pbf
"""

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.timing import spread, timed
from benchmarks.trips import WEEKDAY, random_trips
from benchmarks.valhalla_peer import build_valhalla, route_request
from planner import Router, read_network
from tests.support.live import live_service

DEPART_AT = f"{WEEKDAY}T08:00"
CONNECTIONS = 4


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


def seconds_for(call, *arguments, **options):
    start = time.perf_counter()
    reply = call(*arguments, **options).raise_for_status()
    return time.perf_counter() - start, reply


def megabytes(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def requests_per_second(process, port, trips, cores):
    for thread in psutil.Process(process.pid).threads():
        os.sched_setaffinity(thread.id, cores)
    start, unasked = time.perf_counter(), iter(trips)  # shared, so that all connections end together
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(lambda _: list(ask(port, unasked)), range(CONNECTIONS)))
    return len(trips) / (time.perf_counter() - start)


def time_import(folder, map_file):
    with live_service(folder) as (client, process), map_file.open("rb") as file:
        import_s, _ = seconds_for(
            client.post, "/v1/networks/import", files={"file": (map_file.name, file)}, data={"name": "map"}
        )
        print(f"Import: {import_s:.1f} s, peak {megabytes(process, 'VmHWM'):.0f} MB")
        export_s, exported = seconds_for(client.get, "/v1/networks/map/export")
        upload_s, _ = seconds_for(
            client.post,
            "/v1/networks",
            content=exported.content,
            headers={"content-type": "application/json"},
        )
        print(f"Export of {len(exported.content) / 1e6:.0f} MB: {export_s:.1f} s; upload: {upload_s:.1f} s")


def time_queries(folder, trips, actor):
    start = time.perf_counter()
    with live_service(folder) as (client, process):
        port, idle_mb, up_s = client.base_url.port, megabytes(process), time.perf_counter() - start
        print(f"Restart: up in {up_s:.2f} s, first answer {next(ask(port, trips)) / 1000:.2f} s later")
        ours, peer = [], []
        for trip, elapsed_ms in zip(trips, ask(port, trips), strict=True):
            ours.append(elapsed_ms)
            with suppress(RuntimeError):
                peer.append(
                    timed(actor.route, route_request(trip["origin"], trip["destination"], DEPART_AT))[0]
                )
        median, p95 = np.percentile(ours, [50, 95]) / np.percentile(peer, [50, 95])
        print(
            f"on_time over HTTP: {spread(ours)} ms, Valhalla {spread(peer)}, ratios {median:.2f} / {p95:.2f}"
        )
        print(
            f"Memory: idle {idle_mb:.0f} MB, and {megabytes(process) - idle_mb:.0f} MB more after the queries"
        )
        cores = sorted(os.sched_getaffinity(0))[:2]
        _, one, two = (
            requests_per_second(process, port, trips * 2, some) for some in (cores, cores[:1], cores)
        )
        print(f"Requests a second: {one:.0f} on one core, {two:.0f} on two, ratio {two / one:.2f}")
        print(f"Memory after {CONNECTIONS} at once: {megabytes(process) - idle_mb:.0f} MB above idle")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--tiles", type=Path, help="keep Valhalla's tiles here between runs")
    options = parser.parse_args()
    trips = random_trips(Router(read_network(options.map)), DEPART_AT, options.seed, 200)
    with TemporaryDirectory() as folder:
        actor = build_valhalla(options.map, (options.tiles or Path(folder)) / options.map.name)
        time_import(folder, options.map)
        time_queries(folder, trips, actor)


if __name__ == "__main__":
    main()
