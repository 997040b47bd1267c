"""Whether the service is up, and how it is doing."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from pydantic import BaseModel

from app.api.context import App
from app.errors import DatabaseUnavailableError
from app.metrics import counted
from app.services.container import Services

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
    text = generate_latest(counted()) + generate_latest(_StoredFigures(app.services))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _StoredFigures:
    """These are read afresh for each scrape, and are empty while the database is away."""

    services: Services

    def collect(self) -> list[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("betimes_jobs", "Unfinished jobs in the database.", labels=["status"])
        ages = GaugeMetricFamily(
            "betimes_feed_age_seconds", "From a network's newest reading until now.", labels=["network"]
        )
        coverages = GaugeMetricFamily(
            "betimes_promise_coverage",
            "The share of recent promises that held.",
            labels=["network", "confidence"],
        )
        with suppress(DatabaseUnavailableError):
            for status, count in self.services.jobs.count_unfinished().items():
                jobs.add_metric([status], count)
            for network, age_s in self.services.traffic.feed_ages_s().items():
                ages.add_metric([network], age_s)
            for network, coverage in self.services.traffic.coverages().items():
                for confidence, share in coverage.items():
                    coverages.add_metric([network, confidence], share)
        return [jobs, ages, coverages]
