"""List, show, import, export and delete probabilistic models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands import console, outputs
from app.commands.console import AsJson

if TYPE_CHECKING:
    from app.schemas.models import ModelSummary
    from planner.inference.models import Format

commands = typer.Typer()
models = typer.Typer()
commands.add_typer(models, name="models")

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or id.")]
_FORMATS: dict[str, "Format"] = {
    ".json": "json",
    ".bif": "bif",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
}
_VARIABLES_SHOWN = 20


@models.callback(invoke_without_command=True)
def list_models(context: typer.Context, as_json: AsJson = False) -> None:
    """List the stored models, or show, import, export or delete one."""
    if context.invoked_subcommand:
        return
    from app.schemas.models import ModelList

    with console.services(as_json) as services:
        summaries = services.models.summaries()
    if as_json:
        console.print_json(ModelList(models=summaries))
    elif summaries:
        rows = [
            (each.name, each.id, each.kind, len(each.variables), each.created_at.date()) for each in summaries
        ]
        console.print_table(["Name", "Id", "Kind", "Variables", "Created"], rows)
    else:
        console.say("No model is stored yet. Add one with: betimes learn readings.csv")


@models.command()
def show(model: ModelName, as_json: AsJson = False) -> None:
    """Describe one model."""
    with console.services(as_json) as services:
        summary = services.models.summary(model)
    (console.print_json if as_json else print_summary)(summary)


@models.command("import")
def import_model(
    file: Annotated[Path, console.input_file("BIF, XMLBIF or JSON, plain or compressed.")],
    name: Annotated[
        str | None, typer.Option(help="Default: the name in the file, or the file's own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Store a model from a file."""
    from app.schemas.models import ModelImportOptions
    from planner.fields import parse

    with console.services(as_json) as services:
        summary = services.models.import_file(file, file.name, parse(ModelImportOptions, {"name": name}).name)
    (console.print_json if as_json else print_summary)(summary)


@models.command()
def export(
    model: ModelName,
    file: Annotated[Path, typer.Argument(help="Its ending gives the format: .json, .bif or .xmlbif.")],
    steps: Annotated[int, typer.Option(min=1, max=10_000, help="Of an FHHMM, in BIF or XMLBIF.")] = 2,
) -> None:
    """Write a model to a file, which can be imported again."""
    if not (file_format := _FORMATS.get(file.suffix.lower())):
        raise typer.BadParameter(f"its ending must be one of {', '.join(_FORMATS)}", param_hint="FILE")
    with console.services() as services, outputs.output_file(file) as output:
        output.write(services.models.export(model, "original", steps, file_format))


@models.command()
def delete(model: ModelName) -> None:
    """Delete one version of a model."""
    with console.services() as services:
        services.models.remove(model_id := services.models.resolve(model))
    console.say(f"Deleted {model_id}.")


def print_summary(summary: "ModelSummary") -> None:
    examples = summary.learning and f"{summary.learning.examples:,}"
    console.print_fields({"Name": summary.name, "Id": summary.id, "Kind": summary.kind, "Examples": examples})
    console.say("")
    rows = [(name, ", ".join(states)) for name, states in summary.variables.items()]
    if (hidden := len(rows) - _VARIABLES_SHOWN) > 0:
        rows[_VARIABLES_SHOWN:] = [(f"and {hidden:,} more", "")]
    console.print_table(["Variable", "States"], rows)
