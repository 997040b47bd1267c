"""Mixed queries from many connections, beside a job, imports and a live feed. Every answer is checked.

python -m benchmarks.load MAP [--minutes 10] [--connections 32] [--processes 1]
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Iterator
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
from benchmarks.jobs import as_query, import_map, memory_mb, random_pairs, submit
from benchmarks.load_requests import Request, feed_rounds, questions
from planner import Router, read_network
from tests.support.live import live_service

_IMPORT_EVERY_S, _FEED_EVERY_S = 30, 5
_JOB_ROWS, _JOB_ROWS_CHECKED = 500_000, 200


def _ask_until(end: float, url: httpx2.URL, answers: list[tuple[Request, bytes]]) -> list[tuple[str, float]]:
    outcomes = []
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        while (start := time.monotonic()) < end:
            request, expected = random.choice(answers)
            try:
                reply = request.send(client)
                outcome = (
                    "right" if reply.content == expected else f"wrong ({request.path}, {reply.status_code})"
                )
            except httpx2.TransportError as error:
                outcome = type(error).__name__
            outcomes.append((outcome, time.monotonic() - start))
    return outcomes


def _feed(client: httpx2.Client, requests: list[Request]) -> list[Any]:
    """The replies. Of a refit, which has an id of its own, only the report is kept."""
    replies = []
    for request in requests:
        reply = request.send(client).raise_for_status()
        if request.path.endswith("/refit"):
            client.delete(f"/v1/networks/{reply.json()['id']}").raise_for_status()
            replies.append(reply.json()["fit"])
        else:
            replies.append(reply.content)
    return replies


def _feed_until(end: float, url: httpx2.URL, rounds: Iterator[list[Request]]) -> list[list[Any]]:
    replies = []
    with httpx2.Client(base_url=url, timeout=None, trust_env=False) as client:
        while (start := time.monotonic()) < end:
            replies.append(_feed(client, next(rounds)))
            time.sleep(max(0, start + _FEED_EVERY_S - time.monotonic()))
    return replies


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
    parser.add_argument("--processes", default="1")
    given = parser.parse_args()

    router = Router(read_network(given.map))
    with (
        TemporaryDirectory() as folder,
        live_service(folder, "--processes", given.processes, log=DEVNULL) as (client, process),
    ):
        network, service = import_map(client, given.map), psutil.Process(process.pid)
        client.post("/v1/models", json=REQUEST_EXAMPLES["create_model"]).raise_for_status()
        answers = [
            (each, each.send(client).raise_for_status().content) for each in questions(router, network)
        ]
        rounds = feed_rounds(router, import_map(client, given.map, name="fed"))
        job = submit(client, network, pairs := random_pairs(router, _JOB_ROWS, None, seed=2))
        start, length_s = time.monotonic(), 60 * given.minutes
        print("seconds, MB in the service, MB with its workers, rows of the job")
        with ThreadPoolExecutor(given.connections + 1) as pool:
            feeder = pool.submit(_feed_until, start + length_s, client.base_url, rounds)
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
        at_rest = feed_rounds(router, import_map(client, given.map, name="at-rest"))
        fed = Counter(
            "right" if replies == _feed(client, next(at_rest)) else "wrong" for replies in feeder.result()
        )
    print(f"answers: {dict(Counter(outcomes))}")
    print(f"the job's first rows: {dict(rows)}; the feed's rounds: {dict(fed)}")
    print(f"ms at the median, p99 and most: {np.percentile(seconds, [50, 99, 100]).round(3) * 1000}")
    if {*outcomes, *rows, *fed} != {"right"} or state["status"] != "running":
        raise SystemExit(f"failed; at the end the job was {state['status']}")


if __name__ == "__main__":
    main()
