"""Let a client follow a fit or a back-test while its request is under way."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, Field

from planner.readers.observations.sources import Progress, no_progress

router = APIRouter(prefix="/v1/progress", tags=["fitting"])
_LONGEST_ID = 64


class Stage(BaseModel):
    stage: str = Field(description="`reading`, `matching`, `fitting` or `testing`; `idle` before and after.")
    share: float = Field(description="Of the stage that is done.")


_under_way: dict[str, Stage] = {}


def _reporter(
    progress_id: Annotated[
        str | None,
        Query(max_length=_LONGEST_ID, description="Any text of your own, to follow at /v1/progress/{id}."),
    ] = None,
) -> Iterator[Progress]:
    def report(stage: str, share: float) -> None:
        _under_way[str(progress_id)] = Stage(stage=stage, share=share)

    try:
        yield report if progress_id else no_progress
    finally:
        _under_way.pop(progress_id or "", None)


Reporter = Annotated[Progress, Depends(_reporter)]


@router.get("/{progress_id}")
async def get_progress(progress_id: Annotated[str, Path(max_length=_LONGEST_ID)]) -> Stage:
    """Of the request with this `progress_id`. Only the process that is answering it knows."""
    return _under_way.get(progress_id, Stage(stage="idle", share=0))
