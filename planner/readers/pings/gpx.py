"""The track points of a GPX file, plain or gzipped, as rows of a table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from planner.errors import InvalidInputError
from planner.readers.packing import check_inflation, gunzipped
from planner.readers.tables.instants import DateOrder
from planner.readers.tables.numbers import DecimalMark
from planner.readers.tables.table import Rows, Table

_BLOCK_BYTES = 4 << 20
_HEAD_BYTES = 1 << 14
_MAX_TEXT = 200
_MAX_DEPTH = 100
_MAX_TAG_BYTES = 16 << 20
_COLUMNS = ("trip_id", "lon", "lat", "time")
_TRACK, _POINT = ["gpx", "trk"], ["gpx", "trk", "trkseg", "trkpt"]


def is_gpx(path: Path, label: str) -> bool:
    with gunzipped(path, label) as (stream, _):
        # UTF-16 has a zero beside each of these letters.
        return bool(re.search(rb"<(\w+:)?gpx\b", stream.read(_HEAD_BYTES).replace(b"\0", b"")))


class GpxTable(Table):
    """Each track is a trip, whose id is the file's name, the track's number and its own name."""

    def __init__(self, path: Path, label: str) -> None:
        self._path, self.label, self.progress = path, label, 0.0
        self.header = self.columns = list(_COLUMNS)
        self._unpacked_bytes = 0

    @property
    def unpacked_bytes(self) -> int:
        return self._unpacked_bytes

    def date_order(self, column: str) -> DateOrder:
        return "day_first"

    def decimal_mark(self, column: str) -> DecimalMark:
        return "point"

    def batches(self, columns: object = None, keeps_all: bool = False) -> Iterator[Rows]:
        tracks, size = _Tracks(self.label), self._path.stat().st_size
        with gunzipped(self._path, self.label) as (stream, raw):
            block = stream.read(_BLOCK_BYTES)
            while block:
                self._unpacked_bytes += len(block)
                check_inflation(self._unpacked_bytes, size, self.label)
                following = stream.read(_BLOCK_BYTES)
                points, block = tracks.parse(block, is_last=not following), following
                self.progress = raw.tell() / size
                if points:
                    lines, *cells = zip(*points, strict=True)
                    values = {n: pa.array(c, pa.string()) for n, c in zip(_COLUMNS, cells, strict=True)}
                    yield Rows(self, np.array(lines), np.zeros(len(lines), np.bool_), values)
        if not tracks.point_count:
            raise InvalidInputError(
                f"{self.label}: it has no track points; routes and waypoints are not pings"
            )


class _Tracks:
    def __init__(self, label: str) -> None:
        self._label, self.point_count, self._track_count = label, 0, 0
        self._given_bytes = 0
        self._open: list[str] = []
        self._points: list[tuple[int, str, str, str, str]] = []
        self._trip = self._text = self._time = ""
        self._place = (0, "", "")
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._begin, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._add_text, self._refuse_entity

    def parse(self, block: bytes, is_last: bool) -> list[tuple[int, str, str, str, str]]:
        """The line and the cells of each point that ends in this block."""
        self._points = []
        try:
            self._parser.Parse(block, is_last)
            self._given_bytes += len(block)
            # expat holds a tag or a comment whole, until it ends.
            if self._given_bytes - self._parser.CurrentByteIndex > _MAX_TAG_BYTES:
                raise ValueError(f"a tag or a comment is over {_MAX_TAG_BYTES >> 20} MB long")
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InvalidInputError(f"{self._label}: it is not valid GPX: {error!s:.200}") from None
        self.point_count += len(self._points)
        return self._points

    def _begin(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag.rpartition(":")[2])
        self._text = ""
        if self._open == _POINT:
            self._time = ""
            self._place = (
                self._parser.CurrentLineNumber,
                attributes.get("lon", ""),
                attributes.get("lat", ""),
            )
        elif self._open == _TRACK:
            self._track_count += 1
            self._trip = f"{self._label} {self._track_count}"
        elif len(self._open) > _MAX_DEPTH:
            raise ValueError(f"its elements are nested over {_MAX_DEPTH} deep")

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if tag == "time" and self._open == _POINT:
            self._time = self._text
        elif tag == "name" and self._open == _TRACK:
            self._trip = f"{self._label} {self._track_count} {self._text.strip()}".rstrip()
        elif tag == "trkpt" and self._open == _POINT[:-1]:
            line, lon, lat = self._place
            self._points.append((line, self._trip, lon, lat, self._time))

    def _add_text(self, text: str) -> None:
        self._text = (self._text + text).lstrip()[:_MAX_TEXT]

    def _refuse_entity(self, *_: object) -> NoReturn:
        raise ValueError("it declares entities; remove its DOCTYPE")
