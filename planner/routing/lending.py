"""Lend workspaces to threads, and keep no more of them than the cores can use."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition

from planner.routing.workspace import Workspace

# Two a core keep the cores busy while some searches wait for the GIL.
_KEPT = 2 * (os.cpu_count() or 1)
# While every core is busy, waiting loses nothing. After this long, the searches ahead are taken to be long.
_PATIENCE_S = 0.25


class Lender:
    def __init__(self, make: Callable[[], Workspace]) -> None:
        self._make, self._returned = make, Condition()
        self._idle, self._lent = list[Workspace](), 0

    @contextmanager
    def lend(self) -> Iterator[Workspace]:
        with self._returned:
            self._returned.wait_for(lambda: self._idle or self._lent < _KEPT, _PATIENCE_S)
            workspace = self._idle.pop() if self._idle else None
            self._lent += 1
        try:
            workspace = workspace or self._make()
            yield workspace
        finally:
            with self._returned:
                self._lent -= 1
                if workspace and len(self._idle) < _KEPT:
                    self._idle.append(workspace)
                self._returned.notify()
