"""What `/metrics` tells Prometheus. Labels hold no text from queries, so their number is bounded."""

import os
import sys
from pathlib import Path

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, multiprocess

REQUEST_SECONDS = Histogram(
    "betimes_request_seconds",
    "Time to answer a request.",
    ["operation", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
)
SEARCHES = Gauge(
    "betimes_searches", "Searches that are running or waiting for a thread.", multiprocess_mode="livesum"
)
DATABASE_FAULTS = Counter("betimes_database_faults", "Times that the database was away or full.")
JOB_ROWS = Counter("betimes_job_rows", "Rows of jobs that this process has stored.", ["outcome"])
READINGS = Counter("betimes_reading_rows", "Rows of readings that this process was sent.", ["outcome"])
_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


def share_through(folder: Path) -> None:
    """Processes that start from now on count together, so that any of them can tell the totals."""
    folder.mkdir()
    os.environ[_FOLDER] = str(folder)


def forget_dead_processes() -> None:
    """The searches that they were running are over."""
    if sys.platform != "win32":  # where no signal is harmless
        for path in Path(os.environ[_FOLDER]).glob("gauge_livesum_*.db"):
            try:
                os.kill(pid := int(path.stem.rpartition("_")[2]), 0)
            except ProcessLookupError:
                multiprocess.mark_process_dead(pid)


def counted() -> CollectorRegistry:
    if _FOLDER not in os.environ:
        return REGISTRY
    multiprocess.MultiProcessCollector(registry := CollectorRegistry())
    return registry
