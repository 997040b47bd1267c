"""Ask a probabilistic model a question."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands import console
from app.commands.console import AsJson
from app.commands.learning import ChannelColumn, Columns, TimeColumn, ValueColumn
from app.commands.reading import DateOrder, DecimalMark

if TYPE_CHECKING:
    from planner.inference.fhhmm.model import Fhhmm, SequenceReply
    from planner.inference.results import InferenceReply
    from planner.inference.tabular.records import Readings

commands = typer.Typer()

_BAR_CELLS = 20


@commands.command()
def infer(
    model: Annotated[str, typer.Argument(help="A BIF, XMLBIF or JSON file, or a stored model's name or id.")],
    query: Annotated[
        list[str] | None,
        typer.Option("--query", "-q", metavar="VARIABLE", help="May be repeated. Default: all unobserved."),
    ] = None,
    evidence: Annotated[
        list[str] | None, typer.Option("--evidence", "-e", metavar="VARIABLE=STATE", help="May be repeated.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="exact (the default), abstraction or bounds.")] = None,
    max_states: Annotated[int | None, typer.Option(help="Superstates for each abstracted variable.")] = None,
    abstract: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VARIABLE=GROUPS",
            help="Its superstates: a number, or states as in a,b|c. May be repeated.",
        ),
    ] = None,
    split: Annotated[str | None, typer.Option(help="narrowing (the default) or most_probable.")] = None,
    rows: Annotated[
        str | None, typer.Option(help="For abstraction: average (the default), max or min.")
    ] = None,
    tolerance: Annotated[float | None, typer.Option(help="Bounds are refined until this close.")] = None,
    time_limit_s: Annotated[float | None, typer.Option(help="For refinement. Default: 10.")] = None,
    readings: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="For an FHHMM: a table, wide or long."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="For an FHHMM: filter, smooth, predict, viterbi or likelihood.")
    ] = None,
    steps_ahead: Annotated[int | None, typer.Option(help="For an FHHMM: how far to predict.")] = None,
    columns: Columns = None,
    time_column: TimeColumn = None,
    channel_column: ChannelColumn = None,
    value_column: ValueColumn = None,
    date_order: DateOrder = None,
    decimal_mark: DecimalMark = None,
    as_json: AsJson = False,
) -> None:
    """Find a model's posteriors, given evidence or readings."""
    from planner.inference.fhhmm.model import Fhhmm
    from planner.inference.models import build_model, read_model

    static = console.given(
        evidence=_states(evidence) if evidence else None,
        method=method,
        max_states=max_states,
        abstract=_superstates(abstract) if abstract else None,
        split=split,
        rows=rows,
        tolerance=tolerance,
        time_limit_s=time_limit_s,
    )
    sequential = console.given(readings=readings, task=task, steps_ahead=steps_ahead)
    layout = console.given(
        columns=columns,
        time_column=time_column,
        channel_column=channel_column,
        value_column=value_column,
        date_order=date_order,
        decimal_mark=decimal_mark,
    )
    with console.services(as_json) as services:
        with console.progress_bar("Inferring"):
            is_file = Path(model).is_file()
            loaded = build_model(read_model(model)) if is_file else services.models.model(model)
            if misplaced := list(static if isinstance(loaded, Fhhmm) else sequential | layout):
                option = "--" + misplaced[0].replace("_", "-")
                raise typer.BadParameter("it does not apply to this kind of model", param_hint=option)
            reply: InferenceReply | SequenceReply
            if isinstance(loaded, Fhhmm):
                table = _read_table(readings, loaded, layout)
                reply = tracked = loaded.track(sequential | {"query": query, "readings": table.steps})
            else:
                reply = inferred = loaded.infer(static | {"query": query})
        if as_json:
            console.print_json(reply, exclude_none=True)
        elif isinstance(loaded, Fhhmm):
            _print_steps(tracked, None if task == "predict" else table.times)
        else:
            _print_posteriors(inferred)


def _states(pairs: list[str]) -> dict[str, str]:
    states: dict[str, str] = {}
    for pair in pairs:
        variable, _, state = (part.strip() for part in pair.partition("="))
        if not state or states.setdefault(variable, state) != state:
            raise typer.BadParameter("give each variable one state, as in rain=yes", param_hint="--evidence")
    return states


def _superstates(pairs: list[str]) -> dict[str, int | list[list[str]]]:
    given = {variable.strip(): text.strip() for variable, _, text in (pair.partition("=") for pair in pairs)}
    return {
        variable: int(text)
        if text.isdecimal()
        else [list(map(str.strip, g.split(","))) for g in text.split("|")]
        for variable, text in given.items()
    }


def _read_table(path: Path | None, model: "Fhhmm", layout: dict[str, object]) -> "Readings":
    from planner.fields import parse
    from planner.inference.options import Layout
    from planner.inference.tabular.records import read_readings

    if not path:
        raise typer.BadParameter("an FHHMM needs a table of readings", param_hint="--readings")
    table = read_readings(path, model, parse(Layout, layout))
    for note in table.notes:
        console.remark(note, "yellow")
    return table


def _print_posteriors(reply: "InferenceReply") -> None:
    if reply.posteriors:
        console.print_table(
            ["Variable", "State", "Probability", ""],
            [
                ("" if row else variable, state, f"{chance:.4f}", "█" * round(_BAR_CELLS * chance))
                for variable, chances in reply.posteriors.items()
                for row, (state, chance) in enumerate(chances.items())
            ],
        )
    if reply.bounds:
        console.print_table(
            ["Variable", "Up to state", "At least", "At most"],
            [
                (
                    "" if row else variable,
                    state,
                    f"{bounds.cdf_lower[row]:.4f}",
                    f"{bounds.cdf_upper[row]:.4f}",
                )
                for variable, bounds in reply.bounds.items()
                for row, state in enumerate(bounds.states)
            ],
        )
    elif estimated := [name for name, last in (reply.abstraction or {}).items() if not last.is_exact]:
        console.say(f"Estimated by abstraction, and not exact: {', '.join(estimated)}.", "yellow")


def _print_steps(reply: "SequenceReply", times: list[str] | None) -> None:
    columns = reply.path or {
        f"{variable}={state}": [f"{chances[state]:.4f}" for chances in steps]
        for variable, steps in (reply.posteriors or {}).items()
        for state in steps[0]
    }
    if columns:
        columns = ({"Time": times} if times else {}) | columns
        steps = enumerate(zip(*columns.values(), strict=True), 1)
        console.print_table(["Step", *columns], [(number, *cells) for number, cells in steps])
    console.say(f"Log-likelihood: {reply.log_likelihood:.4f}")
