"""The settings that every network read from a map begins with."""

from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.network.zones import zone_at

OSM_ATTRIBUTION = "© OpenStreetMap contributors, ODbL"
MAP_STEP_S = 5


def map_settings(points: Floats, is_osm: bool) -> dict[str, Any]:
    """The zone is that of the median point, which stray ways far away do not move."""
    known = points[~np.isnan(points[:, 0])]
    return {
        "timezone": zone_at(*np.median(known, axis=0).tolist()) if len(known) else "UTC",
        "step_s": MAP_STEP_S,
        "attribution": OSM_ATTRIBUTION if is_osm else None,
    }
