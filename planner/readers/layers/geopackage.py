"""Read a layer of a GeoPackage, which is an SQLite database whose shapes are WKB.

GDAL would choose its driver by the file's content, and some drivers open the paths and addresses that a file
names. SQLite is allowed nothing but to read stored columns.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import shapely

from planner.errors import InvalidInputError
from planner.readers.layers.layer import (
    MAX_ROWS,
    Layer,
    Parts,
    check_size,
    chosen_layer,
    column_filter,
    parts_of,
)

_LINE_TYPES = ("LINESTRING", "MULTILINESTRING", "CURVE", "MULTICURVE", "GEOMETRY")
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)  # by three bits of the header's flags
_HEADER_BYTES = 8
_FAULTS = (sqlite3.Error, shapely.errors.ShapelyError, NotImplementedError, IndexError, TypeError, ValueError)


def read_geopackage(path: str, name: str | None, mapping: dict[str, str]) -> Layer:
    try:
        with closing(sqlite3.connect(f"{Path(path).resolve().as_uri()}?immutable=1", uri=True)) as database:
            database.set_authorizer(_only_reading)
            return _read(database, name, mapping)
    except _FAULTS as error:
        raise InvalidInputError(f"file: it is not a GeoPackage that can be read: {error!s:.200}") from None


def _only_reading(action: int, _table: Any, _column: Any, _database: Any, view: str | None) -> int:
    """A view could run for ever, and a function could do anything."""
    is_plain = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ) and view is None
    return sqlite3.SQLITE_OK if is_plain else sqlite3.SQLITE_DENY


def _read(database: sqlite3.Connection, name: str | None, mapping: dict[str, str]) -> Layer:
    listed = database.execute(
        "SELECT table_name, column_name, geometry_type_name, organization, organization_coordsys_id,"
        " definition FROM gpkg_geometry_columns JOIN gpkg_spatial_ref_sys USING (srs_id)"
    )
    layers = {str(row[0]): row[1:] for row in listed if str(row[2]).upper() in _LINE_TYPES}
    name = chosen_layer(list(layers), name)
    shape_column, _, authority, code, definition = layers[name]
    table = '"{}"'.format(name.replace('"', '""'))
    if database.execute(f"SELECT 1 FROM {table} LIMIT 1 OFFSET {MAX_ROWS}").fetchone():
        check_size(MAX_ROWS + 1)
    features = database.execute(f"SELECT * FROM {table}")
    titles, wanted = [column[0] for column in features.description], column_filter(mapping)
    if shape_column not in titles:
        raise InvalidInputError(f"file: the layer {name!r:.80} lacks its column of shapes")
    at, layer = titles.index(shape_column), Layer({}, [], None)
    kept = {position: title for position, title in enumerate(titles) if position != at and wanted(title)}
    layer.columns, points = {title: [] for title in kept.values()}, 0
    for count, feature in enumerate(features, 1):
        check_size(count, points := points + len(feature[at] or b"") // 16, count * len(kept))
        layer.lines.append(_parts(feature[at]))
        for position, title in kept.items():
            layer.columns[title].append(feature[position])
    if str(authority).upper() in ("EPSG", "ESRI"):
        layer.crs = f"{authority}:{code}"
    elif not str(definition).lower().startswith(("undefined", "local_cs")):
        layer.crs = str(definition)
    return layer


def _parts(blob: bytes | None) -> Parts:
    if not blob:
        return []
    return parts_of(shapely.from_wkb(blob[_HEADER_BYTES + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :]))
