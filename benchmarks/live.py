"""Time live traffic over HTTP: how soon a change is in force, and routes and memory under a steady feed.

python -m benchmarks.live --seed 7 porto.osm.pbf
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import psutil

from benchmarks.timing import spread, table_header, table_row
from benchmarks.trips import random_trips
from planner import Router, feed, read_network
from planner.fitting.learning.means import WeeklyMeans, slot_of
from tests.support.live import live_service

URL, JSON = "/v1/networks/map", {"content-type": "application/json"}
START = datetime.fromisoformat("2026-03-03T08:00")  # in the past, as readings must be
REPEATS, CHECKED_PER_VERSION = 3, 40


class Traffic:
    """Made-up readings: the usual times with noise, and districts that are slower or faster than usual."""

    def __init__(self, network, seed):
        self.ids, self.random = np.array(network.edges.ids), np.random.default_rng(seed)
        slot = slot_of(np.datetime64(START, "s").astype(np.int64), ())
        lon, lat = network.nodes.points[network.edges.tail].T
        level = np.exp(0.1 + 0.3 * np.sin(200 * lon) * np.sin(200 * lat))
        self.mean_s = level * WeeklyMeans.of(network).at(np.arange(len(self.ids)), slot)

    def readings(self, count, minute):
        edges = self.random.permutation(len(self.ids))[:count]
        seconds = (self.mean_s[edges] * self.random.lognormal(-0.02, 0.2, len(edges))).round(2) + 0.01
        times = np.datetime64(START, "s") + 60 * minute - self.random.integers(60, size=len(edges))
        rows = zip(self.ids[edges].tolist(), times.astype(str).tolist(), seconds.tolist(), strict=True)
        return [{"edge_id": edge, "time": at, "travel_time_s": taken} for edge, at, taken in rows]


def as_json(readings):
    return "POST", "readings", {"content": json.dumps({"readings": readings}), "headers": JSON}


def as_csv(readings):
    rows = "".join("{edge_id},{time},{travel_time_s}\n".format(**reading) for reading in readings)
    return "POST", "readings/import", {"files": {"file": "edge_id,time,travel_time_s\n" + rows}}


def send(client, method, path, body):
    return client.request(method, f"{URL}/{path}", **body).raise_for_status().json()["traffic_version"]


def ask(client, trip, minute, **fields):
    query = trip | {"depart_at": (START + timedelta(minutes=minute)).isoformat()} | fields
    start = time.perf_counter()
    reply = client.post(f"{URL}/route", json=query)
    return 1000 * (time.perf_counter() - start), query, reply.raise_for_status().json()


def time_changes(client, process, traffic, trips):
    """From the first byte sent until the reply of a route that uses the change."""

    def closing(minute):
        line = ask(client, trips[minute + 1], minute)[2]["routes"][0]["geometry"]["coordinates"]
        drawn = {"type": "LineString", "coordinates": line[len(line) // 2 :][:12]}
        span = {"start": START.isoformat(), "end": (START + timedelta(hours=4)).isoformat()}
        return "PUT", f"incidents/{minute}", {"json": span | {"geometry": drawn, "closed": True}}

    changes = {
        "10,000 readings in JSON": lambda minute: as_json(traffic.readings(10_000, minute)),
        "10,000 readings in CSV": lambda minute: as_csv(traffic.readings(10_000, minute)),
        "A closure along a line": closing,
        "Every edge in JSON": lambda minute: as_json(traffic.readings(None, minute)),
        "Every edge in CSV": lambda minute: as_csv(traffic.readings(None, minute)),
    }
    table_header("Change", "Replied (s)", "First route (s)", "The service's CPU (s)")
    minutes, service = iter(range(len(changes) * REPEATS)), psutil.Process(process.pid)
    for name, change in changes.items():
        runs = []
        for minute in (next(minutes) for _ in range(REPEATS)):
            request = change(minute)
            start, cpu_s = time.perf_counter(), sum(service.cpu_times()[:2])
            version = send(client, *request)
            replied_s = time.perf_counter() - start
            assert ask(client, trips[0], minute)[2]["traffic_version"] == version
            runs.append((replied_s, time.perf_counter() - start, sum(service.cpu_times()[:2]) - cpu_s))
        table_row(name, *(", ".join(f"{run:.2f}" for run in column) for column in zip(*runs, strict=True)))


def time_steady_feed(client, process, requests, trips, every_s):
    """Each trip is asked with live traffic and without, in turn, while the updates arrive."""
    times_ms, replies, memory_mb = {True: [], False: []}, [], []
    with (
        ThreadPoolExecutor(1) as pool,
        httpx2.Client(base_url=client.base_url, timeout=120, trust_env=False) as sender,
    ):
        unasked = cycle(enumerate(trips))
        for minute, request in enumerate(requests):
            until, sending, asked = (
                time.monotonic() + every_s,
                pool.submit(send, sender, *request),
                [],
            )
            while time.monotonic() < until or not sending.done():
                number, trip = next(unasked)
                for live in (True, False)[:: (-1) ** number]:
                    elapsed_ms, query, reply = ask(client, trip, minute, live=live)
                    times_ms[live].append(elapsed_ms)
                    asked += [(query, reply["traffic_version"], _figures(reply))] * live
            sending.result()
            replies += asked[:: max(len(asked) // CHECKED_PER_VERSION, 1)]
            memory_mb.append(psutil.Process(process.pid).memory_info().rss / 2**20)
    ratios = np.percentile(times_ms[True], [50, 95]) / np.percentile(times_ms[False], [50, 95])
    print(
        f"{len(times_ms[True]):,} routes, median / 95th percentile in ms: {spread(times_ms[True])} live, ",
        end="",
    )
    print(f"{spread(times_ms[False])} not; ratios {ratios[0]:.2f} / {ratios[1]:.2f}, ", end="")
    print(f"and {np.mean(times_ms[True]) / np.mean(times_ms[False]):.2f} of the means")
    print("Memory after each update, in MB:", *(f"{mb:.0f}" for mb in memory_mb))
    return replies


def _figures(reply):
    return reply["routes"][0]["edges"], reply["routes"][0]["mean_s"], reply["certificate"]["status"]


def count_wrong(router, batches, replies):
    """Against the library, fed the same batches with nothing else going on."""
    wrong = 0
    for version in range(len(batches) + 1):
        for query, _, figures in (asked for asked in replies if asked[1] == version):
            best = router.route(query).routes[0]
            wrong += figures != (best.edges, best.mean_s, "proven")
        if version < len(batches):
            router = feed(router, batches[version]).router
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("map", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--updates", type=int, default=10, help="in the steady feed")
    parser.add_argument("--every-s", type=float, default=60, help="less makes a shorter and harder run")
    parser.add_argument("--readings", type=int, help="in each update; default: one for every edge")
    parser.add_argument("--steady-only", action="store_true", help="do not time single changes")
    options = parser.parse_args()
    router = Router(read_network(options.map))
    traffic, deadlines = (
        Traffic(router.network, options.seed),
        random_trips(router, START.isoformat(), options.seed, 201),
    )
    trips = [
        {end: trip[end] for end in ("origin", "destination")} | {"confidence": 0.95} for trip in deadlines
    ]

    def store(client):
        files = {"file": (options.map.name, options.map.read_bytes())}
        client.post("/v1/networks/import", files=files, data={"name": "map"}).raise_for_status()
        print(f"At rest, in ms: {spread([ask(client, trip, 0)[0] for trip in trips])}")

    if not options.steady_only:
        with (
            TemporaryDirectory() as folder,
            live_service(folder, BETIMES_LOG_LEVEL="error") as (client, process),
        ):
            store(client)
            time_changes(client, process, traffic, trips)
    if options.updates:
        batches = [traffic.readings(options.readings, minute) for minute in range(options.updates)]
        requests = list(map(as_csv, batches))
        with (
            TemporaryDirectory() as folder,
            live_service(folder, BETIMES_LOG_LEVEL="error") as (client, process),
        ):
            store(client)
            replies = time_steady_feed(client, process, requests, trips, options.every_s)
        print(f"Unproven, or unlike the library's: {count_wrong(router, batches, replies)} of {len(replies)}")


if __name__ == "__main__":
    main()
