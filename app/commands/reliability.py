"""Report how reliable the observed roads were."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.commands import console, outputs, reading
from app.commands.console import AsJson, NetworkName, print_table, say
from app.commands.trips import stored

if TYPE_CHECKING:
    from planner import Router
    from planner.analysis.reports import ReliabilityReport

commands = typer.Typer()

_SHOWN_EDGES = 10


def _day(description: str) -> object:
    return typer.Option(metavar="DATE", help=description)


@commands.command()
def reliability(
    network: NetworkName,
    files: Annotated[list[Path], console.input_file("Readings or pings, as for fit.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .geojson or .json file.")
    ] = None,
    table: Annotated[
        Literal["edges", "periods", "corridor", "changes", "corridor_changes"],
        typer.Option(help="What the CSV or GeoJSON holds."),
    ] = "edges",
    plot: Annotated[Path | None, typer.Option(help="Draw the map to a PNG, SVG or PDF.")] = None,
    measure: Annotated[Literal["lottr", "tttr"], typer.Option(help="What the map shows.")] = "lottr",
    corridor: Annotated[
        list[str] | None,
        typer.Option(metavar="EDGES", help="In order, with commas between them or repeated."),
    ] = None,
    origin: Annotated[
        str | None, typer.Option("--from", metavar="PLACE", help="With --to, makes a route the corridor.")
    ] = None,
    destination: Annotated[str | None, typer.Option("--to", metavar="PLACE")] = None,
    free_flow_s: Annotated[float | None, typer.Option(help="The corridor's. Default: as observed.")] = None,
    min_coverage: Annotated[
        float | None, typer.Option(help="The share of the corridor that a trip needs. Default: 0.8.")
    ] = None,
    after_from: Annotated[str | None, _day("Compares the days from this one with those before.")] = None,
    before_until: Annotated[str | None, _day("The last day that counts as before.")] = None,
    first_day: Annotated[str | None, _day("Leaves out earlier days.")] = None,
    last_day: Annotated[str | None, _day("Leaves out later days.")] = None,
    column: reading.Columns = None,
    date_order: reading.DateOrder = None,
    decimal_mark: reading.DecimalMark = None,
    stop_s: reading.StopSeconds = None,
    as_json: AsJson = False,
) -> None:
    """Rate observed roads by LOTTR and TTTR, a corridor by hour, or before against after."""
    import planner
    from app.jobs.matching import matching_executor
    from app.schemas.reliability import ReportView
    from app.services.exports.reliability import check_view, write_report
    from planner.analysis.reports import ReliabilityOptions
    from planner.fields import parse

    options = reading.reading_options(column, date_order=date_order, decimal_mark=decimal_mark, stop_s=stop_s)
    options |= console.given(first_day=first_day, last_day=last_day, after_from=after_from)
    options |= console.given(before_until=before_until, free_flow_s=free_flow_s, min_coverage=min_coverage)
    with console.services(as_json) as services, ExitStack() as stack:
        router = services.networks.router(stored(services, network))
        options |= console.given(corridor=_corridor(router, corridor, origin, destination))
        chosen, wanted = parse(ReliabilityOptions, options), []
        for path, kinds, option in (
            (output, ("csv", "geojson", "json"), "--output"),
            (plot, outputs.PICTURE_KINDS, "--plot"),
        ):
            if path:
                outputs.check_not_input(path, files, option)
                check_view(
                    view := ReportView(
                        format=outputs.kind_of(path, kinds, option), table=table, measure=measure
                    ),
                    chosen,
                )
                wanted.append((stack.enter_context(outputs.output_file(path)), view))
        with reading.stage_progress("Measuring") as progress:
            executor = matching_executor(services.settings)
            report = planner.reliability(router.network, list(files), progress, executor, **options)
        for file, view in wanted:
            file.write(write_report(report, router.network, view))
    (console.print_json if as_json else _print_report)(report)


def _corridor(
    router: "Router", texts: list[str] | None, origin: str | None, destination: str | None
) -> list[str] | None:
    from app.commands.typed import read_place
    from planner.errors import InvalidInputError

    network = router.network
    if origin and destination and not texts:
        ends = {"origin": read_place(origin, network), "destination": read_place(destination, network)}
        # A fixed time, so that the corridor is the same whenever the command is run.
        return router.route(ends, depart_at="2027-03-02T12:00", live=False).routes[0].edges
    if origin or destination:
        raise InvalidInputError("give either --corridor, or both --from and --to")
    return texts and [
        edge.strip()
        for text in texts
        for edge in ([text] if text in network.edges.numbers else text.split(","))
    ]


def _print_report(report: "ReliabilityReport") -> None:
    spans = {"All": report, "Before": report.before, "After": report.after}
    print_table(
        ["", "From", "To", "Edges", "Length with LOTTR below 1.5", "TTTR index"],
        [
            [
                name,
                s.first_day,
                s.last_day,
                f"{len(s.edges):,}",
                _share(s.reliable_share),
                f"{s.tttr_index:.2f}",
            ]
            for name, s in spans.items()
            if s
        ],
    )
    say("")
    if report.before:
        changed = sorted(report.changes, key=lambda edge: -abs(edge.lottr_change or 0))[:_SHOWN_EDGES]
        print_table(
            ["Most changed", "Name", "LOTTR before", "After", "TTTR before", "After"],
            [
                [
                    e.edge_id,
                    e.name,
                    *map(_ratio, (e.lottr_before, e.lottr_after, e.tttr_before, e.tttr_after)),
                ]
                for e in changed
            ],
        )
    else:
        worst = sorted(report.edges, key=lambda edge: -(edge.lottr or 0))[:_SHOWN_EDGES]
        print_table(
            ["Least reliable", "Name", "LOTTR", "TTTR"],
            [[edge.edge_id, edge.name, _ratio(edge.lottr), _ratio(edge.tttr)] for edge in worst],
        )
    say("")
    if report.corridor:
        _print_corridor(report)
    reading.say_rows(report)


def _print_corridor(report: "ReliabilityReport") -> None:
    say(f"The corridor takes {report.free_flow_s:,.0f} s in free flow.")
    if report.before:
        headers = ["Planning time index before", "After", "Buffer index before", "After"]
        rows = [
            [
                f"{h.days} {h.hour:02}:00",
                _ratio(h.planning_time_index_before),
                _ratio(h.planning_time_index_after),
                _share(h.buffer_index_before),
                _share(h.buffer_index_after),
            ]
            for h in report.corridor_changes
        ]
    else:
        headers = ["Trips", "Mean", "Planning time index", "Buffer index"]
        rows = [
            [
                f"{h.days} {h.hour:02}:00",
                f"{h.count:,}",
                f"{h.mean_s:,.0f} s",
                _ratio(h.planning_time_index),
                _share(h.buffer_index),
            ]
            for h in report.corridor
        ]
    print_table(["Leaving", *headers], rows)
    say("")


def _ratio(value: float | None) -> str | None:
    return None if value is None else f"{value:.2f}"


def _share(value: float | None) -> str | None:
    return None if value is None else f"{value:.1%}"
