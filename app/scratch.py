"""A folder for all of a service's temporary files, so that those which a kill leaves can be deleted."""

import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = "betimes-service-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """It is the temporary folder of this process and its children. Those of dead services are deleted."""
    with ExitStack() as stack:
        _delete_abandoned(parent := Path(tempfile.gettempdir()))
        draft = Path(tempfile.mkdtemp())
        stack.enter_context(_locked(draft))  # before it has a name by which another service would find it
        folder = draft.rename(parent / f"{_PREFIX}{draft.name}")
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.callback(_use, parent)
        _use(folder)

        def end(number: int, _: object) -> None:
            stack.close()
            signal.raise_signal(number)

        # uvicorn raises it again once it has shut down.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, end))
        yield folder


def _use(folder: Path) -> None:
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)


def _delete_abandoned(parent: Path) -> None:
    if sys.platform != "win32":  # which cannot lock a folder
        for folder in parent.glob(f"{_PREFIX}*"):
            with suppress(OSError), _locked(folder):  # it may be in use, or another user's
                shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
