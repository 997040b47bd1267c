"""Compiled kernels are never stale, and need no cache."""

import os
import subprocess
import sys

from planner.kernels.runtime.jit import source_digest


def test_a_change_to_anything_imported_gives_a_kernel_a_new_cache(tmp_path):
    def digest(version, constant, unrelated):
        package = tmp_path / version / "planner/kernels/time"
        package.mkdir(parents=True)
        (package / "caller.py").write_text("from planner.kernels.time.callee import (\n    f,\n)\n")
        (package / "callee.py").write_text("from planner.units import DAY_S\n")
        (package / "other.py").write_text(unrelated)
        (package.parents[1] / "units.py").write_text(constant)
        return source_digest("planner.kernels.time.caller", tmp_path / version)

    assert digest("a", "DAY_S = 1", "") == digest("b", "DAY_S = 1", "x = 2") != digest("c", "DAY_S = 2", "")


def test_a_cache_folder_that_cannot_be_written_is_reported_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "file").touch()
    (scratch := tmp_path / "scratch").mkdir()
    program = """
import numpy as np
from planner.kernels.search.one_to_many import sum_down
sum_down(np.int32([-1, 0]), values := np.ones(2))
print(values)
"""
    folders = {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"), "TMPDIR": str(scratch)}
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | folders, capture_output=True, text=True, check=True
    )
    assert run.stdout == "[1. 2.]\n"
    assert "cannot be kept in" in run.stderr and "NUMBA_CACHE_DIR" in run.stderr
    assert not any(scratch.iterdir())
