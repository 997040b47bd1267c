"""Share workspaces among threads, and keep no more of them than the cores can use."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from planner.cores import usable_cores
from planner.errors import PlannerError
from planner.traffic.workspace import Workspace

# Two a core keep the cores busy while some searches wait for the GIL.
_CAPACITY = 2 * usable_cores()
# While every core is busy, waiting loses nothing. After this long, the searches ahead are taken to be long.
_PATIENCE_S = 0.25


class WorkspacePool:
    """It takes no lock that an interrupt could leave held. A lost permit is replaced after one wait."""

    def __init__(
        self, make: Callable[[], Workspace], capacity: int = _CAPACITY, patience_s: float | None = _PATIENCE_S
    ) -> None:
        self._make, self._capacity, self._patience_s = make, capacity, patience_s
        self._idle, self._permits = deque[Workspace](maxlen=capacity), SimpleQueue[None]()
        for _ in range(capacity):
            self._permits.put(None)

    @contextmanager
    def borrow(self) -> Iterator[Workspace]:
        """Only the planner's own errors leave a workspace clean, so after any other it is dropped."""
        with suppress(Empty):
            self._permits.get(timeout=self._patience_s)
        try:
            workspace = self._take()
            try:
                yield workspace
            except PlannerError:
                self._idle.append(workspace)
                raise
            self._idle.append(workspace)
        finally:
            if self._permits.qsize() < self._capacity:
                self._permits.put(None)

    def _take(self) -> Workspace:
        with suppress(IndexError):
            return self._idle.pop()  # the one used last, whose memory is warm
        return self._make()
