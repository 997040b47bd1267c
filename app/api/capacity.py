"""How many searches and uploads may be under way. The rest wait for a while, and are then refused."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from math import inf

from fastapi import Request

from app.errors import OverloadedError
from app.settings import Settings

_SMALL_BODY_BYTES = 256 << 10


class _Turns:
    def __init__(self, count: int, wait_s: float, work: str) -> None:
        self._free, self._wait_s, self._work = asyncio.Semaphore(count), wait_s, work

    async def __aenter__(self) -> None:
        try:
            async with asyncio.timeout(self._wait_s if self._free.locked() else None):
                await self._free.acquire()
        except TimeoutError:
            raise OverloadedError(f"too many {self._work} are under way; try again shortly") from None

    async def __aexit__(self, *_: object) -> None:
        self._free.release()


class Capacity:
    """Searches have threads of their own, so that they never hold up other requests."""

    def __init__(self, settings: Settings) -> None:
        self.searches = _Turns(settings.search_threads, settings.search_wait_s, "searches")
        self.search_threads = ThreadPoolExecutor(settings.search_threads, "search")
        self.uploads = _Turns(settings.uploads_at_once, settings.upload_wait_s, "large uploads")
        # These have their own, since today's traffic cannot wait for a fit.
        self.feeds = _Turns(settings.uploads_at_once, settings.upload_wait_s, "uploads of readings")

    def close(self) -> None:
        self.search_threads.shutdown(wait=False)


async def take_turn_to_upload(request: Request) -> AsyncIterator[None]:
    async with _turn(request, request.state.capacity.uploads):
        yield


async def take_turn_to_feed(request: Request) -> AsyncIterator[None]:
    async with _turn(request, request.state.capacity.feeds):
        yield


def _turn(request: Request, turns: _Turns) -> AbstractAsyncContextManager[None]:
    """Reading a file takes many times its size in memory. Small requests need no turn."""
    size = inf if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))
    return turns if size > _SMALL_BODY_BYTES else nullcontext()
