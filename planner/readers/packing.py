"""Open packed files, and limit how much they may hold."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from planner.errors import InvalidInputError, TooLargeError

GZIP_MARK, ZIP_MARK = b"\x1f\x8b", b"PK\x03\x04"
_MAX_INFLATION = 200
_ALWAYS_ALLOWED_BYTES = 64 << 20


def most_unpacked_bytes(packed_bytes: int) -> int:
    return _ALWAYS_ALLOWED_BYTES + _MAX_INFLATION * packed_bytes


def check_inflation(unpacked_bytes: int, packed_bytes: int, label: str) -> None:
    if unpacked_bytes > most_unpacked_bytes(packed_bytes):
        raise TooLargeError(f"{label}: it unpacks to over {_MAX_INFLATION} times its size; send it unpacked")


@contextmanager
def gunzipped(path: Path, label: str) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """The bytes of a file that may be gzipped, and the file itself, whose position tells the progress."""
    try:
        with path.open("rb") as raw:
            is_packed = raw.peek().startswith(GZIP_MARK)
            yield cast(BinaryIO, gzip.GzipFile(fileobj=raw)) if is_packed else raw, raw
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInputError(f"{label}: the gzip file is damaged: {error}") from None
