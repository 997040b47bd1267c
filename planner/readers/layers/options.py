"""What a user says of a table of edges, and the names that its columns go by."""

from typing import Annotated, Any, Literal

from pydantic import Field

from planner.fields import Document, Text, parse
from planner.readers.speeds import KPH_PER_MPH, METRES, METRES_PER_MILE

SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0}
# Each measure's columns, with their units in metres, km/h or seconds. The first that is filled counts.
MEASURES = {
    "length_m": {f"length_{unit}": size for unit, size in METRES.items()} | {"miles": METRES_PER_MILE},
    "speed_kph": {"speed_kph": 1.0, "speed_kmh": 1.0, "speed_mph": KPH_PER_MPH},
    "free_flow_s": {"free_flow_s": 1.0, "free_flow_min": 60.0},
    "mean_s": {"mean_s": 1.0, "travel_time_s": 1.0, "travel_time_min": 60.0},
    "sd_s": {"sd_s": 1.0},
}
IDS, LINES = ("id", "edge_id", "link_id"), ("geometry", "wkt", "geom")
ENDS = (
    ("from", "to"),
    ("from_node", "to_node"),
    ("from_node_id", "to_node_id"),
    ("from_id", "to_id"),
    ("start_node", "end_node"),
    ("source", "target"),
    ("tail", "head"),
    ("u", "v"),
)
COORDINATES = ("from_lon", "from_lat", "to_lon", "to_lat")
TAGS = (
    *("highway", "fclass", "maxspeed", "junction", "ref", "toll", "service", "surface"),
    *("access", "motor_vehicle", "motorcar", "hgv", "maxheight", "maxwidth", "maxweight"),
)
COLUMNS = (
    *IDS,
    *(end for pair in ENDS for end in pair),
    *(column for units in MEASURES.values() for column in units),
    *COORDINATES,
    *LINES,
    *TAGS,
    *("key", "length", "name", "oneway", "road_class"),
)


class LayerOptions(Document):
    """Needed only where a table of edges leaves them open."""

    columns: Annotated[dict[Text, Text], Field(max_length=len(COLUMNS))] = {}
    layer: Text | None = Field(None, description="Of a GeoPackage or a zip file that has several.")
    crs: Annotated[str, Field(pattern=r"^(EPSG|epsg|ESRI|esri):\d{1,7}$")] | None = Field(
        None, description="Such as EPSG:27700. Default: the file's own, or else degrees."
    )
    length_unit: Literal["m", "km", "mi", "ft"] | None = Field(None, description="Of a bare `length`.")
    speed_unit: Literal["kph", "mph"] | None = Field(None, description="Of a GMNS network's speeds.")
    time_unit: Literal["s", "min", "h"] | None = Field(None, description="Of TNTP's times. Default: min.")
    decimal_mark: Literal["point", "comma"] | None = None


def split_options(given: dict[str, Any]) -> tuple[LayerOptions, dict[str, Any]]:
    """The rest are the network's settings."""
    own = {name: value for name, value in given.items() if name in LayerOptions.model_fields}
    return parse(LayerOptions, own), {name: value for name, value in given.items() if name not in own}
