"""List, resume, cancel and delete batch jobs, and see one through to its results."""

import shlex
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.commands import console, outputs
from app.commands.console import AsJson
from app.commands.outputs import PlainCsv

if TYPE_CHECKING:
    from app.schemas.jobs import Job, ResultFormat
    from app.services.container import Services

commands = typer.Typer()
jobs = typer.Typer()
commands.add_typer(jobs, name="jobs")

JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", help="A .csv, .xlsx, .jsonl, .parquet or .geojson file. Default: print CSV."
    ),
]
JsonRows = Annotated[bool, typer.Option("--json", help="Print JSON lines or, with -o, the job.")]


@jobs.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The newest so many.")] = 100,
    as_json: AsJson = False,
) -> None:
    """List the stored batch jobs, or resume, cancel or delete one."""
    if context.invoked_subcommand:
        return
    from app.schemas.jobs import JobList

    with console.services(as_json) as services:
        newest = services.jobs.newest(limit)
    if as_json:
        console.print_json(JobList(jobs=newest))
    elif newest:
        console.print_table(
            ["Id", "Name", "Status", "Done", "Failed", "Network", "Created"],
            [
                (
                    job.id,
                    job.name,
                    job.status,
                    f"{job.done:,} of {job.total:,}",
                    f"{job.failed:,}",
                    job.network_id,
                    f"{job.created_at:%Y-%m-%d %H:%M %Z}",
                )
                for job in newest
            ],
        )
    else:
        console.say("No job is stored. A batch leaves one behind only if it stops early.")


@jobs.command()
def show(job: JobId, as_json: AsJson = False) -> None:
    """Describe a job."""
    with console.services(as_json) as services:
        found = services.jobs.get(job)
    if as_json:
        console.print_json(found)
    else:
        console.print_fields(found.model_dump(mode="json") | {"notes": " ".join(found.notes) or None})


@jobs.command()
def resume(job: JobId, output: Output = None, plain_csv: PlainCsv = False, as_json: JsonRows = False) -> None:
    """Answer the rows that a job lacks, and write all its results. It stays stored until it is deleted."""
    with console.services(as_json) as services:
        kind = result_format(output, as_json)
        _check_kept(services.jobs.get(job), kind)
        report(run(services, services.jobs.resume(job), output, kind, plain_csv), output, as_json)


@jobs.command()
def results(job: JobId, output: Output = None, plain_csv: PlainCsv = False, as_json: AsJson = False) -> None:
    """Write the rows that a job has finished so far."""
    with console.services(as_json) as services:
        _check_kept(services.jobs.get(job), kind := result_format(output, as_json))
        _write(services, job, output, kind, plain_csv)


@jobs.command()
def cancel(job: JobId, as_json: AsJson = False) -> None:
    """Stop a job and keep its finished rows. Its network can then be deleted."""
    with console.services(as_json) as services:
        ended = services.jobs.cancel(job)
    if as_json:
        console.print_json(ended)
    else:
        console.say(f"{ended.id} has {ended.done:,} of {ended.total:,} rows. Its status is {ended.status}.")


@jobs.command()
def delete(job: JobId) -> None:
    """Stop a job, and delete it with its results."""
    with console.services() as services:
        services.jobs.remove(job)
    console.say(f"Deleted {job}.")


def result_format(output: Path | None, as_json: bool) -> "ResultFormat":
    """Fails now if the file cannot be written. It is opened only at the end, so a kill leaves no draft."""
    from app.services.exports.jobs import EXPORTS

    kind: Any = (
        outputs.kind_of(output, tuple(EXPORTS), "--output") if output else "jsonl" if as_json else "csv"
    )
    if output:
        outputs.check_writable(output)
    return kind


def run(
    services: "Services", job: "Job", output: Path | None, kind: "ResultFormat", plain_csv: bool
) -> "Job":
    """Ctrl-C or a request to terminate cancels the job, and its finished rows are still written."""
    from app.jobs.runner import run_job

    with console.signals_as_interrupts():
        with suppress(KeyboardInterrupt), console.progress_bar(f"{job.total:,} rows") as advance:
            states: Any = run_job(services, job.id)
            with closing(states):
                for state in states:
                    advance(state.done, state.total)
        job = services.jobs.cancel(job.id)
        if output and job.status != "succeeded":  # part of the rows must not replace an older whole
            output = output.with_stem(f"{output.stem}-partial")
        _write(services, job.id, output, kind, plain_csv)
    if output and job.status != "succeeded":
        console.remark(f"The finished rows are in {output}.")
    return job


def report(job: "Job", output: Path | None, as_json: bool) -> None:
    if as_json and output:
        console.print_json(job)
    for note in job.notes:
        console.remark(note)
    failures = f"; {job.failed:,} failed, and their rows say why" if job.failed else ""
    console.remark(f"Answered {job.done - job.failed:,} of {job.total:,} rows{failures}.")
    if job.status != "succeeded":
        console.remark(f"Error: the job stopped early: {job.detail or job.status}", "red")
        words = ["betimes", "jobs", "resume", job.id, *(["-o", str(output)] if output else [])]
        console.remark(f"To answer the rest: {shlex.join(words)}")
        raise typer.Exit(console.INTERRUPTED if job.status == "cancelled" else console.FAILED)


def _check_kept(job: "Job", kind: "ResultFormat") -> None:
    from planner.errors import InvalidInputError

    if kind == "geojson" and job.figures_only:
        raise InvalidInputError(
            "--output: this job keeps figures and no lines; ask for a table, or run the batch again"
        )


def _write(
    services: "Services", job_id: str, output: Path | None, kind: "ResultFormat", plain_csv: bool
) -> None:
    with ExitStack() as files:
        file = files.enter_context(outputs.output_file(output)) if output else sys.stdout.buffer
        file.writelines(services.jobs.results(job_id, kind, plain_csv))
