"""The decorators that compile kernels, and the C functions that kernels call."""

import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
import platformdirs
from numba.core.caching import UserProvidedCacheLocator
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
_SOURCE_ROOT = Path(__file__).parents[3]


def _cache_root() -> Path | None:
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("betimes"), "kernels")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as fault:
        logging.getLogger(__name__).warning(
            "Compiled code cannot be kept in %s (%s), so every start compiles for a minute or two. "
            "Set NUMBA_CACHE_DIR to a folder that can be written to.",
            root,
            fault.strerror,
        )
        return None
    return root


CACHE_ROOT = _cache_root()


def is_missing_from_cache(compiled: Any) -> bool:
    """Whether a kernel could be kept there, and has not been."""
    function = compiled.py_func
    folder = CACHE_ROOT and CACHE_ROOT / source_digest(function.__module__)
    return bool(folder and not any(folder.glob(f"*.{function.__name__}-*.nbi")))


@cache
def source_digest(module: str, root: Path = _SOURCE_ROOT) -> str:
    """A hash of a module's source and of all that it imports from the planner, which names its cache folder.

    numba itself watches only a function's own file, and would keep a caller whose callee changed.
    """
    source = root.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    imported = [
        source_digest(name, root) for name in re.findall(r"^from (planner\S+) import", source, re.MULTILINE)
    ]
    return hashlib.sha256(repr((source, imported, numba.config.BOUNDSCHECK)).encode()).hexdigest()[:16]


class SharedLocator(UserProvidedCacheLocator):  # type: ignore[misc]
    """Leaves the source's path out of the cache's, so that every install of the same source shares it."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""


def _with_plain_integers(compiled: Any) -> Any:
    """Calls from other kernels share one compilation, not one for each constant and width of integer."""
    template_for = compiled.get_call_template

    def plain(argument: Any) -> Any:
        return numba.int64 if argument == numba.int32 else numba.types.unliteral(argument)

    compiled.get_call_template = lambda args, keywords: template_for(tuple(map(plain, args)), keywords)
    return compiled


def _compiler(cache: bool = False, **options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        if cache and CACHE_ROOT:
            others = numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES
            numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SharedLocator.__name__}"
            numba.config.CACHE_DIR = str(CACHE_ROOT / source_digest(function.__module__))
            try:
                compiled.enable_caching()
            finally:
                numba.config.CACHE_DIR, numba.config.CACHE_LOCATOR_CLASSES = others
        return cast(Function, _with_plain_integers(compiled))

    return decorate


# A kernel that Python calls returns only numbers, and writes all else to arrays that it is given. To
# return an array or a named tuple, numba runs Python code, and crashes if a signal handler raises there.
#
# Without numba's runtime a function cannot allocate, and so pays nothing to count references.
kernel = _compiler(cache=True, nogil=True, _nrt=False)
allocating_kernel = _compiler(cache=True, nogil=True, _nrt=True)
# For microseconds of work. Under load, to get the GIL back would take far longer.
brief_kernel = _compiler(cache=True, _nrt=False)
# These can be called only from other kernels. They count no references, so they must return no array to
# a kernel that does.
helper = _compiler(_nrt=False, no_cpython_wrapper=True)
inlined = _compiler(_nrt=False, no_cpython_wrapper=True, forceinline=True)
summing = _compiler(_nrt=False, no_cpython_wrapper=True, fastmath={"reassoc", "contract"})
# Runs as it is when Python calls it, and compiled when an allocating kernel does.
shared_with_python = cast(Callable[[Function], Function], register_jitable)

# Casts. An unsigned index spares numba's test for a negative one.
unsigned = cast(Callable[[int], int], np.uint64)
single = cast(Callable[[float], float], np.float32)


def external(name: str, address: int, signature: Any) -> Any:
    """A C function linked by name, so that its callers can be cached, as with a pointer they can't."""
    llvmlite.binding.add_symbol(f"betimes_{name}", address)
    return numba.types.ExternalFunction(f"betimes_{name}", signature)
