"""Mixed queries from many connections, beside a job and imports. Every answer is checked.

python -m benchmarks.load MAP [--minutes 10] [--connections 32]
"""

import argparse
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
import psutil

from app.api.examples import REQUEST_EXAMPLES
from benchmarks.jobs import DEFAULTS, as_query, import_map, memory_mb, random_pairs, submit
from benchmarks.trips import by_objective, random_trips
from planner import Router, read_network
from tests.support.live import live_service

Question = tuple[str, dict[str, Any]]  # a path and a body
_IMPORT_EVERY_S = 30
_JOB_ROWS, _JOB_ROWS_CHECKED = 500_000, 200
_UNHURRIED = {"time_limit_s": 600}  # or an answer would depend on the load


def _questions(router: Router, network: str) -> list[Question]:
    trips = random_trips(router, DEFAULTS["depart_at"], seed=1, count=60)
    routes = [query for trip in trips for query in by_objective(trip).values()]
    routes += [{name: value for name, value in trip.items() if name != "depart_at"} for trip in trips]
    asked = [("route", query | _UNHURRIED) for query in routes]
    for trip in trips:
        asked.append(
            ("evaluate", {"edges": router.route(trip).routes[0].edges, "depart_at": trip["depart_at"]})
        )
    for first in range(0, 15, 3):
        ends = {
            f"{end}s": [trip[end] for trip in trips[first : first + 3]] for end in ("origin", "destination")
        }
        asked.append(("matrix", ends | DEFAULTS | {"prove": False}))
        asked.append(("reach", {"origin": trips[first]["origin"], "budgets_s": [180]} | DEFAULTS))
    inferences = [("/v1/models/weather/infer", REQUEST_EXAMPLES["infer"])] * 10
    return [(f"/v1/networks/{network}/{endpoint}", body) for endpoint, body in asked] + inferences


def _ask_until(end: float, url: httpx2.URL, answers: list[tuple[Question, bytes]]) -> list[tuple[str, float]]:
    outcomes = []
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        while (start := time.monotonic()) < end:
            (path, body), expected = random.choice(answers)
            try:
                reply = client.post(path, json=body)
                outcome = "right" if reply.content == expected else f"wrong ({reply.status_code})"
            except httpx2.TransportError as error:
                outcome = type(error).__name__
            outcomes.append((outcome, time.monotonic() - start))
    return outcomes


def _check_rows(client: httpx2.Client, network: str, job: str, pairs: np.ndarray) -> Counter[str]:
    """The job's first rows, beside the replies that they get alone."""
    outcomes = Counter[str]()
    with client.stream("GET", f"{job}/results") as results:
        for row in map(json.loads, islice(results.iter_lines(), _JOB_ROWS_CHECKED)):
            alone = client.post(f"/v1/networks/{network}/route", json=as_query(pairs[int(row["id"]) - 1]))
            outcomes["right" if alone.json() == (row.get("result") or row["error"]) else "wrong"] += 1
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--connections", type=int, default=32)
    given = parser.parse_args()

    router = Router(read_network(given.map))
    with TemporaryDirectory() as folder, live_service(folder, log=DEVNULL) as (client, process):
        network, service = import_map(client, given.map), psutil.Process(process.pid)
        client.post("/v1/models", json=REQUEST_EXAMPLES["create_model"]).raise_for_status()
        answers = [
            ((path, body), client.post(path, json=body).raise_for_status().content)
            for path, body in _questions(router, network)
        ]
        job = submit(client, network, pairs := random_pairs(router, _JOB_ROWS, None, seed=2))
        start, length_s = time.monotonic(), 60 * given.minutes
        print("seconds, MB in the service, MB with its workers, rows of the job")
        with ThreadPoolExecutor(given.connections) as pool:
            askers = [
                pool.submit(_ask_until, start + length_s, client.base_url, answers)
                for _ in range(given.connections)
            ]
            while (begun := time.monotonic()) < start + length_s:
                client.delete(f"/v1/networks/{import_map(client, given.map)}").raise_for_status()
                time.sleep(max(0, min(begun + _IMPORT_EVERY_S, start + length_s) - time.monotonic()))
                state, own_mb = client.get(job).json(), service.memory_full_info().pss >> 20
                print(
                    f"{time.monotonic() - start:.0f}, {own_mb}, {memory_mb(service)}, {state['done']}",
                    flush=True,
                )
        outcomes, seconds = zip(*(outcome for asker in askers for outcome in asker.result()), strict=True)
        client.post(f"{job}/cancel").raise_for_status()
        rows = _check_rows(client, network, job, pairs)
    print(f"answers: {dict(Counter(outcomes))}; the job's first rows: {dict(rows)}")
    print(f"ms at the median, p99 and most: {np.percentile(seconds, [50, 99, 100]).round(3) * 1000}")
    if set(outcomes) != {"right"} or set(rows) != {"right"} or state["status"] != "running":
        raise SystemExit(f"failed; at the end the job was {state['status']}")


if __name__ == "__main__":
    main()
