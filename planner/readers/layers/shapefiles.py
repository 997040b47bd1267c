"""Read a shapefile with PyShp. It is handed open files, and so looks for no others."""

import struct
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import shapefile

from planner.errors import InvalidInputError
from planner.readers.layers.layer import Layer, check_size, chosen_layer, column_filter, packed
from planner.readers.text import decoded

_LINES = (shapefile.POLYLINE, shapefile.POLYLINEZ, shapefile.POLYLINEM)
_FAULTS = (shapefile.ShapefileException, shapefile.dbfFileException, struct.error, ValueError, LookupError)


def read_shapefile(files: dict[str, str], name: str | None, mapping: dict[str, str]) -> Layer:
    """`files` are paths, by their own names in lower case."""
    try:
        stems = [
            PurePath(file).stem for file, path in files.items() if file.endswith(".shp") and _has_lines(path)
        ]
        stem = chosen_layer(stems, name and name.lower().removesuffix(".shp"))
        own = {
            end: Path(files[f"{stem}.{end}"])
            for end in ("shp", "dbf", "cpg", "prj")
            if f"{stem}.{end}" in files
        }
        if "dbf" not in own:
            raise InvalidInputError("file: a shapefile needs its .dbf and .prj; zip them together")
        crs = decoded(own.pop("prj").read_bytes())[0] if "prj" in own else None
        with ExitStack() as stack:
            opened: Any = {end: stack.enter_context(path.open("rb")) for end, path in own.items()}
            return _read(shapefile.Reader(**opened), crs, mapping)
    except _FAULTS as error:
        hint = "; add a .cpg file that names its encoding" if "decode" in str(error).lower() else ""
        raise InvalidInputError(f"file: the shapefile cannot be read: {error!s:.200}{hint}") from None


def _has_lines(path: str) -> bool:
    with Path(path).open("rb") as file:
        return shapefile.Reader(shp=file).shapeType in _LINES


def _read(reader: shapefile.Reader, crs: str | None, mapping: dict[str, str]) -> Layer:
    titles = list(filter(column_filter(mapping), (field.name for field in reader.fields[1:])))
    check_size(len(reader), cells=len(reader) * len(titles))
    layer, points = Layer({title: [] for title in titles}, [], crs), 0
    records = reader.iterRecords(fields=titles, deleted_as_None=True)
    for shape, record in zip(reader.iterShapes(), records, strict=True):
        if shape is None or record is None:
            continue
        check_size(0, points := points + len(shape.points))
        ends = pairwise([*shape.parts, len(shape.points)])
        layer.lines.append(packed(shape.points[begin:end] for begin, end in ends))
        for title in titles:
            layer.columns[title].append(record[title])
    return layer
