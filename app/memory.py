"""Keep glibc from holding on to freed memory. Other C libraries lack these calls, and do not need them."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BYTES = 4 << 20


def share_one_heap() -> None:
    """Large arrays stay out of it. Or threads keep all that they once needed. Call it before any starts."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
