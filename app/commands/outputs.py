"""The files that commands write. One that cannot be written is refused before the work begins."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import Annotated, Any, BinaryIO

import typer

from app.commands.console import signals_as_interrupts
from planner.errors import InvalidInputError

PlainCsv = Annotated[
    bool, typer.Option("--plain-csv", help="Commas and decimal points, whatever the table had.")
]
PICTURE_KINDS = ("png", "svg", "pdf")


def kind_of(path: Path, kinds: tuple[str, ...], option: str) -> Any:

    if (kind := path.suffix.lower().lstrip(".")) not in kinds:
        raise InvalidInputError(f"{option}: the name must end in one of .{', .'.join(kinds)}")
    return kind


def check_not_input(path: Path | None, inputs: Iterable[Path | None], option: str = "--output") -> None:
    if path and path.exists() and any(map(path.samefile, filter(None, inputs))):
        raise InvalidInputError(f"{option}: it would replace the input; choose another name")


def check_writable(path: Path) -> None:

    if path.is_dir():
        raise InvalidInputError(f"cannot write {path}: it is a folder")
    try:
        if path.is_file() or not path.exists():
            TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def output_file(path: Path) -> Iterator[BinaryIO]:
    """Fails at once if the file cannot be written, and replaces an older one only on success."""

    is_stream = path.exists() and not path.is_file()  # a pipe or a device, which must not be replaced
    target = path.resolve()
    draft = path if is_stream else target.with_name(f".betimes-{token_hex(4)}.part")
    try:
        file = draft.open("wb")
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror}") from None
    try:
        with file, signals_as_interrupts():
            yield file
        if not is_stream:
            draft.replace(target)
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
