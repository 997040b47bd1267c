"""Keep large networks in the user's cache folder, prepared for routing, so that they open at once."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from planner import Router
from planner.network.archive import load_network
from planner.traffic.prepared import Prepared, code_version

_LEAST_EDGES = 20_000  # a smaller network is prepared in a tenth of a second
_MOST_FILES = 8
_log = logging.getLogger(__name__)


def open_router(network_id: str, read: Callable[[], bytes]) -> Router:
    """`read` gives the stored network, and is called only if the cache lacks it."""
    with suppress(OSError):
        path = _path_of(network_id)
        os.utime(path)
        return Router(Prepared.read(path))
    return keep_router(network_id, Router(load_network(BytesIO(read()))))


def keep_router(network_id: str, router: Router) -> Router:
    """The same router, on the arrays of a new file if it is worth one. Those used longest ago make room."""
    if len(router.network.edges.ids) < _LEAST_EDGES:
        return router
    path = _path_of(network_id)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        forget_router(network_id)  # as other versions of the code prepared it
        with TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as folder:
            with Path(folder, path.name).open("wb") as file:
                router.prepared().write(file)
                file.flush()
                os.fsync(file.fileno())  # or a crash could leave a hole in the arrays that kernels trust
            Path(file.name).replace(path)
        router = Router(Prepared.read(path))
        for old in sorted(path.parent.glob("*.prepared"), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink(missing_ok=True)
    except OSError as fault:
        _log.warning("Networks cannot be kept in %s (%s), so they open slowly.", path.parent, fault.strerror)
    return router


def forget_router(network_id: str) -> None:
    with suppress(OSError):
        for path in _path_of(network_id).parent.glob(f"{network_id}-*.prepared"):
            path.unlink()


def _path_of(network_id: str) -> Path:
    return platformdirs.user_cache_path("betimes") / "networks" / f"{network_id}-{code_version()}.prepared"
