"""Read a network from a file of any supported kind."""

import bz2
import gzip
from pathlib import Path
from typing import Any

from planner.errors import InvalidInputError
from planner.network.core import Network
from planner.readers.definition import read_json

_OSM_PACKINGS = {".gz": gzip.GzipFile, ".bz2": bz2.BZ2File}


def read_network(path: Path | str, file_name: str | None = None, **overrides: Any) -> Network:
    """Read a map or a network of any kind in docs/formats.md.

    Args:
        path: An OpenStreetMap, GraphML, JSON, zipped GMNS or NPMRDS segment file.
        file_name: The name whose ending tells the kind, if the path's own does not.
        overrides: Settings that replace the file's, such as `timezone`, `correlation` or `step_s`.
    """
    path = Path(path)
    ending = Path(file_name or path).suffix.lower()
    # These readers' libraries are slow to import, and a service that only routes needs none.
    if ending in (".pbf", ".osm", ".xml"):
        from planner.readers.osm.reader import read_osm, read_pbf

        return (read_pbf if ending == ".pbf" else read_osm)(path, **overrides)
    if ending in _OSM_PACKINGS:
        from planner.readers.osm.reader import read_packed_osm

        return read_packed_osm(path, _OSM_PACKINGS[ending], **overrides)
    if ending == ".graphml":
        from planner.readers.graph import read_graphml

        return read_graphml(path, **overrides)
    if ending == ".json":
        return read_json(path.read_bytes(), **overrides)
    if ending == ".csv":
        from planner.readers.npmrds import read_segments

        return read_segments(path, **overrides)
    if ending == ".zip":
        return _read_zip(path, overrides)
    raise InvalidInputError(
        f"file: {file_name or path.name!r:.120} is of no known kind; its name must end in "
        ".osm.pbf, .osm, .osm.gz, .osm.bz2, .graphml, .json, .zip (GMNS) or .csv (NPMRDS segments)"
    )


def _read_zip(path: Path, overrides: dict[str, Any]) -> Network:
    from planner.readers.gmns.reader import read_gmns
    from planner.readers.npmrds import read_segments
    from planner.readers.tables.zips import unzipped

    with unzipped(path) as tables:
        files = {name.lower(): member for member, name in tables}
        if len(files) < len(tables):
            raise InvalidInputError("file: two of its tables have the same name; zip one network at a time")
        if segments := files.get("tmc_identification.csv"):
            return read_segments(segments, "TMC_Identification.csv", **overrides)
        return read_gmns(files, **overrides)
