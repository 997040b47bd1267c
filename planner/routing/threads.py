"""Share one query's work among the cores.

An interrupt can leave the locks of `threading` and of its executors broken, so only primitives are used.
"""

from _thread import start_new_thread
from collections import deque
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from planner.cores import usable_cores
from planner.routing.context import QueryContext
from planner.traffic.pool import WorkspacePool

Result = TypeVar("Result")


def on_all_cores(
    context: QueryContext, work: Callable[[QueryContext, int], Result], count: int
) -> list[Result]:
    """Do some numbered pieces of work, each with a workspace that no other is using."""
    numbers, finished = iter(range(count)), SimpleQueue[tuple[int, Result] | Exception]()

    def work_through(own: QueryContext) -> None:
        for number in numbers:
            finished.put((number, work(own, number)))

    def assist(workspaces: WorkspacePool) -> None:
        try:
            with workspaces.borrow() as workspace, workspace.arena:
                work_through(replace(context, workspace=workspace))
        except Exception as fault:
            deque(numbers, 0)
            finished.put(fault)

    try:
        if context.workspaces:
            for _ in range(min(count, usable_cores()) - 1):
                # With this thread's variables, it is cancelled too.
                start_new_thread(partial(copy_context().run, assist, context.workspaces), ())
        work_through(context)
        results: dict[int, Result] = {}
        while len(results) < count:
            if isinstance(outcome := finished.get(), Exception):
                raise outcome
            results[outcome[0]] = outcome[1]
        return [results[number] for number in range(count)]
    finally:
        deque(numbers, 0)  # after a fault, the other threads begin nothing more
