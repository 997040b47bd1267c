"""Mixed queries from many connections, beside a job and imports. Every answer is checked.

python -m benchmarks.load MAP [--minutes 10] [--connections 32]
"""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
import psutil

from benchmarks.jobs import DEFAULTS, import_map, memory_mb, random_pairs, submit
from benchmarks.trips import by_objective, random_trips
from planner import Router, read_network
from tests.live import live_service

Question = tuple[str, dict[str, Any]]  # an endpoint and a body
_IMPORTS = 20


def _questions(router: Router) -> list[Question]:
    trips = random_trips(router, DEFAULTS["depart_at"], seed=1, count=60)
    routes = [query for trip in trips for query in by_objective(trip).values()]
    routes += [{name: value for name, value in trip.items() if name != "depart_at"} for trip in trips]
    paths = [{"edges": router.route(trip).routes[0].edges, "depart_at": trip["depart_at"]} for trip in trips]
    asked = [("route", query | {"time_limit_s": 600}) for query in routes]
    return asked + [("evaluate", path) for path in paths]


def _ask_until(end: float, url: str, answers: list[tuple[Question, bytes]]) -> list[tuple[str, float]]:
    outcomes = []
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        while (start := time.monotonic()) < end:
            (endpoint, body), expected = random.choice(answers)
            reply = client.post(endpoint, json=body)
            outcome = "right" if reply.content == expected else f"wrong ({reply.status_code})"
            outcomes.append((outcome, time.monotonic() - start))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--connections", type=int, default=32)
    given = parser.parse_args()

    router = Router(read_network(given.map))
    with TemporaryDirectory() as folder, live_service(folder, log=DEVNULL) as (client, process):
        network = import_map(client, given.map)
        url = f"{client.base_url}/v1/networks/{network}/"
        answers = [
            ((endpoint, body), client.post(url + endpoint, json=body).raise_for_status().content)
            for endpoint, body in _questions(router)
        ]
        job = submit(client, network, random_pairs(router, 500_000, None, seed=2))
        start, length_s, memory = time.monotonic(), 60 * given.minutes, []
        with ThreadPoolExecutor(given.connections) as pool:
            askers = [
                pool.submit(_ask_until, start + length_s, url, answers) for _ in range(given.connections)
            ]
            while time.monotonic() < start + length_s:
                client.delete(f"/v1/networks/{import_map(client, given.map)}").raise_for_status()
                time.sleep(max(0, start + (len(memory) + 1) * length_s / _IMPORTS - time.monotonic()))
                memory.append(memory_mb(psutil.Process(process.pid)))
        outcomes, seconds = zip(*(outcome for asker in askers for outcome in asker.result()), strict=True)
        print(f"answers: {dict(Counter(outcomes))}")
        print(f"ms at the median, p99 and most: {np.percentile(seconds, [50, 99, 100]).round(3) * 1000}")
        print(f"job: {client.get(job).json()}")
        print(f"MB in all processes after each import: {memory}")


if __name__ == "__main__":
    main()
