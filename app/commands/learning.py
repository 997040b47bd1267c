"""Learn a probabilistic model from a table."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands import console
from app.commands.console import AsJson
from app.commands.models import print_summary
from app.commands.reading import DateOrder, DecimalMark

if TYPE_CHECKING:
    from planner.inference.results import LearningReport

commands = typer.Typer()

Columns = Annotated[
    list[str] | None,
    typer.Option("--columns", metavar="NAME", help="A variable to read. May be repeated. Default: all."),
]
TimeColumn = Annotated[str | None, typer.Option(help="Default: time, or the like.")]
ChannelColumn = Annotated[str | None, typer.Option(help="In a long table: says what each row reads.")]
ValueColumn = Annotated[str | None, typer.Option(help="In a long table: the reading.")]

_READINGS_SHOWN = 6


@commands.command()
def learn(
    table: Annotated[
        Path, console.input_file("CSV, XLSX or Parquet: a column for each variable, or time, channel, value.")
    ],
    name: Annotated[str | None, typer.Option(help="Default: the file's name without its endings.")] = None,
    kind: Annotated[
        str | None,
        typer.Option(help="fhhmm (the default for a table with times), bayesian_network or flattened."),
    ] = None,
    factors: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STATES", help="A hidden variable: 3, or 2x3 for a hierarchy; may be repeated. Or auto."
        ),
    ] = None,
    structure: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A model's file, whose tables are to be learned."),
    ] = None,
    columns: Columns = None,
    time_column: TimeColumn = None,
    sequence_column: Annotated[str | None, typer.Option(help="Keeps runs of readings apart.")] = None,
    channel_column: ChannelColumn = None,
    value_column: ValueColumn = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    step_s: Annotated[int | None, typer.Option(help="Default: the usual time between readings.")] = None,
    bands: Annotated[int | None, typer.Option(help="States for each numeric column.")] = None,
    max_parents: Annotated[int | None, typer.Option(help="In a network. Default: 3.")] = None,
    pseudo_count: Annotated[float | None, typer.Option(help="Imagined examples. Default: 4.")] = None,
    restarts: Annotated[int | None, typer.Option(help="Starting values to try. Default: 8.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the starting values. Default: 0.")] = None,
    max_iterations: Annotated[int | None, typer.Option(help="From each start. Default: 100.")] = None,
    time_limit_s: Annotated[float | None, typer.Option(help="Default: 60.")] = None,
    as_json: AsJson = False,
) -> None:
    """Learn a model from a table of readings, and store it."""
    typed = console.given(**locals())
    from app.schemas.models import TableLearningOptions
    from planner.fields import parse
    from planner.inference.models import as_json as model_as_json
    from planner.inference.models import read_model
    from planner.inference.options import Layout

    fields = {field: value for field, value in typed.items() if field in TableLearningOptions.model_fields}
    with console.services(as_json) as services, console.progress_bar(f"Learning from {table.name}"):
        model = model_as_json(read_model(structure)).decode() if structure else None
        options = parse(TableLearningOptions, fields | {"model": model})
        summary = services.models.learn_from_file(table, table.name, options)
    if as_json:
        return console.print_json(summary)
    print_summary(summary)
    assert summary.learning
    _print_report(summary.learning)
    words = [summary.name or summary.id]
    if summary.kind == "fhhmm" and not sequence_column:  # only one sequence can be tracked
        words += ["--readings", str(table)]
        for field in [field for field in Layout.model_fields if field in fields]:
            for value in fields[field] if field == "columns" else [fields[field]]:
                words += [f"--{field.replace('_', '-')}", value]
    elif summary.kind == "fhhmm":
        words += ["--readings", "TABLE"]
    console.say("")
    return console.say(f"Try: betimes infer {shlex.join(words)}")


def _print_report(report: "LearningReport") -> None:
    if report.candidates:
        console.say("")
        console.print_table(
            ["Hidden states tried", "Held-out log-likelihood", ""],
            [
                (", ".join(each.factors), f"{each.held_out_log_likelihood:.4f}", "chosen" * each.is_chosen)
                for each in report.candidates
            ],
        )
    if report.hidden_states:
        shown = list(report.hidden_states[0].readings)[:_READINGS_SHOWN]
        console.say("")
        console.print_table(
            ["Variable", "State", "Share", *(f"Likeliest {name}" for name in shown)],
            [
                (each.variable, each.state, f"{each.share:.1%}", *(each.readings[name] for name in shown))
                for each in report.hidden_states
            ],
        )
    unfinished = "The likelihood was still rising; --max-iterations or --time-limit-s would let it go on."
    for note in [*report.notes, *[unfinished] * (not report.converged)]:
        console.remark(note, "yellow")
