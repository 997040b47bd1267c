"""Fit and back-test."""

from typing import Annotated

from fastapi import APIRouter, File

from app.api.context import MAX_UPLOAD_BYTES, App, NetworkReference, saved_sources
from app.api.progress import Reporter
from app.schemas.fitting import BacktestForm, BacktestReply, FitForm
from app.schemas.networks import NetworkSummary
from planner.backtesting.backtest import backtest
from planner.backtesting.plot import reliability_plot

router = APIRouter(prefix="/v1/networks/{network}", tags=["fitting"])


@router.post("/fit", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def fit_network(
    network: NetworkReference, form: Annotated[FitForm, File()], app: App, progress: Reporter
) -> NetworkSummary:
    """Store a new network whose travel times and correlation are learned from observations."""
    with saved_sources(form.file) as files:
        return app.services.networks.fit(
            network, files, progress=progress, executor=app.request.state.matching_executor, **form.options()
        )


@router.post("/backtest", max_body_size=MAX_UPLOAD_BYTES)
def backtest_network(
    network: NetworkReference, form: Annotated[BacktestForm, File()], app: App, progress: Reporter
) -> BacktestReply:
    """Test the network's promises against observations or trips that it was not fitted to."""
    with saved_sources(form.file) as files:
        report = backtest(
            app.services.networks.network(network),
            files,
            progress,
            executor=app.request.state.matching_executor,
            **form.options(),
        )
    return BacktestReply(**vars(report), plot_svg=reliability_plot(report).decode())
