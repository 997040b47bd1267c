"""Whether the service is up, and how it is doing."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from app.api.context import App
from app.errors import DatabaseUnavailableError
from app.metrics import JOBS

router = APIRouter(tags=["service"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> Health:
    """Answers whenever the process does, whatever the state of the database. It needs no key."""
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(app: App) -> PlainTextResponse:
    """In Prometheus's text format."""
    JOBS.clear()
    with suppress(DatabaseUnavailableError):
        for status, count in app.services.jobs.count_unfinished().items():
            JOBS.labels(status).set(count)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_LATEST)
