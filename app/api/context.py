"""What handlers need from the running application."""

import asyncio
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypeVar

import fastapi
from fastapi import Depends, Request, UploadFile

from app.api.capacity import Capacity
from app.metrics import SEARCHES
from app.services.container import Services
from planner import Router
from planner.cancel import Cancellation
from planner.readers.observations.sources import Source

MAX_QUERY_BYTES = 8 << 20
MAX_READINGS_BYTES = 64 << 20
MAX_UPLOAD_BYTES = 1 << 30
Reply = TypeVar("Reply")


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
                    return await asyncio.get_running_loop().run_in_executor(
                        self.capacity.search_threads, copy_context().run, answer
                    )
        finally:
            watcher.cancel()
            cancellation.cancel()  # at shutdown, the thread would outlive its request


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


@contextmanager
def saved_sources(uploads: list[UploadFile]) -> Iterator[list[Source]]:
    with ExitStack() as stack:
        yield [(stack.enter_context(saved(upload)), (upload.filename or "file")[:120]) for upload in uploads]
