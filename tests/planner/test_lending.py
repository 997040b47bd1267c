"""Workspaces are shared out among threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from planner.routing import lending


@pytest.fixture
def lender(monkeypatch):
    """Its workspaces are the numbers from 1 on."""
    monkeypatch.setattr(lending, "_KEPT", 2)
    return lending.Lender(count(1).__next__)


def borrow_at_once(lender, borrowers):
    with ExitStack() as stack:
        return {stack.enter_context(lender.lend()) for _ in range(borrowers)}


def test_short_searches_take_turns_with_the_kept_workspaces(lender, monkeypatch):
    monkeypatch.setattr(lending, "_PATIENCE_S", None)
    with ThreadPoolExecutor(1) as pool:
        with lender.lend(), lender.lend():
            third = pool.submit(borrow_at_once, lender, 1)
            with pytest.raises(TimeoutError):
                third.result(timeout=0.05)
        assert third.result() <= {1, 2}


def test_long_searches_hold_nobody_up_and_the_surplus_is_not_kept(lender, monkeypatch):
    monkeypatch.setattr(lending, "_PATIENCE_S", 0.001)
    first = borrow_at_once(lender, 5)
    assert len(first) == 5
    assert len(first & borrow_at_once(lender, 5)) == 2
