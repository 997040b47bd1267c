"""Whether the service is up, and how it is doing."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from app.api.context import App
from app.errors import DatabaseUnavailableError
from app.metrics import COVERAGE, FEED_AGE, JOBS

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
    for gauge in (JOBS, FEED_AGE, COVERAGE):
        gauge.clear()
    with suppress(DatabaseUnavailableError):
        for status, count in app.services.jobs.count_unfinished().items():
            JOBS.labels(status).set(count)
        for network, age_s in app.services.traffic.feed_ages_s().items():
            FEED_AGE.labels(network).set(age_s)
        for network, coverage in app.services.traffic.coverages().items():
            for confidence, share in coverage.items():
                COVERAGE.labels(network, confidence).set(share)
    return PlainTextResponse(generate_latest(), media_type=CONTENT_TYPE_LATEST)
