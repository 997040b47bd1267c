"""Read a network from a file of any supported kind."""

from pathlib import Path
from typing import Any

from planner.errors import InvalidInputError
from planner.network import Network
from planner.readers.definition import read_json

_OSM_FORMATS = {".pbf": "pbf", ".osm": "osm", ".xml": "osm", ".gz": "osm.gz", ".bz2": "osm.bz2"}


def read_network(path: Path | str, file_name: str | None = None, **overrides: Any) -> Network:
    """The kind follows from the ending of `file_name`, by default the path's own.

    `overrides` replace settings of the network, such as `timezone`, `correlation` or `step_s`.
    """
    path = Path(path)
    ending = Path(file_name or path).suffix.lower()
    # These readers' libraries are slow to import, and a service that only routes needs neither.
    if ending in _OSM_FORMATS:
        from planner.readers.osm import read_osm

        return read_osm(path, _OSM_FORMATS[ending], **overrides)
    if ending == ".graphml":
        from planner.readers.graph import read_graphml

        return read_graphml(path, **overrides)
    if ending == ".json":
        return read_json(path.read_bytes(), **overrides)
    raise InvalidInputError(
        f"file: {file_name or path.name!r:.120} is of no known kind; its name must end in "
        ".osm.pbf, .osm, .osm.gz, .osm.bz2, .graphml or .json"
    )
