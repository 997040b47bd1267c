"""What the tags of a way or a node mean to a driver. Every reader of maps goes by this one reading."""

from typing import NamedTuple

from planner.assumed import RoadClass
from planner.junctions.delays import Sign
from planner.network.roads import Road
from planner.readers.osm.access import Restrictions, node_restrictions, way_restrictions
from planner.readers.osm.ferries import Ferry, read_ferry
from planner.readers.osm.keys import FERRIES, PATHS, Tags
from planner.readers.osm.quantities import parse_maxspeed

DIRECTIONS = ("forward", "backward")
# The class and the usual speed in km/h of each kind of road.
_HIGHWAYS: dict[str, tuple[RoadClass, float]] = {
    **dict.fromkeys(PATHS, ("local", 10)),
    "motorway": ("motorway", 105),
    "motorway_link": ("motorway", 55),
    "trunk": ("motorway", 80),
    "trunk_link": ("motorway", 45),
    "primary": ("arterial", 55),
    "primary_link": ("arterial", 40),
    "secondary": ("arterial", 50),
    "secondary_link": ("arterial", 35),
    "tertiary": ("collector", 40),
    "tertiary_link": ("collector", 30),
    "unclassified": ("collector", 35),
    "residential": ("local", 28),
    "road": ("local", 25),
    "busway": ("local", 25),
    "service": ("local", 15),
    "track": ("local", 15),
    "living_street": ("local", 10),
}
# A limit is a ceiling: on a lane signed for 90, cars still go little faster than on other lanes.
_MOST_OVER_USUAL = 1.6
_ROUGH_KPH = {
    "surface": {
        **dict.fromkeys(("compacted", "fine_gravel", "paving_stones"), 50),
        **dict.fromkeys(("unpaved", "gravel", "pebblestone", "sett"), 35),
        **dict.fromkeys(("cobblestone", "unhewn_cobblestone", "dirt", "earth", "ground", "grass"), 25),
        **dict.fromkeys(("sand", "mud"), 15),
    },
    "tracktype": {"grade2": 35, "grade3": 25, "grade4": 20, "grade5": 15},
    "smoothness": {"bad": 35, "very_bad": 20, "horrible": 10, "very_horrible": 5},
}
_TURNING_PLACES = ("turning_circle", "turning_loop", "mini_roundabout")
_RESTING_SIGNALS = ("blink_mode", "blinker", "continuous_green", "emergency", "no")
_MAX_TEXT = 256


class Carriageway(NamedTuple):
    """One direction of a way."""

    road: Road
    road_class: RoadClass
    speed_kph: float  # in free flow
    ferry: Ferry | None


class Waypoint(NamedTuple):
    """A node along a way."""

    restrictions: Restrictions = ()
    has_signal: bool = False
    is_crossing: bool = False  # for pedestrians
    sign: Sign = Sign.NONE
    faces: str | None = None  # the direction that the signal or the sign is for, or `both`, if it is given
    is_turning_place: bool = False
    exit_ref: str | None = None


def read_way(tags: Tags, direction: str) -> Carriageway | None:
    """A way going `forward` or `backward`, or `None` if no car or lorry may ever go that way."""
    ferry = read_ferry(tags, direction) if tags.get("route") in FERRIES else None
    if not ferry and tags.get("highway") not in _HIGHWAYS:
        return None
    if (restrictions := way_restrictions(tags, direction)) is None:
        return None
    tolls = ("toll", f"toll:{direction}", "toll:motor_vehicle", "toll:motorcar", *(("fee",) if ferry else ()))
    road = Road(
        highway=None if ferry else tags["highway"],
        ref=_text(tags.get("ref", "")),
        signpost=_signpost(tags, direction),
        exit_ref=_text(tags.get("junction:ref", "")),
        roundabout=tags.get("junction") in ("roundabout", "circular"),
        toll=any(tags.get(key) == "yes" for key in tolls),
        ferry=bool(ferry),
        truck_kph=_first_limit(tags, f"maxspeed:hgv:{direction}", "maxspeed:hgv"),
        restrictions=restrictions,
    )
    if ferry:
        return Carriageway(road, "local", ferry.usual_kph, ferry)
    return Carriageway(road, _HIGHWAYS[tags["highway"]][0], _speed_kph(tags, direction), None)


def usual_speed_kph(highway: str) -> float | None:
    return _HIGHWAYS[highway][1] if highway in _HIGHWAYS else None


def read_node(tags: Tags) -> Waypoint:
    highway = tags.get("highway")
    faces = tags.get("traffic_signals:direction") or tags.get("direction")
    if highway == "mini_roundabout" or tags.get("stop") == "all":
        faces = "both"
    signs = {"stop": Sign.STOP, "give_way": Sign.GIVE_WAY, "mini_roundabout": Sign.GIVE_WAY}
    return Waypoint(
        restrictions=node_restrictions(tags),
        has_signal=highway == "traffic_signals" and tags.get("traffic_signals") not in _RESTING_SIGNALS,
        is_crossing=tags.get("crossing", "no") != "no" or "crossing" in tags.get("traffic_signals", ""),
        sign=signs.get(highway or "", Sign.NONE),
        faces=faces if faces in (*DIRECTIONS, "both") else None,
        is_turning_place=highway in _TURNING_PLACES,
        exit_ref=_text(tags.get("ref", "")) if highway == "motorway_junction" else None,
    )


def _speed_kph(tags: Tags, direction: str) -> float:
    usual = _HIGHWAYS[tags["highway"]][1]
    limit = _first_limit(tags, f"maxspeed:{direction}", "maxspeed")
    ceilings = [
        _first_limit(tags, f"maxspeed:advisory:{direction}", "maxspeed:advisory"),
        None if limit else _first_limit(tags, "maxspeed:type", "zone:maxspeed", "source:maxspeed"),
        *(speeds.get(tags.get(key, "")) for key, speeds in _ROUGH_KPH.items()),
    ]
    return min([min(limit, _MOST_OVER_USUAL * usual) if limit else usual, *filter(None, ceilings)])


def _first_limit(tags: Tags, *keys: str) -> float | None:
    return next(filter(None, (parse_maxspeed(tags[key]) for key in keys if key in tags)), None)


def _signpost(tags: Tags, direction: str) -> str | None:
    """Such as `A 5: Frankfurt, Darmstadt`."""

    def signed(key: str) -> str:
        is_main_direction = (direction == "backward") == (tags.get("oneway") == "-1")
        text = tags.get(f"{key}:{direction}", tags.get(key, "") if is_main_direction else "")
        return ", ".join(filter(None, map(str.strip, text.split(";"))))

    places = signed("destination") or signed("destination:street")
    return _text(": ".join(filter(None, (signed("destination:ref"), places))))


def _text(text: str) -> str | None:
    return text.replace("\0", "").strip()[:_MAX_TEXT] or None
