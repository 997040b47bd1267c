"""Match files of pings on the jobs' cluster, if there is one."""

import secrets
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from io import BytesIO

from app.errors import OverloadedError
from app.jobs.chunks import network_files
from app.jobs.workers import JobFiles, UnreachableError
from app.settings import Settings
from planner.arrays import Records
from planner.errors import PlannerError
from planner.graph.topology import Topology
from planner.matching.batches import Batch, match_batch
from planner.matching.options import MatchOptions
from planner.matching.roads import Roads
from planner.matching.stream import Executor, in_order, on_threads
from planner.network.archive import load_network, save_network


class WorkerCrashedError(PlannerError):
    code = "worker_crashed"


def matching_executor(settings: Settings) -> Executor:
    if settings.scheduler:
        return partial(_on_cluster, settings.scheduler)
    return partial(on_threads, threads=settings.workers)


def _on_cluster(
    address: str, topology: Topology, batches: Iterable[Records], options: MatchOptions
) -> Iterator[Batch]:
    from app.jobs.cluster import cluster_workers  # slow to import, and optional

    work_id, file = f"match_{secrets.token_hex(8)}", BytesIO()
    save_network(topology.network, file)
    try:
        with cluster_workers(address, work_id, JobFiles(file.getvalue())) as workers:
            try:
                work = partial(_match_chunk, work_id, options)
                yield from in_order(workers.executor, work, batches, workers.headcount)
            except workers.crash:
                raise WorkerCrashedError("the cluster's workers keep dying; give them more memory") from None
    except UnreachableError:
        raise OverloadedError("the cluster's scheduler does not answer; check BETIMES_SCHEDULER") from None


def _match_chunk(work_id: str, options: MatchOptions, pings: Records) -> Batch:
    return match_batch(_roads(network_files[work_id].network), pings, options)


@lru_cache(2)
def _roads(file: bytes) -> Roads:
    return Roads(Topology(load_network(BytesIO(file))))
