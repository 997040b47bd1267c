"""What handlers need from the running application."""

import asyncio
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
Reply = TypeVar("Reply")


class SearchThreads:
    """Searches have threads of their own, so that they never hold up other requests."""

    def __init__(self, settings: Settings) -> None:
        self._wait_s, self._free = settings.search_wait_s, asyncio.Semaphore(settings.search_threads)
        self._limiter = CapacityLimiter(settings.search_threads)

    async def run(self, search: Callable[[], Reply]) -> Reply:
        with SEARCHES.track_inprogress():
            try:
                async with asyncio.timeout(self._wait_s):
                    await self._free.acquire()
            except TimeoutError:
                raise OverloadedError("all search threads are busy; try again shortly") from None
            try:
                return await to_thread.run_sync(search, limiter=self._limiter)
            finally:
                self._free.release()


@dataclass(frozen=True)
class Context:
    services: Services
    search_threads: SearchThreads
    request: Request

    async def ask(self, network: str, question: Callable[[Router], Reply]) -> Reply:
        """Run a search, and stop it if the client hangs up. The request's body must have been read."""
        cancellation = Cancellation()

        def answer() -> Reply:
            with cancellation:
                return question(self.services.networks.router(network))

        async def cancel_on_hang_up() -> None:
            while (await self.request.receive())["type"] != "http.disconnect":
                pass
            cancellation.cancel()

        watcher = asyncio.create_task(cancel_on_hang_up())
        try:
            return await self.search_threads.run(answer)
        finally:
            watcher.cancel()
            cancellation.cancel()  # at shutdown, the thread would outlive its request


async def _context(request: Request) -> Context:
    return Context(request.state.services, request.state.search_threads, request)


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
