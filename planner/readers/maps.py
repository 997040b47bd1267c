"""The settings that every network read from a map begins with."""

from importlib.resources import files
from typing import Any

import numpy as np

from planner.arrays import Floats
from planner.network.zones import zone_at

OSM_ATTRIBUTION = "© OpenStreetMap contributors, ODbL"
MAP_STEP_S = 5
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
        "driving_side": "left" if _country_of(zone) in _LEFT_HAND_TRAFFIC.split() else "right",
        "turns_at_stops": not is_osm,
        "attribution": OSM_ATTRIBUTION if is_osm else None,
    }


def _country_of(zone: str) -> str | None:
    rows = (
        line.split("\t")
        for line in files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    )
    return next((row[0] for row in rows if row[2:3] == [zone]), None)
