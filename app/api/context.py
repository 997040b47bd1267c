"""What handlers need from the running application."""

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

from app.services.container import Services
from planner import Router

MAX_QUERY_BYTES = 8 << 20
MAX_UPLOAD_BYTES = 1 << 30
Reply = TypeVar("Reply")


@dataclass(frozen=True)
class Context:
    services: Services
    search_threads: CapacityLimiter

    async def ask(self, network: str, question: Callable[[Router], Reply]) -> Reply:
        """Run a search on threads of their own, so that searches never hold up other requests."""

        def answer() -> Reply:
            return question(self.services.networks.router(network))

        return await to_thread.run_sync(answer, limiter=self.search_threads)


async def _context(request: Request) -> Context:
    context: Context = request.state.context
    return context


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
