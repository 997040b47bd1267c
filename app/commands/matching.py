"""Match GPS pings to a network."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands import console, outputs
from app.commands.console import NetworkName
from app.commands.reading import Columns, DateOrder, DecimalMark, StopSeconds, reading_options, say_report
from app.commands.trips import stored

if TYPE_CHECKING:
    from planner.routing.match import MatchedTrip

commands = typer.Typer()

_SHOWN_TRIPS, _DRAWN_TRIPS = 10, 300


@commands.command()
def match(
    network: NetworkName,
    files: Annotated[list[Path], console.input_file("CSV, XLSX, Parquet or GPX, with time, lon and lat.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the trips: .geojson, .csv, .parquet or .json.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw them on the map: .png, .svg or .pdf.")] = None,
    stop_s: StopSeconds = None,
    noise_m: Annotated[float | None, typer.Option(help="The GPS error. Default: estimated.")] = None,
    max_kph: Annotated[float | None, typer.Option(help="The highest speed believed. Default: 250.")] = None,
    column: Columns = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the trips or, with -o, the report.")] = False,
) -> None:
    """Find the roads that GPS pings were sent from, and cut them into trips."""
    from app.jobs.matching import matching_executor
    from app.services.exports.trips import TRIP_EXPORTS
    from planner.matching.reports import MatchReport
    from planner.routing.match import match_files

    options = reading_options(column, date_order=date_order, decimal_mark=decimal_mark)
    options |= console.given(stop_s=stop_s, noise_m=noise_m, max_kph=max_kph)
    report, first_pings = MatchReport(), []
    first_trips: list[MatchedTrip] = []
    with console.services(as_json) as services, ExitStack() as stack:
        kind: Any = outputs.kind_of(output, tuple(TRIP_EXPORTS), "--output") if output else "json"
        image_kind: Any = plot and outputs.kind_of(plot, outputs.PICTURE_KINDS, "--plot")
        outputs.check_not_input(output, files)
        results, image = (path and stack.enter_context(outputs.output_file(path)) for path in (output, plot))
        router = services.networks.router(stored(services, network))
        advance = stack.enter_context(console.progress_bar("Matching"))

        def progress(stage: str, share: float) -> None:
            advance(share if stage == "reading" else 1 + 9 * share, 10)

        def batches() -> Iterator[list["MatchedTrip"]]:
            executor = matching_executor(services.settings)
            for arrays, trips in match_files(
                router.topology, list(files), report, progress, executor, **options
            ):
                if drawn := trips[: _DRAWN_TRIPS - len(first_trips)]:
                    first_trips.extend(drawn)
                    first_pings.append(arrays.point[: arrays.first_ping[len(drawn)]])
                yield trips

        if results or as_json:
            TRIP_EXPORTS[kind].write(batches(), report, results or sys.stdout.buffer)
        else:
            for _ in batches():
                pass
        if image:
            from app.commands.plots.matching import plot_trips  # slow to import

            plot_trips(router.network, first_trips, first_pings, report, image, image_kind)
    if not as_json:
        _say_trips(first_trips[:_SHOWN_TRIPS], report.trips)
        say_report(report)
    elif output:
        console.print_json(report)


def _say_trips(trips: list["MatchedTrip"], count: int) -> None:
    rows = [
        [
            trip.vehicle_id,
            trip.trip_id,
            f"{trip.depart_at:%Y-%m-%d %H:%M:%S}",
            f"{(trip.duration_s or 0) / 60:.1f}",
            f"{trip.distance_m / 1000:.2f}",
            trip.ping_count,
        ]
        for trip in trips
    ]
    console.print_table(["Vehicle", "Trip", "Departure", "Minutes", "km", "Pings"], rows)
    if count > len(trips):
        console.say(f"And {count - len(trips):,} more, which --output saves.")
