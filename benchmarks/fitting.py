"""Time and memory of `betimes fit` on the Aarhus readings, and the speed of routes on the result.

    python -m benchmarks.fitting DATA [parquet] [csv] [tenfold] [routes]

DATA is the folder that holds aarhus/. Each fit is a whole command, from its start to the stored network.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from app.services.container import open_services
from app.settings import Settings
from planner import read_network
from planner.errors import NoRouteError

WEEKS_COVERED = 17
# The command reports its own peak, since a child's `ru_maxrss` begins at its parent's.
COMMAND = """
import atexit, pathlib
from app.cli import cli
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0]))
cli()
"""


def write(part, source, folder):
    """Ten times the rows are the same readings again, in the weeks that follow."""
    rows = pyarrow.parquet.read_table(source)
    if part == "csv":
        pyarrow.csv.write_csv(rows, folder / part)
    else:
        with pyarrow.parquet.ParquetWriter(folder / part, rows.schema) as writer:
            for copy in range(10 if part == "tenfold" else 1):
                later = pa.scalar(copy * WEEKS_COVERED * 7 * 86_400, pa.duration("s"))
                writer.write_table(rows.set_column(1, "time", pc.add(rows["time"], later)))
    return folder / part


def time_fit(part, file):
    began, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-c", COMMAND, "fit", "aarhus", file, "--name", "fitted"]
    environment = os.environ | {"BETIMES_DATA_DIR": str(file.parent)}
    peak_kb = int(subprocess.check_output(command, env=environment).split()[-1])
    cpu_s = sum(os.times()[2:4]) - cpu_before
    print(
        f"{part}: {time.perf_counter() - began:.1f} s, {cpu_s:.1f} s of CPU, {peak_kb >> 10} MB", flush=True
    )


def time_routes(router):
    random, times_ms, proven = np.random.default_rng(0), [], 0
    while len(times_ms) < 300:
        origin, destination = random.choice(router.network.nodes.ids, 2, replace=False).tolist()
        depart_at = f"2027-03-02T{random.integers(6, 20):02}:{random.integers(60):02}"
        query = {"origin": origin, "destination": destination, "depart_at": depart_at, "confidence": 0.95}
        began = time.process_time()
        try:
            proven += router.route(query).certificate.status == "proven"
        except NoRouteError:
            continue
        times_ms.append(1000 * (time.process_time() - began))
    median, slow = np.quantile(times_ms, [0.5, 0.95])
    print(
        f"routes: {proven} of {len(times_ms)} proven; median {median:.1f} ms, 95th percentile {slow:.1f} ms"
    )


if __name__ == "__main__":
    data = Path(sys.argv[1], "aarhus")
    with TemporaryDirectory() as name, open_services(Settings(data_dir=name, database_url=None)) as services:
        services.networks.add(read_network(data / "network.json"))
        for part in sys.argv[2:] or ("tenfold", "csv", "parquet", "routes"):
            if part == "routes":
                time_routes(services.networks.router("fitted"))
            else:
                time_fit(part, write(part, data / "observations.parquet", Path(name)))
