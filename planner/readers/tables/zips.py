"""Unpack the tables of a zip file."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EINVAL
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from planner.errors import InvalidInputError, TooLargeError
from planner.readers.packing import GZIP_MARK, ZIP_MARK, check_inflation
from planner.readers.tables.parquet import PARQUET_MARK
from planner.readers.tables.workbooks import is_workbook

_TABLE_ENDINGS = (".csv", ".tsv", ".csv.gz", ".parquet")
_MAX_TABLES = 1000
_MAX_SECOND_INFLATION = 5
_SMALL_BYTES = 1 << 16


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZIP_MARK)) == ZIP_MARK and not is_workbook(path)


@contextmanager
def unzipped(
    path: Path, label: str = "file", others: tuple[str, ...] = ()
) -> Iterator[list[tuple[Path, str]]]:
    """Each table, and each file with one of the `others` endings, as a temporary file with its name.

    The names are never used as paths.
    """
    with TemporaryDirectory() as folder:
        try:
            with ZipFile(path) as archive:
                members = [member for member in archive.infolist() if _is_wanted(_name(member), others)]
                if len(members) > _MAX_TABLES:
                    raise TooLargeError(f"{label}: it holds over {_MAX_TABLES} tables; join them")
                check_inflation(sum(member.file_size for member in members), path.stat().st_size, label)
                tables = [(Path(folder, str(n)), _name(member)[:120]) for n, member in enumerate(members)]
                for member, (target, name) in zip(members, tables, strict=True):
                    _extract(archive, member, target, f"{label}: {name}")
        except (BadZipFile, RuntimeError, EOFError, zlib.error, UnicodeError, OSError) as error:
            if isinstance(error, OSError) and error.errno != EINVAL:  # that is a bad offset in the file
                raise
            raise InvalidInputError(f"{label}: the zip file cannot be unpacked: {error!s:.200}") from None
        if not tables:
            raise InvalidInputError(f"{label}: the zip file holds no CSV or Parquet table")
        yield tables


def _name(member: ZipInfo) -> str:
    return PurePosixPath(member.filename.replace("\\", "/")).name


def _is_wanted(name: str, others: tuple[str, ...]) -> bool:
    return name.lower().endswith(_TABLE_ENDINGS + others) and not name.startswith(".")


def _extract(archive: ZipFile, member: ZipInfo, target: Path, label: str) -> None:
    # zipfile unpacks a piece of bzip2 or LZMA without a limit, whatever size the member declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidInputError(
            f"{label} is packed by an unusual method; zip it with the standard one, deflate"
        )
    with archive.open(member) as source, target.open("wb") as file:
        file.write(head := source.read(4))
        # Otherwise the two limits on inflation would multiply.
        is_packed = head.startswith((GZIP_MARK, PARQUET_MARK))
        if is_packed and member.file_size > _SMALL_BYTES + _MAX_SECOND_INFLATION * member.compress_size:
            raise TooLargeError(f"{label} is packed twice, and unpacks too far; send it outside the zip file")
        shutil.copyfileobj(source, file)
