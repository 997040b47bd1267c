"""Unpack a model's file, decode its text and tell its format."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import zstandard

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.text import decoded

MAX_FILE_BYTES = 128 << 20
_HEAD_BYTES = 1 << 16
_COMMENTS = re.compile(rb"^[ \t]*(?:%|//|#).*$", re.MULTILINE)
_OTHER_FORMATS = {
    "Hugin NET": rb"(?:net|class\s+\w+)\s*\{|(?:discrete\s+)?node\s+\w+\s*\{",
    "Netica DNE": rb"bnet\s+\w+\s*\{",
    "Microsoft DSC": rb"belief\s+network\b",
    "UAI": rb"(?:BAYES|MARKOV)\s+\d",
    "GeNIe XDSL": rb"(?:<[?!][^>]*>\s*)*<smile\b",
    "Microsoft XBN": rb"(?:<[?!][^>]*>\s*)*<ANALYSISNOTEBOOK\b",
    "OpenMarkov PGMX": rb"(?:<[?!][^>]*>\s*)*<ProbModelXML\b",
    "R data": rb"RD[XA]\d\n|X\n\0",
    "Python pickle": rb"\x80[\x02-\x05]",
}


def _only_member(packed: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise InvalidInputError(f"the archive has {len(names)} files, and must have the model alone")
    return archive.open(names[0])


_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstandard.open,
    b"PK\x03\x04": _only_member,
}
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zstandard.ZstdError,
)


def read_text(path: Path) -> bytes:
    """In UTF-8. A format that is known but not read is refused by its name."""
    with path.open("rb") as file:
        data = _unpacked(_limited(file))
    _refuse_other_formats(data)
    text = decoded(data)[0].encode(errors="replace").lstrip()
    _refuse_other_formats(text)
    return text


def _limited(file: IO[bytes]) -> bytes:
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise TooLargeError(f"file: a model may have {MAX_FILE_BYTES >> 20} MB, unpacked")
    return data


def _unpacked(data: bytes) -> bytes:
    for mark, unpack in _PACKINGS.items():
        if data.startswith(mark):
            try:
                return _limited(unpack(io.BytesIO(data)))
            except _DAMAGE as error:
                raise InvalidInputError(f"the file cannot be unpacked: {error!s:.200}") from None
    return data


def _refuse_other_formats(data: bytes) -> None:
    head = _COMMENTS.sub(b"", data[:_HEAD_BYTES]).lstrip()
    for name, beginning in _OTHER_FORMATS.items():
        if re.match(beginning, head):
            raise InvalidInputError(
                f"the file is in the {name} format, which is not read; save the network as BIF or XMLBIF"
            )
