"""Read a network from a file of any supported kind."""

import bz2
import gzip
from pathlib import Path
from typing import Any

import msgspec

from planner.errors import InvalidInputError
from planner.interop.values import Frame
from planner.network.core import Network
from planner.readers.definition import read_json
from planner.readers.layers import reader as layers
from planner.readers.text import as_utf8, decode_json

_OSM_PACKINGS = {".gz": gzip.GzipFile, ".bz2": bz2.BZ2File}
_TABLES = (".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet")
_SHAPEFILE = (".shp", ".dbf", ".prj", ".cpg")


class _Typed(msgspec.Struct):
    type: msgspec.Raw = msgspec.Raw()  # which GeoJSON has, and the JSON form has not


def read_network(path: Path | str | Frame, file_name: str | None = None, **overrides: Any) -> Network:
    """Read a map or a network of any kind in docs/formats.md.

    Args:
        path: A file, or a DataFrame or GeoDataFrame of edges.
        file_name: The name whose ending tells the kind, if the path's own does not.
        overrides: Settings that replace the file's, such as `timezone`, `correlation` or `step_s`. For a
            table of edges, also the fields of `LayerOptions`, such as `columns` and `crs`.
    """
    # The readers' libraries are slow to import, and a service that only routes needs none.
    if isinstance(path, Frame):
        return layers.read_edge_table(path, **overrides)
    path = Path(path)
    name = (file_name or path.name).lower()
    ending = Path(name).suffix
    if name.endswith(_TABLES):
        return _read_table(path, overrides)
    if ending in (".pbf", ".osm", ".xml"):
        from planner.readers.osm.reader import read_osm, read_pbf

        return (read_pbf if ending == ".pbf" else read_osm)(path, **overrides)
    if ending in _OSM_PACKINGS:
        from planner.readers.osm.reader import read_packed_osm

        return read_packed_osm(path, _OSM_PACKINGS[ending], **overrides)
    if ending == ".graphml":
        from planner.readers.graphml import read_graphml

        return read_graphml(path, **overrides)
    if ending in (".json", ".geojson"):
        data = as_utf8(path.read_bytes(), "the network")
        is_geojson = ending == ".geojson" or decode_json(data, _Typed, "the network").type
        return (layers.read_geojson if is_geojson else read_json)(data, **overrides)
    if ending == ".gpkg":
        return layers.read_geopackage(path, **overrides)
    if ending == ".shp":
        beside = {f"roads{end}": file for end in _SHAPEFILE if (file := path.with_suffix(end)).is_file()}
        return layers.read_shapefile(beside | {"roads.shp": path}, **overrides)
    if ending == ".tntp":
        nodes = path.with_name(path.name.replace("_net.", "_node."))
        return _read_tntp(
            {"_net.tntp": path} | ({"_node.tntp": nodes} if path != nodes and nodes.is_file() else {}),
            overrides,
        )
    if ending == ".zip":
        return _read_zip(path, overrides)
    raise InvalidInputError(
        f"file: {file_name or path.name!r:.120} is of no known kind; its name must end in .osm.pbf, .osm, "
        ".osm.gz, .osm.bz2, .graphml, .json, .geojson, .gpkg, .tntp, .csv, .xlsx, .parquet or .zip"
    )


def _read_table(path: Path, overrides: dict[str, Any]) -> Network:
    from planner.readers.npmrds.reader import read_segments
    from planner.readers.tables.table import Table

    if "tmc" in Table(path, ("tmc", "miles")).columns and "columns" not in overrides:
        return read_segments(path, **overrides)
    return layers.read_edge_table(path, **overrides)


def _read_tntp(files: dict[str, Path], overrides: dict[str, Any]) -> Network:
    from planner.readers.layers.tntp import read_tntp

    nets, nodes = (
        [files[name] for name in files if name.endswith(end)]
        for end in ("net.tntp", ("node.tntp", "nodes.tntp"))
    )
    if len(nets) != 1 or len(nodes) > 1:
        raise InvalidInputError("file: zip one TNTP file whose name ends in _net.tntp, with its _node.tntp")
    return read_tntp(nets[0], nodes[0] if nodes else None, **overrides)


def _read_zip(path: Path, overrides: dict[str, Any]) -> Network:
    from planner.readers.gmns.reader import read_gmns
    from planner.readers.npmrds.reader import read_segments
    from planner.readers.tables.zips import unzipped

    with unzipped(path, others=(*_SHAPEFILE, ".tntp", ".gpkg")) as tables:
        files = {name.lower(): member for member, name in tables}
        if len(files) < len(tables):
            raise InvalidInputError("file: two of its tables have the same name; zip one network at a time")
        if segments := files.get("tmc_identification.csv"):
            return read_segments(segments, "TMC_Identification.csv", **overrides)
        endings = {Path(name).suffix: member for name, member in files.items()}
        if "link.csv" not in files:
            if ".shp" in endings:
                return layers.read_shapefile(files, **overrides)
            if ".tntp" in endings:
                return _read_tntp(files, overrides)
            if ".gpkg" in endings and len(files) == 1:
                return layers.read_geopackage(endings[".gpkg"], **overrides)
        return read_gmns(files, **overrides)
