"""Unpack the tables of a zip file."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.table_files import check_inflation

_TABLE_ENDINGS = (".csv", ".csv.gz", ".parquet")
_MAX_TABLES = 1000


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


@contextmanager
def unzipped(path: Path, label: str = "file") -> Iterator[list[tuple[Path, str]]]:
    """Each table as a temporary file, with its name. The names are never used as paths."""
    with TemporaryDirectory() as folder:
        tables: list[tuple[Path, str]] = []
        try:
            with ZipFile(path) as archive:
                named = [
                    (member, PurePosixPath(member.filename.replace("\\", "/")).name)
                    for member in archive.infolist()
                ]
                named = [
                    (m, name) for m, name in named if name.lower().endswith(_TABLE_ENDINGS) and name[0] != "."
                ]
                if len(named) > _MAX_TABLES:
                    raise TooLargeError(f"{label}: it holds over {_MAX_TABLES} tables; join them")
                check_inflation(sum(member.file_size for member, _ in named), path, label)
                for member, name in named:
                    tables.append((Path(folder, str(len(tables))), name[:120]))
                    with archive.open(member) as source, tables[-1][0].open("wb") as target:
                        shutil.copyfileobj(source, target)
        except (BadZipFile, RuntimeError, EOFError, zlib.error, UnicodeError) as error:
            raise InvalidInputError(f"{label}: the zip file cannot be unpacked: {error!s:.200}") from None
        if not tables:
            raise InvalidInputError(
                f"{label}: it is a workbook, or a zip file without a table; save it as CSV"
            )
        yield tables
