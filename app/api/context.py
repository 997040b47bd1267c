"""What handlers need from the running application."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypeVar

import fastapi
from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request, UploadFile

from app.errors import OverloadedError
from app.metrics import SEARCHES
from app.services.container import Services
from app.settings import Settings
from planner import Router
from planner.routing.cancel import Cancellation

MAX_QUERY_BYTES = 8 << 20
MAX_UPLOAD_BYTES = 1 << 30
_SMALL_BODY_BYTES = 256 << 10
Reply = TypeVar("Reply")


class Turns:
    """Lets so many requests do some kind of work at once, and refuses those that wait too long."""

    def __init__(self, count: int, wait_s: float, work: str) -> None:
        self._free, self._wait_s, self._work = asyncio.Semaphore(count), wait_s, work

    async def __aenter__(self) -> None:
        try:
            async with asyncio.timeout(self._wait_s):
                await self._free.acquire()
        except TimeoutError:
            raise OverloadedError(f"too many {self._work} are under way; try again shortly") from None

    async def __aexit__(self, *_: object) -> None:
        self._free.release()


class Capacity:
    """Searches have threads of their own, so that they never hold up other requests."""

    def __init__(self, settings: Settings) -> None:
        self.searches = Turns(settings.search_threads, settings.search_wait_s, "searches")
        self.search_threads = CapacityLimiter(settings.search_threads)
        self.uploads = Turns(settings.uploads_at_once, settings.upload_wait_s, "large uploads")


@dataclass(frozen=True)
class Context:
    services: Services
    capacity: Capacity
    request: Request

    async def ask(self, network: str, question: Callable[[Router], Reply]) -> Reply:
        return await self.compute(lambda: question(self.services.networks.router(network)))

    async def compute(self, work: Callable[[], Reply]) -> Reply:
        """Search or infer, and stop if the client hangs up. The request's body must have been read."""
        cancellation = Cancellation()

        def answer() -> Reply:
            with cancellation:
                return work()

        async def cancel_on_hang_up() -> None:
            while (await self.request.receive())["type"] != "http.disconnect":
                pass
            cancellation.cancel()

        watcher = asyncio.create_task(cancel_on_hang_up())
        try:
            with SEARCHES.track_inprogress():
                async with self.capacity.searches:
                    return await to_thread.run_sync(answer, limiter=self.capacity.search_threads)
        finally:
            watcher.cancel()
            cancellation.cancel()  # at shutdown, the thread would outlive its request


async def take_turn_to_upload(request: Request) -> AsyncIterator[None]:
    """Reading a file takes many times its size in memory. Small requests need no turn."""
    size = inf if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))
    async with request.state.capacity.uploads if size > _SMALL_BODY_BYTES else nullcontext():
        yield


async def _context(request: Request) -> Context:
    return Context(request.state.services, request.state.capacity, request)


App = Annotated[Context, Depends(_context)]
NetworkReference = Annotated[str, fastapi.Path(description="An id, or a name for its newest version.")]


@contextmanager
def saved(upload: UploadFile) -> Iterator[Path]:
    """An upload as a temporary file. Its own name is never used as a path."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        yield path
