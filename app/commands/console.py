"""What all commands share: results on standard output, progress and errors on standard error."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from planner.display.printing import printable as printable

if TYPE_CHECKING:
    from rich.console import Console

    from app.services.container import Services
    from app.settings import Settings

# Exit codes. Typer gives the same for a mistyped option and for Ctrl-C.
FAILED, BAD_INPUT, NO_ROUTE, INTERRUPTED = 1, 2, 3, 130
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, as the HTTP API gives it.")]
NetworkName = Annotated[str, typer.Argument(metavar="NETWORK", help="A network's name or id.")]


def input_file(description: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=description)


def given(**fields: Any) -> dict[str, Any]:
    """The options that were typed, so that the rest keep the defaults of the query."""
    return {name: value for name, value in fields.items() if value is not None}


@contextmanager
def services(as_json: bool = False) -> Iterator["Services"]:
    """Open the store that the service uses. A fault ends the command with a message and an exit code."""
    from app.services.container import open_services

    with faults_explained(as_json), open_services(read_settings()) as opened:
        yield opened


@contextmanager
def faults_explained(as_json: bool = False) -> Iterator[None]:
    from app.errors import problem
    from planner.errors import PlannerError

    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly when a reader such as `head` has had enough
    except (PlannerError, OSError) as error:
        fault = problem(error.code if isinstance(error, PlannerError) else "internal_error", str(error))
        if as_json:
            print_json(fault)
        remark(f"Error: {fault.detail}", "red")
        exit_code = NO_ROUTE if fault.code == "no_route" else BAD_INPUT if fault.status < 500 else FAILED
        raise typer.Exit(exit_code) from None


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from app.settings import Settings
    from planner.errors import InvalidInputError
    from planner.fields import describe_faults

    try:
        return Settings()
    except ValidationError as error:
        faults = (fault | {"loc": [f"BETIMES_{fault['loc'][0]}".upper()]} for fault in error.errors())
        raise InvalidInputError(describe_faults(faults)) from None


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """A request to terminate then cleans up as Ctrl-C does, unless it is ignored, as under `nohup`."""
    heeded = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in heeded:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)


def print_json(value: Any, exclude_none: bool = False) -> None:
    from pydantic import TypeAdapter

    typer.echo(TypeAdapter(type(value)).dump_json(value, exclude_none=exclude_none))


def say(text: str, style: str | None = None) -> None:
    _console().print(printable(text), style=style, soft_wrap=True)


def remark(text: str, style: str | None = None) -> None:
    _console(stderr=True).print(printable(text), style=style, soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(printable(header), overflow="fold") for header in headers)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_header=any(headers), show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*("–" if cell is None else printable(str(cell)) for cell in row))
    _console().print(table)


def print_fields(fields: Mapping[str, object]) -> None:
    print_table(["", ""], [field for field in fields.items() if field[1] is not None])


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """Yields a function to call with the work done and its total. Until then the bar only pulses."""
    from rich import progress

    console = _console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=None if is_terminal else 200
    )
