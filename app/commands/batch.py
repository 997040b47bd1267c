"""Answer a table of route queries."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from zoneinfo import ZoneInfo

import typer

from app.commands import console, trips
from app.commands.console import NetworkName
from app.commands.trips import ArriveBy, Confidence, DepartAt, Objective, TimeLimit, kind_of, stored

if TYPE_CHECKING:
    from app.schemas.jobs import Job
    from app.services.container import Services

commands = typer.Typer()


@commands.command()
def batch(
    network: NetworkName,
    file: Annotated[Path, console.input_file("A CSV, XLSX or Parquet table with a query in each row.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .jsonl, .parquet or .geojson file. Default: print CSV."),
    ] = None,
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
    regimes_from: trips.RegimesFrom = None,
    avoid: trips.Avoid = None,
    steps: trips.Steps = False,
    vehicle: trips.VehicleKind = None,
    height_m: trips.Size = None,
    width_m: trips.Size = None,
    length_m: trips.Size = None,
    weight_t: trips.Size = None,
    max_kph: trips.MaxSpeed = None,
    date_order: Annotated[
        Literal["day_first", "month_first"] | None, typer.Option(help="For 02/03/2027.")
    ] = None,
    decimal_mark: Annotated[Literal["point", "comma"] | None, typer.Option(help="For 1,234.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines or, with -o, the job.")] = False,
) -> None:
    """Answer a table of queries on all cores. The options fill in what a row leaves out."""
    from app.commands.typed import read_avoided, read_promise
    from app.schemas.jobs import TableOptions
    from app.services.job_exports import EXPORTS
    from planner.errors import InvalidInputError
    from planner.fields import parse

    with console.services(as_json) as services, ExitStack() as cleanup:
        kind: Any = kind_of(output, tuple(EXPORTS), "--output") if output else "jsonl" if as_json else "csv"
        if output and output.exists() and any(output.samefile(path) for path in (file, destinations) if path):
            raise InvalidInputError("--output: it would replace the input; choose another name")
        results = cleanup.enter_context(console.output_file(output)) if output else sys.stdout.buffer
        summary = services.networks.summary(stored(services, network))
        defaults = console.given(objective=objective, time_limit_s=time_limit_s)
        defaults |= read_promise(depart_at, arrive_by, confidence, ZoneInfo(summary.timezone))
        defaults |= trips.traffic_fields(live, regimes_from)
        defaults |= trips.driving_fields(vehicle, height_m, width_m, length_m, weight_t, max_kph, steps)
        if avoid:
            defaults |= read_avoided(avoid, services.networks.router(summary.id).network)
        fields = {
            "network": summary.id,
            "defaults": json.dumps(defaults),
            "figures_only": kind in ("csv", "parquet"),
        }
        options = parse(TableOptions, fields | {"date_order": date_order, "decimal_mark": decimal_mark})
        with console.progress_bar(f"Reading {file.name}"):
            if destinations:
                job = services.jobs.submit_pairs(options, file, destinations)
            else:
                job = services.jobs.submit_table(options, file)
        job = _run(services, job)
        with ExitStack() as writing:
            if output and job.status != "succeeded":  # part of the rows must not replace an older whole
                partial = output.with_stem(f"{output.stem}-partial")
                results = writing.enter_context(console.output_file(partial))
                console.remark(f"The finished rows go to {partial}.")
            else:
                writing.push(cleanup.pop_all())
            results.writelines(services.jobs.results(job.id, kind))
        services.jobs.remove(job.id)  # only now, so that the rows outlive a failure to write them
        _report(job, prints_job=as_json and output is not None)


def _run(services: "Services", job: "Job") -> "Job":
    """Ctrl-C cancels the job, so that its finished rows can still be written."""
    from contextlib import closing, suppress

    from app.jobs.runner import run_job

    with suppress(KeyboardInterrupt), console.progress_bar(f"{job.total:,} rows") as advance:
        states: Any = run_job(services, job.id)
        with closing(states):
            for state in states:
                advance(state.done, state.total)
    return services.jobs.cancel(job.id)


def _report(job: "Job", prints_job: bool) -> None:
    if prints_job:
        console.print_json(job)
    for note in job.notes:
        console.remark(note)
    failures = f"; {job.failed:,} failed, and their rows say why" if job.failed else ""
    console.remark(f"Answered {job.done - job.failed:,} of {job.total:,} rows{failures}.")
    if job.status != "succeeded":
        console.remark(f"Error: the job stopped early: {job.detail or job.status}", "red")
        raise typer.Exit(console.INTERRUPTED if job.status == "cancelled" else console.FAILED)
