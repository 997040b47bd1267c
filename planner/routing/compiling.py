"""Compile kernels on all cores. numba compiles one at a time in a process, so others fill the cache too."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from numba.core import event

from planner.cores import usable_cores
from planner.kernels.runtime.jit import is_missing_from_cache
from planner.readers.child import call_in_child

_log = logging.getLogger(__name__)


@contextmanager
def compiling_beside(loaders: Mapping[Callable[[], None], Any]) -> Iterator[None]:
    """While the block runs, call each loader in another process if its kernel is missing from the cache.

    A process that fails costs only time, since whoever needs a kernel compiles it.
    """
    spare_cores, progress = usable_cores() - 1, event.install_listener("numba:compile", _Progress())
    with ThreadPoolExecutor(max(spare_cores, 1)) as pool, progress:
        for loader, kernel in loaders.items():
            if spare_cores and is_missing_from_cache(kernel):
                pool.submit(call_in_child, loader)
        try:
            yield
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class _Progress(event.Listener):  # type: ignore[misc]
    """Logs the kernels that Python calls, and not all that those call in turn."""

    _depth = 0

    def on_start(self, started: Any) -> None:
        if not self._depth:
            _log.info("Compiling %s", started.data["dispatcher"].py_func.__name__)
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
