"""Fit and back-test."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands import console, outputs
from app.commands.console import AsJson, NetworkName, say
from app.commands.reading import (
    Columns,
    DateOrder,
    DecimalMark,
    StopSeconds,
    reading_options,
    say_rows,
    stage_progress,
)
from app.commands.trips import LiveRegimes, stored

if TYPE_CHECKING:
    from app.schemas.networks import NetworkSummary

commands = typer.Typer()

_Files = Annotated[
    list[Path], console.input_file("Pings, trips or readings: CSV, XLSX, Parquet, GPX or a zip file.")
]
NewName = Annotated[str | None, typer.Option(help="Default: a new version under the same name.")]
Holidays = Annotated[
    str | None,
    typer.Option(help="PT, DE-BW, dates with commas between them, or none. Default: by the time zone."),
]


@commands.command()
def fit(
    network: NetworkName,
    files: _Files,
    name: NewName = None,
    holidays: Holidays = None,
    column: Columns = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    stop_s: StopSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Learn a network's travel times from observations, and store the result."""
    from app.jobs.matching import matching_executor
    from app.schemas.fitting import holiday_options

    options = reading_options(column, date_order=date_order, decimal_mark=decimal_mark, stop_s=stop_s)
    with console.services(as_json) as services, stage_progress("Fitting") as progress:
        options |= holiday_options(holidays) | {"executor": matching_executor(services.settings)}
        summary = services.networks.fit(
            stored(services, network), list(files), name=name, progress=progress, **options
        )
    print_fit(summary, as_json)


def print_fit(summary: "NetworkSummary", as_json: bool) -> None:
    if as_json or not (report := summary.fit):
        console.print_json(summary)
        return
    say(f"Stored {summary.id}" + (f" as {summary.name}." if summary.name else "."))
    say(
        f"Fitted {report.fitted_edges:,} of {summary.edge_count:,} edges from {report.days} days; "
        f"correlation {summary.correlation} ({report.correlation_source})."
    )
    if report.inferred_edges:
        say(f"Another {report.inferred_edges:,} edges learned from similar and nearby roads.")
    say_rows(report)


@commands.command()
def backtest(
    network: NetworkName,
    files: _Files,
    plot: Annotated[Path | None, typer.Option(help="Save the reliability plot: .svg, .png or .pdf.")] = None,
    replay: Annotated[
        bool,
        typer.Option("--replay", help="Feed the files as live readings, and promise with what was known."),
    ] = False,
    live_regimes: LiveRegimes = False,
    max_journeys: Annotated[int | None, typer.Option(help="Default: 3000.")] = None,
    column: Columns = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    stop_s: StopSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Test a network's promises against observations that it was not fitted to."""
    import planner
    from app.jobs.matching import matching_executor
    from planner.backtesting.plot import LABELS, reliability_plot
    from planner.fitting.calibration.correlation import PROMISES

    if plot and plot.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise typer.BadParameter("name a .svg, .png or .pdf file", param_hint="--plot")
    options = reading_options(
        column, date_order=date_order, decimal_mark=decimal_mark, stop_s=stop_s, max_journeys=max_journeys
    )
    with console.services(as_json) as services, stage_progress("Testing") as progress, ExitStack() as stack:
        image = stack.enter_context(outputs.output_file(plot)) if plot else None
        options |= {
            "replay": replay,
            "live_regimes": live_regimes,
            "executor": matching_executor(services.settings),
        }
        report = planner.backtest(
            services.networks.network(stored(services, network)), list(files), progress, **options
        )
        if plot and image:
            image.write(reliability_plot(report, plot.suffix[1:].lower()))
    if as_json:
        console.print_json(report)
        return
    say(f"{report.journeys:,} {report.journey_source} on {report.days} days. In time, with a 95% interval:")
    rows = []
    scores = {LABELS[score.model]: score for score in report.scores}
    others = {"Recommended routes": report.recommended, "Routes as driven": report.driven}
    scores |= {label: score for label, score in others.items() if score and score != report.scores[0]}
    scores |= {f"Morning peaks, {month}": score for month, score in report.morning_peaks.items() if replay}
    for label, score in scores.items():
        shown = (promise for promise in score.promises if promise.confidence in PROMISES)
        shares = (f"{p.met:.1%} ({100 * p.met_low:.0f}–{100 * p.met_high:.0f})" for p in shown)
        rows.append([label, *shares, f"{score.pinball_loss_s:.1f} s"])
    console.print_table(["Promised", *(f"{level:.0%}" for level in PROMISES), "Pinball loss"], rows)
    say_rows(report)
