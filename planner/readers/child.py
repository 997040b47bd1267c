"""Call a function in a process of its own, whose time and memory can be limited."""

import os
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, get_type_hints

import msgspec

from planner import errors

Result = TypeVar("Result")
# Each thread's stack and buffers would count against the memory.
_FEW_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OSMIUM_POOL_THREADS": "2"}


class ChildDiedError(Exception):
    """It crashed or passed a limit. The message is the last line that it printed."""


class _Order(msgspec.Struct):
    module: str
    function: str
    arguments: tuple[Any, ...]
    memory_bytes: int | None
    cpu_s: int | None
    file_bytes: int | None


class _Outcome(msgspec.Struct):
    result: msgspec.Raw
    fault: str | None  # the name of one of the planner's errors, whose message is then the result


def call_in_child(
    function: Callable[..., Result],
    *arguments: object,
    wall_s: float | None = None,
    memory_bytes: int | None = None,
    cpu_s: int | None = None,
    file_bytes: int | None = None,
) -> Result:
    """The arguments must be plain data. Raises `subprocess.TimeoutExpired` after `wall_s`."""
    order = _Order(function.__module__, function.__name__, arguments, memory_bytes, cpu_s, file_bytes)
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=msgspec.msgpack.encode(order),
        capture_output=True,
        timeout=wall_s,
        env=os.environ | _FEW_THREADS | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if child.returncode:
        last_line = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildDiedError(last_line or f"exit code {child.returncode}")
    outcome = msgspec.msgpack.decode(child.stdout, type=_Outcome)
    if outcome.fault:
        raise getattr(errors, outcome.fault)(msgspec.msgpack.decode(outcome.result))
    return msgspec.msgpack.decode(outcome.result, type=get_type_hints(function)["return"])


def _carry_out(order: _Order) -> dict[str, object]:
    function = getattr(import_module(order.module), order.function)
    if sys.platform == "linux":
        import resource

        limits = {resource.RLIMIT_DATA: order.memory_bytes, resource.RLIMIT_CPU: order.cpu_s}
        limits |= {resource.RLIMIT_FSIZE: order.file_bytes, resource.RLIMIT_CORE: 0}
        for kind, limit in limits.items():
            inherited = resource.getrlimit(kind)[0]
            if limit is not None and (inherited == resource.RLIM_INFINITY or limit < inherited):
                resource.setrlimit(kind, (limit, limit))
    try:
        return {"result": function(*order.arguments), "fault": None}
    except errors.PlannerError as error:
        return {"result": str(error), "fault": type(error).__name__}


if __name__ == "__main__":
    _order = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=_Order)
    sys.stdout.buffer.write(msgspec.msgpack.encode(_carry_out(_order)))
