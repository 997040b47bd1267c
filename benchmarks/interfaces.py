"""Time the command line and the OSRM endpoints on one map, beside the library.

python -m benchmarks.interfaces ../shared/data/osm/porto.osm.pbf
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np

from planner import Router, read_network
from tests.support.live import BETIMES, live_service

DEPART_AT, ARRIVE_BY = "2027-03-02T08:00", "2027-03-02T09:00"


def report(label: str, action: Callable[[Any], object], inputs: Iterable[Any]) -> None:
    seconds, before = [], os.times()
    for each in inputs:
        start = time.perf_counter()
        action(each)
        seconds.append(time.perf_counter() - start)
    commands_s = sum(os.times()[2:4]) - sum(before[2:4])
    cpu = f"; {1000 * commands_s / len(seconds):.0f} ms of CPU" if commands_s else ""
    print(f"{label:52}{1000 * median(seconds):8.0f} ms, median of {len(seconds)}{cpu}", flush=True)


def time_commands(map_file: Path, folder: str, ends: list[str]) -> None:
    def run(*words: object) -> None:
        environment = os.environ | {"BETIMES_DATA_DIR": folder}
        subprocess.run([BETIMES, *map(str, words)], env=environment, check=True, capture_output=True)

    trip = ["route", "city", "--from", ends[0], "--to", ends[1], "--arrive-by", ARRIVE_BY]
    report("betimes --help", lambda _: run("--help"), range(7))
    report("betimes import", lambda _: run("import", map_file, "--name", "city"), range(1))
    report("betimes route", lambda _: run(*trip), range(3))
    report("betimes route --plot", lambda _: run(*trip, "--plot", f"{folder}/route.png"), range(3))
    rows = [f"{number},{end}" for number, end in enumerate(ends[:20])]
    (places := Path(folder, "places.csv")).write_text("\n".join(["id,lon,lat", *rows]))
    for label, words in {
        "betimes matrix, 20 × 20, not proven": ["matrix", "city", places, "--no-prove"],
        "betimes round, 20 stops": ["round", "city", places, "--depart-at", DEPART_AT],
    }.items():
        report(label, lambda words: run(*words), [words])


def time_osrm(client: httpx2.Client, router: Router, places: list[str]) -> None:
    def ask(service: str, chosen: Iterable[str]) -> None:
        options = {"depart_at": DEPART_AT, "confidence": "0.95"}
        client.get(f"/{service}/v1/city/{';'.join(chosen)}", params=options).raise_for_status()

    def ask_library(pair: Iterable[str]) -> None:
        ends = (dict(zip(("lon", "lat"), map(float, end.split(",")), strict=True)) for end in pair)
        query = dict(zip(("origin", "destination"), ends, strict=True))
        router.route(query | {"depart_at": DEPART_AT, "confidence": 0.95})

    pairs = list(zip(places[:25], places[25:50], strict=True))
    report("A 95% route, in the library", ask_library, pairs)
    report("The same through /route/v1", lambda pair: ask("route", pair), pairs)
    report("/table/v1, 10 × 10, proven", lambda _: ask("table", places[:10]), range(3))
    report("/table/v1, 50 × 50, not proven", lambda _: ask("table", places[:50]), range(3))


def main(map_file: Path) -> None:
    router = Router(read_network(map_file))
    points = np.random.default_rng(0).choice(router.network.nodes.points, 50)
    places = [f"{lon:.5f},{lat:.5f}" for lon, lat in points]
    with TemporaryDirectory() as folder:
        time_commands(map_file, folder, places)
        with live_service(folder, BETIMES_LOG_LEVEL="error") as (client, _):
            time_osrm(client, router, places)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
