"""How many cores this process may keep busy."""

import os
from contextlib import suppress
from math import ceil
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")  # a container's, which sees all its host's cores


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # there may be no such file, or it may say `max`
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, ceil(quota / period))
    return cores
