"""Read the features of a GeoJSON file. A link in it is never followed."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from planner.readers.layers.layer import MAX_POINTS, Layer, Parts, check_size, column_filter, packed
from planner.readers.layers.options import IDS
from planner.readers.tables.titles import column_key
from planner.readers.text import as_utf8, check_values, decode_json

_Line = list[Annotated[list[float], msgspec.Meta(min_length=2)]]
_MAX_FEATURE_VALUES = 3_000_000


class _Geometry(msgspec.Struct):
    type: str
    coordinates: msgspec.Raw = msgspec.Raw(b"[]")


class _Feature(msgspec.Struct):
    id: str | int | float | None = None
    properties: dict[str, msgspec.Raw] | None = None
    geometry: _Geometry | None = None


class _CrsProperties(msgspec.Struct):
    name: str = "a link"


class _Crs(msgspec.Struct):
    properties: _CrsProperties


class _Collection(msgspec.Struct):
    features: list[msgspec.Raw]
    crs: _Crs | None = None  # before RFC 7946, and still written for projected layers


def read_geojson(data: bytes, mapping: Mapping[str, str]) -> Layer:
    data = as_utf8(data, "file")
    check_values(data, 2 * MAX_POINTS, "file", "clip it")
    collection = decode_json(data, _Collection, "file")
    check_size(count := len(collection.features))
    columns: dict[str, list[Any]] = {}
    lines, ids, wanted = [], [], column_filter(mapping)
    for row, text in enumerate(collection.features):
        check_values(bytes(text), _MAX_FEATURE_VALUES, where := f"features[{row}]", "simplify it")
        feature = decode_json(text, _Feature, where)
        lines.append(_parts(feature.geometry, where))
        ids.append(feature.id)
        for title, value in (feature.properties or {}).items():
            if title not in columns and wanted(title):
                check_size(count, cells=count * (len(columns) + 1))
                columns[title] = [None] * count
            if title in columns:
                columns[title][row] = decode_json(value, Any, where)
    # GeoPandas writes the row numbers as ids, and OSMnx's own columns name an edge better.
    if not set(map(column_key, (*IDS, "key"))) & set(map(column_key, (*columns, *mapping))):
        columns["id"] = ids
    return Layer(columns, lines, collection.crs.properties.name if collection.crs else None)


def _parts(geometry: _Geometry | None, where: str) -> Parts:
    if geometry is None:
        return []
    if geometry.type == "LineString":
        return packed([decode_json(geometry.coordinates, _Line, where)])
    if geometry.type == "MultiLineString":
        return packed(decode_json(geometry.coordinates, list[_Line], where))
    return None
