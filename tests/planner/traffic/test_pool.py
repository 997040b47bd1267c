"""Workspaces are shared out among threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from planner.errors import NoRouteError
from planner.traffic.pool import WorkspacePool


def pool_of_numbers(patience_s):
    return WorkspacePool(count(1).__next__, capacity=2, patience_s=patience_s)


def borrow_at_once(pool, borrowers):
    with ExitStack() as stack:
        return {stack.enter_context(pool.borrow()) for _ in range(borrowers)}


def test_short_searches_take_turns_with_the_kept_workspaces():
    pool = pool_of_numbers(patience_s=None)
    with ThreadPoolExecutor(1) as threads:
        with pool.borrow(), pool.borrow():
            third = threads.submit(borrow_at_once, pool, 1)
            with pytest.raises(TimeoutError):
                third.result(timeout=0.05)
        assert third.result() <= {1, 2}


def test_long_searches_hold_nobody_up_and_the_surplus_is_not_kept():
    pool = pool_of_numbers(patience_s=0.001)
    first = borrow_at_once(pool, 5)
    assert len(first) == 5
    assert len(first & borrow_at_once(pool, 5)) == 2


@pytest.mark.parametrize(
    ("error", "next_workspace"), [(NoRouteError, 1), (KeyboardInterrupt, 2), (MemoryError, 2)]
)
def test_a_workspace_is_used_again_only_after_the_planner_s_own_errors(error, next_workspace):
    pool = pool_of_numbers(patience_s=None)
    with pytest.raises(error), pool.borrow():
        raise error
    assert borrow_at_once(pool, 1) == {next_workspace}
