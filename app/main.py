"""The application factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import Depends, FastAPI

from app.api import (
    fitting,
    health,
    jobs,
    matching,
    models,
    networks,
    osrm,
    page,
    progress,
    reliability,
    roads,
    routes,
    traffic,
)
from app.api.capacity import Capacity, take_turn_to_upload
from app.api.context import MAX_QUERY_BYTES
from app.api.middleware.body_limit import BodyLimitProblems
from app.api.middleware.guard import Guard, admit_named_sites
from app.api.middleware.tracing import Tracing
from app.api.openapi import DocumentedApi
from app.api.problems import DOCUMENTED_PROBLEMS, reply_with_problems
from app.jobs.matching import matching_executor
from app.jobs.runner import JobRunner
from app.services.container import Services, open_services
from app.services.traffic.expiry import expiring
from app.settings import Settings
from planner.routing.warming import load_kernels


def create_app(source: Settings | Services | None = None) -> FastAPI:
    """The application opens the services at start-up, unless it is given them, and closes them at the end."""
    settings = source.settings if isinstance(source, Services) else source or Settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        with source if isinstance(source, Services) else open_services(settings) as services:
            load_kernels()
            with JobRunner(services), expiring(services.traffic), closing(Capacity(settings)) as capacity:
                yield {
                    "services": services,
                    "capacity": capacity,
                    "matching_executor": matching_executor(settings),
                }

    app = DocumentedApi(
        title="Betimes",
        summary="Proven fastest routes under uncertain, time-dependent travel times.",
        version=version("betimes"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    reply_with_problems(app)
    app.add_middleware(BodyLimitProblems)
    app.add_middleware(Guard, settings)
    app.add_middleware(Tracing)
    admit_named_sites(app, settings)  # the outermost
    # A request is tried against each in turn, so the busiest come first.
    for resource in (
        routes,
        osrm,
        traffic,
        roads,
        matching,
        networks,
        fitting,
        reliability,
        progress,
        jobs,
        models,
    ):
        app.include_router(
            resource.router,
            responses=DOCUMENTED_PROBLEMS,
            max_body_size=MAX_QUERY_BYTES,
            dependencies=[Depends(take_turn_to_upload)]
            if resource in (networks, fitting, jobs, models)
            else [],
        )
    app.include_router(health.router, responses=DOCUMENTED_PROBLEMS)
    page.serve_pages(app)
    return app
