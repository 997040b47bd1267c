"""Answer a table of route queries."""

import json
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from app.commands import console, jobs, outputs, trips
from app.commands.console import NetworkName, printable
from app.commands.reading import Columns, DateOrder, DecimalMark, layout_fields
from app.commands.trips import ArriveBy, Confidence, DepartAt, Objective, TimeLimit, stored

commands = typer.Typer()


@commands.command()
def batch(
    network: NetworkName,
    file: Annotated[Path, console.input_file("A CSV, XLSX or Parquet table with a query in each row.")],
    output: jobs.Output = None,
    destinations: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A table of places. FILE then lists the origins."),
    ] = None,
    depart_at: DepartAt = None,
    arrive_by: ArriveBy = None,
    confidence: Confidence = None,
    objective: Objective = None,
    time_limit_s: TimeLimit = None,
    live: trips.Live = True,
    live_regimes: trips.LiveRegimes = False,
    regimes_from: trips.RegimesFrom = None,
    avoid: trips.Avoid = None,
    steps: trips.Steps = False,
    vehicle: trips.VehicleKind = None,
    height_m: trips.Size = None,
    width_m: trips.Size = None,
    length_m: trips.Size = None,
    weight_t: trips.Size = None,
    max_kph: trips.MaxSpeed = None,
    column: Columns = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    plain_csv: outputs.PlainCsv = False,
    as_json: jobs.JsonRows = False,
) -> None:
    """Answer a table of queries on all cores. The options fill in what a row leaves out."""
    from app.commands.typed import read_avoided, read_timed_fields
    from app.schemas.jobs import TableOptions
    from app.services.exports.jobs import check_format
    from planner.errors import TooLargeError
    from planner.fields import parse

    with console.services(as_json) as services:
        kind = jobs.result_format(output, as_json)
        outputs.check_not_input(output, [file, destinations])
        summary = services.networks.summary(stored(services, network))
        defaults = console.given(objective=objective, time_limit_s=time_limit_s)
        defaults |= read_timed_fields(depart_at, arrive_by, confidence, [], ZoneInfo(summary.timezone))
        defaults |= trips.traffic_fields(live, live_regimes, regimes_from)
        defaults |= trips.driving_fields(vehicle, height_m, width_m, length_m, weight_t, max_kph, steps)
        if avoid:
            defaults |= read_avoided(avoid, services.networks.network(summary.id))
        fields = {
            "network": summary.id,
            "defaults": json.dumps(defaults),
            "figures_only": kind in ("csv", "xlsx", "parquet"),
            "name": printable(file.name)[:256],
        }
        options = parse(TableOptions, fields | layout_fields(column, date_order, decimal_mark))
        with console.progress_bar(f"Reading {file.name}"):
            if destinations:
                job = services.jobs.submit_pairs(options, file, destinations)
            else:
                job = services.jobs.submit_table(options, file)
        try:
            check_format(kind, job.total)
        except TooLargeError:
            services.jobs.remove(job.id)
            raise
        job = jobs.run(services, job, output, kind, plain_csv)
        if job.status == "succeeded":
            services.jobs.remove(job.id)  # only now, so that the rows outlive a failure to write them
        jobs.report(job, output, as_json)
