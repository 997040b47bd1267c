"""The settings that every network read from a map begins with."""

from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.network.zones import country_of, zone_at

OSM_ATTRIBUTION = "© OpenStreetMap contributors, ODbL"
MAP_STEP_S = 5
# Set from taxi trips in two cities (docs/calibration.md).
_STREET_FIGURES = {"leg_delay_s": 60.0, "level_variation": 0.1}
# The countries and territories that drive on the left, by ISO 3166 code.
_LEFT_HAND_TRAFFIC = (
    "AG AI AU BB BD BM BN BS BT BW CC CK CX CY DM FJ FK GB GD GG GS GY HK ID IE IM IN JE JM JP KE KI KN KY "
    "LC LK LS MO MS MT MU MV MW MY MZ NA NF NP NR NU NZ PG PK PN SB SC SG SH SR SZ TC TH TK TL TO TT TV TZ "
    "UG VC VG VI WS ZA ZM ZW"
)


def map_settings(points: Floats, is_osm: bool) -> dict[str, Any]:
    """The place is that of the median point, which stray ways far away do not move."""
    known = points[~np.isnan(points[:, 0])]
    zone = zone_at(*np.median(known, axis=0).tolist()) if len(known) else "UTC"
    return {
        "timezone": zone,
        "step_s": MAP_STEP_S,
        "driving_side": "left" if country_of(zone) in _LEFT_HAND_TRAFFIC.split() else "right",
        "turns_at_stops": not is_osm,
        "attribution": OSM_ATTRIBUTION if is_osm else None,
    } | (_STREET_FIGURES if is_osm else {})
