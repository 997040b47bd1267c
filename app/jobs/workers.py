"""What a job needs from its workers, wherever they are."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from typing import NamedTuple


class UnreachableError(Exception):
    """The workers are elsewhere and do not answer. They may come back."""


class JobFiles(NamedTuple):
    """What each worker is sent once."""

    network: bytes
    traffic: bytes | None = None
    network_id: str = ""  # which the worker's machine may have prepared already


class Workers(NamedTuple):
    executor: Executor
    headcount: Callable[[], int]
    crash: type[Exception]  # what a chunk raises when its worker has died under it


# Takes a job's id, and its files.
ExecutorFactory = Callable[[str, JobFiles], AbstractContextManager[Workers]]
