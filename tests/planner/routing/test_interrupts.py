"""An interrupt ends one query, and harms neither the process nor a later answer."""

import subprocess
import sys
from pathlib import Path

import pytest
from numba import types
from numba.core.dispatcher import Dispatcher

from planner.routing.warming import load_kernels


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("trials", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_an_interrupt_at_a_random_moment_changes_no_later_answer(trials):
    load_kernels()
    command = [sys.executable, "-m", "tests.support.interrupting", str(trials)]
    child = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert (child.returncode, child.stdout) == (0, f"{trials}\n"), child.stderr[-2000:]


def test_kernels_return_only_numbers_to_python():
    """To return anything else numba runs Python code, and it crashes if an interrupt lands there."""
    load_kernels()
    modules = [module for name, module in sys.modules.items() if name.startswith("planner.kernels")]
    kernels = {
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    }
    public = [kernel for kernel in kernels if not kernel.__name__.startswith("_")]
    entries = [kernel for kernel in public if not kernel.targetoptions.get("no_cpython_wrapper")]
    assert sum(len(kernel.signatures) for kernel in entries) > 20
    for kernel in entries:
        for result in (signature.return_type for signature in kernel.nopython_signatures):
            parts = result if isinstance(result, types.BaseAnonymousTuple) else [result]
            assert all(isinstance(part, types.Number | types.Boolean | types.NoneType) for part in parts), (
                kernel
            )
