"""A query's work is shared among threads."""

from threading import Barrier, get_ident

import pytest

from planner.routing import threads
from planner.routing.context import QueryContext
from planner.traffic.memory import SEARCH_MEMORY, Arena
from planner.traffic.pool import WorkspacePool


class Scratch:
    def __init__(self):
        self.arena = Arena(SEARCH_MEMORY)


@pytest.fixture
def context(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 3)
    return QueryContext(None, Scratch(), None, workspaces=WorkspacePool(Scratch))


def test_results_keep_their_order_and_no_two_threads_share_a_workspace(context):
    together = Barrier(3, timeout=60)

    def work(own, number):
        together.wait()
        return number, own.workspace

    numbers, workspaces = zip(*threads.on_all_cores(context, work, 6), strict=True)
    assert numbers == tuple(range(6))
    assert len(set(workspaces)) == 3


def test_a_fault_in_another_thread_is_raised(context):
    caller, together = get_ident(), Barrier(2, timeout=60)

    def work(own, number):
        together.wait()
        if get_ident() != caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        threads.on_all_cores(context, work, 2)
