"""Print the travel times between many places."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from app.commands import console, reading, trips
from app.commands.console import AsJson, NetworkName
from app.commands.outputs import PlainCsv
from app.commands.planning import FIRST_RUN

commands = typer.Typer()


@commands.command()
def matrix(
    network: NetworkName,
    file: Annotated[Path, console.input_file("Places: id, lon and lat, or only id for nodes.")],
    destinations: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Another such table. Default: the same.")
    ] = None,
    depart_at: trips.DepartAt = None,
    confidence: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Such as 90%. Without it, cells are means.")
    ] = None,
    prove: Annotated[bool, typer.Option(help="Unproven cells are much quicker, and still safe.")] = True,
    distances: Annotated[bool, typer.Option("--distances", help="Print metres, and not seconds.")] = False,
    live: trips.Live = True,
    live_regimes: trips.LiveRegimes = False,
    regimes_from: trips.RegimesFrom = None,
    avoid: trips.Avoid = None,
    closures: trips.Closures = None,
    vehicle: trips.VehicleKind = None,
    height_m: trips.Size = None,
    width_m: trips.Size = None,
    length_m: trips.Size = None,
    weight_t: trips.Size = None,
    max_kph: trips.MaxSpeed = None,
    time_limit_s: Annotated[float | None, typer.Option(help="For all the proofs. Default: 300.")] = None,
    column: reading.Columns = None,
    decimal_mark: reading.DecimalMark = None,
    plain_csv: PlainCsv = False,
    as_json: AsJson = False,
) -> None:
    """Print the seconds from each place to each, as CSV."""
    from app.commands.typed import read_avoided, read_timed_fields
    from app.schemas.routes import MatrixRequest
    from app.schemas.tables import TableLayout
    from app.services.exports.spreadsheets import PLAIN_CSV, csv_rows
    from app.services.routes import answer_query
    from app.services.tables.places import read_places
    from planner.fields import parse

    with console.services(as_json) as services:
        layout = parse(TableLayout, reading.layout_fields(column, None, decimal_mark))
        read = partial(read_places, layout=layout, is_timed=depart_at is not None)
        starts = read(file, label="file")
        ends = read(destinations, label="--destinations") if destinations else starts._replace(notes=[])
        rows, columns = starts.places, ends.places
        with console.progress_bar(f"Searching ({FIRST_RUN})"):
            router = services.networks.router(trips.stored(services, network))
            fields = console.given(
                origins=[place for _, place in rows],
                destinations=[place for _, place in columns],
                prove=prove,
                time_limit_s=time_limit_s,
            )
            fields |= read_timed_fields(depart_at, None, confidence, closures or [], router.model.zone)
            fields |= read_avoided(avoid or [], router.network)
            fields |= trips.traffic_fields(live, live_regimes, regimes_from)
            fields |= trips.driving_fields(vehicle, height_m, width_m, length_m, weight_t, max_kph, False)
            reply = answer_query(services.models, router, router.matrix, parse(MatrixRequest, fields))
    for note in starts.notes + ends.notes:
        console.remark(note, "dim")
    if as_json:
        console.print_json(reply)
        return
    table: list[list[Any]] = [["id", *(console.printable(name) for name, _ in columns)]]
    for (name, _), cells in zip(rows, reply.distances_m if distances else reply.values_s, strict=True):
        table.append([console.printable(name), *(cell and round(cell, 1) for cell in cells)])
    sys.stdout.buffer.write(csv_rows(table, PLAIN_CSV if plain_csv else starts.csv_style, are_first=True))
    for note in reply.notes:
        console.remark(note, "dim")
