"""Print the travel times between many places."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.commands import console, trips
from app.commands.console import AsJson, NetworkName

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
    as_json: AsJson = False,
) -> None:
    """Print the seconds from each place to each, as CSV."""
    from app.commands.typed import read_avoided, read_timed_fields
    from app.schemas.jobs import TableOptions
    from app.schemas.routes import MatrixRequest
    from app.services.job_exports import kept_as_text
    from app.services.job_tables import read_places
    from app.services.routes import answer_query
    from planner.fields import parse

    with console.services(as_json) as services:
        rows = read_places(file, TableOptions(network=network), "file")
        columns = (
            read_places(destinations, TableOptions(network=network), "--destinations")
            if destinations
            else rows
        )
        with console.progress_bar("Searching (the first run compiles for about a minute)"):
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
        if as_json:
            console.print_json(reply)
            return
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["id", *(kept_as_text(console.printable(name)) for name, _ in columns)])
        for (name, _), cells in zip(rows, reply.distances_m if distances else reply.values_s, strict=True):
            writer.writerow(
                [kept_as_text(console.printable(name)), *(cell and round(cell, 1) for cell in cells)]
            )
        for note in reply.notes:
            console.remark(note, "dim")
