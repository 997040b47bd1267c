"""Time a batch job through the live service, beside the library on the same trips.

python -m benchmarks.jobs MAP [--rows 100000] [--workers 1 2] [--within-km 2] [--dask] [--disturb]
"""

import argparse
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import psutil
from scipy.spatial import KDTree

from benchmarks.trips import Query
from planner import Router, read_network
from planner.errors import PlannerError
from planner.units import METRES_PER_DEGREE
from tests.support.cluster import Cluster
from tests.support.live import live_service

DEFAULTS = {"depart_at": "2027-03-02T08:00", "confidence": 0.95}
_TURNS, _ROWS_PER_TURN = 50, 80


def random_pairs(router: Router, count: int, within_km: float | None, seed: int) -> np.ndarray:
    """Rows of origin lon and lat, and destination lon and lat."""
    rng, junctions = np.random.default_rng(seed), router.network.nodes.points
    origins, destinations = rng.choice(junctions, (2, count))
    if within_km:
        offsets = rng.uniform(-1, 1, (count, 2)) * 1000 * within_km / METRES_PER_DEGREE
        destinations = junctions[KDTree(junctions).query(origins + offsets)[1]]
    return (np.hstack([origins, destinations]) + rng.normal(0, 1e-4, (count, 4))).round(6)


def as_query(pair: np.ndarray) -> Query:
    origin, destination = ({"lon": lon, "lat": lat} for lon, lat in pair.reshape(2, 2).tolist())
    return {"origin": origin, "destination": destination} | DEFAULTS


def submit(client: httpx2.Client, network: str, pairs: np.ndarray) -> str:
    """Upload the pairs as CSV, and return the job's path."""
    header = "origin_lon,origin_lat,destination_lon,destination_lat,depart_at,confidence\n"
    table = "".join(
        "{},{},{},{},{depart_at},{confidence}\n".format(*row, **DEFAULTS) for row in pairs.tolist()
    )
    reply = client.post("/v1/jobs/import", data={"network": network}, files={"file": header + table})
    return f"/v1/jobs/{reply.raise_for_status().json()['id']}"


def memory_mb(*roots: psutil.Process) -> int:
    """Of these processes and their descendants, with shared pages counted once."""
    total = 0
    for process in _with_descendants(roots):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total >> 20


def library_seconds(router: Router, pairs: np.ndarray) -> float:
    queries = [as_query(pair) for pair in pairs]
    start = time.perf_counter()
    for query in queries:
        with suppress(PlannerError):
            router.route(query)
    return time.perf_counter() - start


def time_job(path: Path, router: Router, pairs: np.ndarray, workers: int, on_dask: bool) -> None:
    with ExitStack() as stack:
        folder, helpers, address = Path(stack.enter_context(TemporaryDirectory())), [], None
        if on_dask:
            cluster = stack.enter_context(Cluster(folder))
            helpers = [cluster.start_scheduler(), *(cluster.start_worker() for _ in range(workers))]
            address = cluster.address
        client, process = stack.enter_context(
            live_service(folder, log=DEVNULL, BETIMES_WORKERS=str(workers), BETIMES_SCHEDULER=address)
        )
        network = import_map(client, path)
        watched = [psutil.Process(member.pid) for member in (process, *helpers)]
        _await_rows(client, submit(client, network, pairs[:50]), 50)  # loads the workers' kernels

        before, start = _cpu_s(watched), time.perf_counter()
        job = submit(client, network, pairs)
        submitted_s = time.perf_counter() - start
        paused_s, memory = _take_turns(client, job, router, pairs, watched)
        rate = len(pairs) / (time.perf_counter() - start - paused_s)
        library = _TURNS * _ROWS_PER_TURN / paused_s
        service_us, *others = (_cpu_s(watched) - before) / len(pairs) * 1e6
        failed = client.get(job).json()["failed"]
        stored_kb = (folder / "betimes.sqlite").stat().st_size / len(pairs) / 1000
        print(f"  {rate:.0f} rows/s, submitted in {submitted_s:.1f} s, {failed} failed")
        print(f"  {rate / workers / library:.0%} for each worker of the library's {library:.0f} rows/s")
        print(f"  per row: {service_us:.0f} µs in the service, {stored_kb:.1f} kB stored")
        if on_dask:
            print(f"  per row: {others[0]:.0f} µs in the scheduler")
        print(f"  MB in all processes at each tenth of the rows: {memory}")
        for result_format in ("jsonl", "csv"):
            start = time.perf_counter()
            with client.stream("GET", f"{job}/results", params={"format": result_format}) as reply:
                size = sum(map(len, reply.iter_bytes()))
            seconds = time.perf_counter() - start
            print(
                f"  {result_format}: {size >> 20} MB in {seconds:.1f} s; then {memory_mb(*watched)} MB in use"
            )


def disturb(path: Path, pairs: np.ndarray) -> None:
    """Time single queries beside a job on all cores, and then the job's return after a kill."""
    with TemporaryDirectory() as folder:
        with live_service(folder, log=DEVNULL) as (client, _):
            network = import_map(client, path)
            print(f"single queries alone, ms at the median and p95: {_latency_ms(client, network, pairs)}")
            _await_rows(client, job := submit(client, network, pairs), 1)
            print(f"beside a job: {_latency_ms(client, network, pairs)}")
        start = time.perf_counter()
        with live_service(folder, log=DEVNULL) as (client, _):
            _await_rows(client, job, client.get(job).json()["done"] + 1)
            print(f"from starting again to the next stored row: {time.perf_counter() - start:.1f} s")


def import_map(client: httpx2.Client, path: Path, **fields: str) -> str:
    reply = client.post("/v1/networks/import", files={"file": (path.name, path.read_bytes())}, data=fields)
    return reply.raise_for_status().json()["id"]


def _latency_ms(client: httpx2.Client, network: str, pairs: np.ndarray) -> np.ndarray:
    replies = (client.post(f"/v1/networks/{network}/route", json=as_query(pair)) for pair in pairs[:300])
    return np.percentile([1000 * reply.elapsed.total_seconds() for reply in replies], [50, 95]).round(1)


def _await_rows(client: httpx2.Client, job: str, count: int) -> None:
    while (state := client.get(job).json())["done"] < count:
        if state["finished_at"]:
            raise SystemExit(state["detail"] or "the job ended too soon; give it more rows")
        time.sleep(0.2)


def _take_turns(
    client: httpx2.Client, job: str, router: Router, pairs: np.ndarray, watched: list[psutil.Process]
) -> tuple[float, list[int]]:
    """The library's seconds on rows from all through the job, and the memory at each tenth.

    The job is paused for each of the library's turns, so that the two share the machine's noise.
    """
    paused_s, memory = 0.0, []
    for turn in range(_TURNS):
        _await_rows(client, job, reached := turn * len(pairs) // _TURNS)
        with _paused(_with_descendants(watched)):
            paused_s += library_seconds(router, pairs[reached:][:_ROWS_PER_TURN])
        if turn and turn % (_TURNS // 10) == 0:
            memory.append(memory_mb(*watched))
    _await_rows(client, job, len(pairs))
    return paused_s, memory


@contextmanager
def _paused(processes: list[psutil.Process]) -> Iterator[None]:
    with ExitStack() as stack:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                stack.callback(process.resume)
        yield


def _cpu_s(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def _with_descendants(roots: Iterable[psutil.Process]) -> list[psutil.Process]:
    return [member for root in roots for member in (root, *root.children(recursive=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--within-km", type=float, help="How far east or west, and north or south, a trip goes."
    )
    parser.add_argument("--dask", action="store_true")
    parser.add_argument("--disturb", action="store_true", help="Time queries beside a job, and a restart.")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()

    router = Router(read_network(given.map))
    pairs = random_pairs(router, given.rows, given.within_km, given.seed)
    if given.disturb:
        disturb(given.map, pairs)
        return
    if given.rows < _TURNS * _ROWS_PER_TURN:
        parser.error(f"--rows must be at least {_TURNS * _ROWS_PER_TURN}")
    library_seconds(router, pairs[:50])  # loads the kernels
    for workers in given.workers:
        print(f"workers: {workers}")
        time_job(given.map, router, pairs, workers, given.dask)


if __name__ == "__main__":
    main()
