"""Other processes compile the kernels that the cache lacks."""

import os
import subprocess
import sys

PROGRAM = """
import time
from planner.routing import compiling
from planner.kernels.runtime.jit import is_missing_from_cache
from planner.kernels.search.one_to_many import sum_down
from planner.routing.compiling import compiling_beside
from tests.planner.routing.test_compiling import load

compiling.usable_cores = lambda: 2
assert is_missing_from_cache(sum_down)
with compiling_beside({load: sum_down}):
    while is_missing_from_cache(sum_down):
        time.sleep(0.05)
assert not sum_down.signatures
load()
assert sum_down.stats.cache_hits
"""


def load() -> None:
    import numpy as np

    from planner.kernels.search.one_to_many import sum_down

    sum_down(np.int32([-1, 0]), np.ones(2))


def test_a_kernel_that_another_process_compiled_is_read_from_the_cache(tmp_path, pytestconfig):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", PROGRAM]
    subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, check=True, timeout=300)
