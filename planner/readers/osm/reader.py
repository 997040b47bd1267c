"""Read an OpenStreetMap file."""

import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from planner.errors import InvalidInputError
from planner.network.core import Network
from planner.readers.osm.build import build_network
from planner.readers.osm.scan import scan_map
from planner.readers.packing import check_inflation


def read_pbf(path: Path, **overrides: Any) -> Network:
    return build_network(scan_map(path, "pbf"), overrides)


def read_osm(path: Path, **overrides: Any) -> Network:
    return build_network(scan_map(path, "osm"), overrides)


def read_packed_osm(path: Path, opener: Callable[[Path], BufferedIOBase], **overrides: Any) -> Network:
    """Unpack XML first, so that a small file cannot keep the parser busy for hours."""
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, "map.osm")
        try:
            with opener(path) as source, unpacked.open("wb") as target:
                while block := source.read(1 << 22):
                    target.write(block)
                    check_inflation(target.tell(), path.stat().st_size, "file")
        except (OSError, EOFError, zlib.error) as error:
            if getattr(error, "errno", None):  # the disk's fault, and not the file's
                raise
            raise InvalidInputError(f"the file cannot be unpacked: {error}") from None
        return read_osm(unpacked, **overrides)
