"""Import and route on generated maps with Porto's number of nodes and with ten times as many.

python -m benchmarks.scale --seed 7
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import osmium

from benchmarks.timing import spread, table_header, table_row, timed
from benchmarks.trips import WEEKDAY, with_deadline
from planner import Router, read_network
from planner.errors import NoRouteError
from planner.routing.warming import load_kernels

BLOCK_DEGREES = 0.0012
TRIP_BLOCKS = 110


def write_grid(path, side, rng):
    """Shaken streets, a third of the small ones missing, with a main road every eighth and fortieth."""
    shaken = (
        np.indices((side, side)).reshape(2, -1).T + rng.normal(0, 0.15, (side * side, 2))
    ) * BLOCK_DEGREES
    numbers = 1 + np.arange(side * side).reshape(side, side)
    with osmium.SimpleWriter(str(path)) as writer:
        for number, point in enumerate(shaken.tolist(), 1):
            writer.add_node(osmium.osm.mutable.Node(id=number, location=point))
        way = 0
        for line, nodes in [*enumerate(numbers.tolist()), *enumerate(numbers.T.tolist())]:
            kind = "trunk" if line % 40 == 0 else "secondary" if line % 8 == 0 else "residential"
            for start in range(0, side - 1, 4):
                if kind != "residential" or rng.random() > 1 / 3:
                    way += 1
                    writer.add_way(
                        osmium.osm.mutable.Way(id=way, nodes=nodes[start : start + 5], tags={"highway": kind})
                    )


def peak_kb():
    """Of this process, or of the child that scans a map for it."""
    return max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(path, side, seed, trip_blocks, step_s, count):
    load_kernels()
    idle_kb, start = peak_kb(), time.perf_counter()
    router = Router(read_network(path, step_s=step_s))
    router.consistency()
    import_s, import_kb = time.perf_counter() - start, peak_kb() - idle_kb
    rng, times_ms, minutes, proven = np.random.default_rng(seed), [], [], 0
    while len(times_ms) < count:
        origin, angle = rng.uniform(0, side, 2), rng.uniform(0, 2 * np.pi)
        ends = np.array([origin, origin + trip_blocks * np.array([np.cos(angle), np.sin(angle)])])
        if ((ends < 0) | (ends > side)).any():
            continue
        try:
            trip = with_deadline(router, ends * BLOCK_DEGREES, f"{WEEKDAY}T08:00")
        except NoRouteError:
            continue
        elapsed_ms, reply = timed(router.route, trip)
        times_ms.append(elapsed_ms)
        minutes.append(reply.routes[0].mean_s / 60)
        proven += reply.certificate.status == "proven"
    figures = (f"{import_s:.1f}", import_kb // 1024, f"{np.median(minutes):.0f}", spread(times_ms))
    return f"{len(router.network.nodes.ids):,}", step_s, *figures, f"{proven} of {count}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, required=True)
    seed = parser.parse_args().seed
    table_header(
        "Nodes", "Grid, s", "Import, s", "Import, MB", "Trip, min", "`on_time` median / p95, ms", "Proven"
    )
    with TemporaryDirectory() as folder:
        for side, trip_blocks, step_s, count in (
            (305, TRIP_BLOCKS, 5, 60),
            (965, TRIP_BLOCKS, 5, 60),
            (965, 1100, 30, 3),
        ):
            path = Path(folder, f"{side}.osm.pbf")
            if not path.exists():
                write_grid(path, side, np.random.default_rng(seed))
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for a peak memory of its own
                table_row(*fresh.submit(measure, path, side, seed, trip_blocks, step_s, count).result())


if __name__ == "__main__":
    main()
