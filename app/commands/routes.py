"""Answer one route query, or a table of them."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from zoneinfo import ZoneInfo

import typer

from app.commands import console
from app.commands.console import AsJson, NetworkName

if TYPE_CHECKING:
    from app.schemas.advice import Advice
    from app.schemas.jobs import Job
    from app.services.container import Services

commands = typer.Typer()

_PICTURE_KINDS = ("png", "svg", "pdf")
DepartAt = Annotated[
    str | None, typer.Option("--depart-at", "--leave-at", metavar="TIME", help="Such as 08:00. Default: now.")
]
ArriveBy = Annotated[
    str | None, typer.Option(metavar="TIME", help="Such as 09:00, 5:30pm, 'mon 9am' or 2027-03-02T09:00.")
]
Confidence = Annotated[str | None, typer.Option(metavar="SHARE", help="Such as 0.9 or 90%. Default: 95%.")]
Objective = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="mean, on_time, quantile, cvar, leave_by or frontier. Default: as the times imply.",
    ),
]
TimeLimit = Annotated[float | None, typer.Option(help="For each search. Default: 10.")]


@commands.command()
def route(
    network: NetworkName,
    origin: Annotated[str, typer.Option("--from", metavar="PLACE", help="LON,LAT or a node's id.")],
    destination: Annotated[str, typer.Option("--to", metavar="PLACE", help="LON,LAT or a node's id.")],
    depart_at: DepartAt = None,
    arrive_by: ArriveBy = None,
    confidence: Confidence = None,
    objective: Objective = None,
    via: Annotated[list[str] | None, typer.Option(metavar="PLACE", help="A stop. May be repeated.")] = None,
    avoid: Annotated[list[str] | None, typer.Option(metavar="EDGE", help="May be repeated.")] = None,
    max_routes: Annotated[int | None, typer.Option(help="More than 1 adds alternatives.")] = None,
    max_states: Annotated[int | None, typer.Option(help="A cap on each label's superstates.")] = None,
    tolerance: Annotated[float | None, typer.Option(help="How near the best a proof must come.")] = None,
    time_limit_s: TimeLimit = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the map and chances to a PNG, SVG or PDF.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find which way to go, and when to leave."""
    from app.commands.typed import read_place, read_promise
    from app.schemas.routes import RouteRequest
    from app.services.advice import advise
    from app.services.routes import answer_route
    from planner.clock import to_utc
    from planner.fields import parse

    with console.services(as_json) as services, ExitStack() as files:
        kind = plot and _kind_of(plot, _PICTURE_KINDS, "--plot")
        picture = plot and files.enter_context(console.output_file(plot))
        with console.progress_bar("Searching (the first run compiles for about a minute)"):
            router = services.networks.router(_stored(services, network))
            fields = console.given(
                origin=read_place(origin, router.network),
                destination=read_place(destination, router.network),
                via=[read_place(stop, router.network) for stop in via or ()],
                avoid_edges=avoid,
                objective=objective,
                max_routes=max_routes,
                max_states=max_states,
                tolerance=tolerance,
                time_limit_s=time_limit_s,
            )
            query = parse(
                RouteRequest, fields | read_promise(depart_at, arrive_by, confidence, router.model.zone)
            )
            advice = advise(router.network, query, answer_route(services.models, router, query))
        if as_json:
            console.print_json(advice.result)
        else:
            _print_advice(advice)
        if picture and kind:
            from app.commands.plot import plot_advice

            deadline = query.arrive_by and to_utc(query.arrive_by, router.model.zone, "arrive_by")
            plot_advice(router.network, advice, deadline, picture, kind)
            console.remark(f"Drew {plot}.", "dim")


@commands.command()
def batch(
    network: NetworkName,
    file: Annotated[Path, console.input_file("A CSV or Parquet table with a query in each row.")],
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
    date_order: Annotated[
        Literal["day_first", "month_first"] | None, typer.Option(help="For 02/03/2027.")
    ] = None,
    decimal_mark: Annotated[Literal["point", "comma"] | None, typer.Option(help="For 1,234.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines or, with -o, the job.")] = False,
) -> None:
    """Answer a table of queries on all cores. The options fill in what a row leaves out."""
    from app.commands.typed import read_promise
    from app.schemas.jobs import TableOptions
    from app.services.job_exports import EXPORTS
    from planner.errors import InvalidInputError
    from planner.fields import parse

    with console.services(as_json) as services, ExitStack() as cleanup:
        kind: Any = _kind_of(output, tuple(EXPORTS), "--output") if output else "jsonl" if as_json else "csv"
        if output and output.exists() and any(output.samefile(path) for path in (file, destinations) if path):
            raise InvalidInputError("--output: it would replace the input; choose another name")
        results = cleanup.enter_context(console.output_file(output)) if output else sys.stdout.buffer
        summary = services.networks.summary(_stored(services, network))
        defaults = console.given(objective=objective, time_limit_s=time_limit_s)
        defaults |= read_promise(depart_at, arrive_by, confidence, ZoneInfo(summary.timezone))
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


def _print_advice(advice: "Advice") -> None:
    console.say(advice.headline, "bold")
    console.say(advice.day, "dim")
    console.say("")
    console.print_table(
        ["Via", "Leave", "Usually", f"{advice.certainty} within", "On time", "Distance"],
        [(r.via, r.leave, r.usual, r.at_worst, r.on_time, r.distance) for r in advice.routes],
    )
    console.say("")
    console.say(advice.proof, "green" if advice.result.certificate.status == "proven" else "yellow")
    console.say(advice.routes[0].basis)


def _stored(services: "Services", network: str) -> str:
    """The demo city is made when it is first asked for."""
    from planner.demo import DEMO_NAME

    if network == DEMO_NAME:
        services.networks.ensure_demo()
    return network


def _kind_of(path: Path, kinds: tuple[str, ...], option: str) -> Any:
    from planner.errors import InvalidInputError

    if (kind := path.suffix.lower().lstrip(".")) not in kinds:
        raise InvalidInputError(f"{option}: the name must end in one of .{', .'.join(kinds)}")
    return kind
