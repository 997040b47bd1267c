"""The tables that sources hold, whether they are files, zip files or DataFrames."""

import sys
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

from planner.interop.values import Frame
from planner.readers.observations.sources import Source
from planner.readers.tables.zips import is_zip, unzipped


class Member(NamedTuple):
    content: Path | Frame
    label: str
    is_zipped: bool = False


def members_of(files: Source | list[Source]) -> Generator[Member, None, None]:
    for content, label, _ in _named(files):
        if isinstance(content, Path) and is_zip(content):
            with unzipped(content, label, others=(".gpx", ".gpx.gz")) as tables:
                yield from (Member(*table, is_zipped=True) for table in tables)
        else:
            yield Member(content, label)


def packed_size(files: Source | list[Source]) -> int:
    """What the limit on inflation is counted from. A DataFrame is in memory already, and has no limit."""
    contents = (member.content for member in _named(files))
    return sum(each.stat().st_size if isinstance(each, Path) else sys.maxsize for each in contents)


def _named(files: Source | list[Source]) -> Generator[Member, None, None]:
    listed = files if isinstance(files, list) else [files]
    for number, file in enumerate(listed, 1):
        if isinstance(file, Frame):
            yield Member(file, f"DataFrame {number}" if len(listed) > 1 else "DataFrame")
        else:
            yield Member(*file) if isinstance(file, tuple) else Member(Path(file), Path(file).name)
