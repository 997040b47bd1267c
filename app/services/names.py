"""The names that networks and models get when none is given."""

import re
from pathlib import Path

_ENDINGS = (
    "osm|pbf|gz|bz2|xml|graphml|json|zip|csv|bif|xmlbif|bifxml|parquet|tsv|xlsx|geojson|gpkg|shp|tntp|xz|zst"
)
_UNWANTED = re.compile(rf"(\.({_ENDINGS})){{1,3}}\Z|[\x00-\x1f\ud800-\udfff]", re.IGNORECASE)


def name_from_file(file_name: str) -> str | None:
    """Other dots stay, or `St. Louis.osm` and `St. Paul.osm` would be two versions of one network."""
    return _UNWANTED.sub("", Path(file_name).name)[:256] or None
