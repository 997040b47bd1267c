"""Fit and back-test."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from app.services.networks import NetworkService
    from planner.fitting.reports import Progress, RowCounts

commands = typer.Typer()

_Network = Annotated[str, typer.Argument(help="A stored network's id or name.")]
_Files = Annotated[
    list[Path],
    typer.Argument(exists=True, dir_okay=False, help="CSV, gzipped CSV, Parquet or a zip of them."),
]
_Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="OURS=THEIRS", help="The file's name for a column, as in edge_id=link."),
]
_DateOrder = Annotated[str | None, typer.Option(help="day_first or month_first, for dates like 02/03/2027.")]
_DecimalMark = Annotated[str | None, typer.Option(help="point or comma, for numbers like 1,234.")]
_Json = Annotated[bool, typer.Option("--json", help="Print the whole report as JSON.")]
_SHOWN_FAULTS = 3


@commands.command()
def fit(
    network: _Network,
    files: _Files,
    name: Annotated[str | None, typer.Option(help="Default: a new version under the same name.")] = None,
    column: _Columns = None,
    date_order: _DateOrder = None,
    decimal_mark: _DecimalMark = None,
    as_json: _Json = False,
) -> None:
    """Learn a network's travel times from observations, and store the result."""
    options = _options(column, date_order, decimal_mark)
    with _working() as (networks, progress):
        summary = networks.fit(network, list(files), name=name, progress=progress, **options)
    if as_json or not (report := summary.fit):
        typer.echo(summary.model_dump_json(indent=2))
        return
    typer.echo(f"Stored {summary.id}" + (f" as {summary.name}." if summary.name else "."))
    typer.echo(
        f"Fitted {report.fitted_edges:,} of {summary.edge_count:,} edges from {report.days} days; "
        f"correlation {summary.correlation} ({report.correlation_source})."
    )
    _echo_rows(report)


@commands.command()
def backtest(
    network: _Network,
    files: _Files,
    plot: Annotated[Path | None, typer.Option(help="Save the reliability plot: .svg, .png or .pdf.")] = None,
    max_journeys: Annotated[int | None, typer.Option(help="Default: 3000.")] = None,
    column: _Columns = None,
    date_order: _DateOrder = None,
    decimal_mark: _DecimalMark = None,
    as_json: _Json = False,
) -> None:
    """Test a network's promises against observations that it was not fitted to."""
    import msgspec

    import planner
    from planner.fitting.correlation import PROMISES
    from planner.fitting.plot import LABELS, reliability_plot

    if plot and (plot.suffix.lower() not in (".svg", ".png", ".pdf") or not plot.parent.is_dir()):
        raise typer.BadParameter(
            "name a .svg, .png or .pdf file in a folder that exists", param_hint="--plot"
        )
    options = _options(column, date_order, decimal_mark)
    options |= {} if max_journeys is None else {"max_journeys": max_journeys}
    with _working() as (networks, progress):
        report = planner.backtest(networks.router(network).network, list(files), progress, **options)
    if plot:
        plot.write_bytes(reliability_plot(report, plot.suffix[1:].lower()))
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(report)))
        return
    typer.echo(
        f"{report.journeys:,} {report.journey_source} on {report.days} days. In time, with a 95% interval:"
    )
    typer.echo(f"{'Promised':22}" + "".join(f"{level:<18.0%}" for level in PROMISES) + "Pinball loss")
    for score in report.scores:
        shown = (promise for promise in score.promises if promise.confidence in PROMISES)
        shares = (f"{p.met:.1%} ({100 * p.met_low:.0f}-{100 * p.met_high:.0f})".ljust(18) for p in shown)
        typer.echo(f"{LABELS[score.model]:22}{''.join(shares)}{score.pinball_loss_s:.1f} s")
    _echo_rows(report)


def _options(pairs: list[str] | None, date_order: str | None, decimal_mark: str | None) -> dict[str, Any]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write it as OURS=THEIRS, such as edge_id=link", param_hint="--column")
    columns = dict(pair.split("=", 1) for pair in pairs or ())
    return {"columns": columns, "date_order": date_order, "decimal_mark": decimal_mark}


@contextmanager
def _working() -> Iterator[tuple["NetworkService", "Progress"]]:
    import rich.console
    import rich.markup
    import rich.progress

    from app.services.container import open_services
    from app.settings import Settings
    from planner.errors import PlannerError

    console = rich.console.Console(stderr=True)
    bar = rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Loading")

    def show(stage: str, share: float) -> None:
        bar.update(task, description=rich.markup.escape(stage), completed=100 * share)

    try:
        with open_services(Settings()) as services, bar:
            yield services.networks, show
    except PlannerError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


def _echo_rows(counts: "RowCounts") -> None:
    typer.echo(
        f"Rows: {counts.matched:,} matched, {counts.unmatched:,} unmatched, {counts.rejected:,} rejected."
    )
    for fault in counts.unmatched_examples[:_SHOWN_FAULTS] + counts.rejected_examples[:_SHOWN_FAULTS]:
        typer.echo(f"  {fault.file}, line {fault.line}: {fault.reason}")
    for note in counts.notes:
        typer.echo(note)
