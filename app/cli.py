"""The `betimes` command."""

import atexit
import gc

import typer

from app.commands import (
    batch,
    fitting,
    inference,
    jobs,
    learning,
    matching,
    matrices,
    models,
    networks,
    reliability,
    rounds,
    routes,
    serve,
    traffic,
)

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in (
    networks,
    routes,
    rounds,
    matrices,
    batch,
    jobs,
    matching,
    fitting,
    traffic,
    reliability,
    inference,
    learning,
    models,
    serve,
):
    cli.add_typer(module.commands)


@cli.callback()
def betimes() -> None:
    """Proven fastest routes under uncertain, time-dependent travel times."""
    # A command is mostly imports, among which the collector finds nothing, at a quarter of its time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
