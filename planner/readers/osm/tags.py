"""What OpenStreetMap's tags mean for a car. Every reader of maps goes by this one reading."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # slow to import, for the process that only scans a file
    from planner.assumed import RoadClass

Tags = Mapping[str, str]

# The class and the usual speed in km/h of each kind of road that cars may use.
HIGHWAYS: dict[str, tuple["RoadClass", float]] = {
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
    "service": ("local", 15),
    "living_street": ("local", 10),
}
_MODES = ("motorcar", "motor_vehicle", "vehicle")  # the most specific first
_OPEN = {"yes", "permissive", "designated", "official", "public", "unknown", "discouraged"}
_FOR_VISITORS = {"destination", "delivery", "customers"}
# Roads for visitors stay in, as depots are on them, but are too slow to serve as short cuts.
_VISITOR_KPH = 10.0
_CLOSED_BARRIERS = {
    "block", "bollard", "bus_trap", "chain", "cycle_barrier", "debris", "fence", "jersey_barrier",
    "kissing_gate", "log", "planter", "stile", "sump_buster", "turnstile", "wall",
}  # fmt: skip
_KPH_PER_UNIT = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": 1.609344, "knots": 1.852}
_NAMED_LIMITS_KPH = {
    "none": 130, "walk": 7, "living_street": 10, "bicycle_road": 30, "urban": 50, "rural": 90,
    "trunk": 100, "motorway": 120, "de:rural": 100, "at:rural": 100, "ch:rural": 80,
    "de:motorway": 130, "nsl_single": 96.6, "nsl_dual": 112.7, "nsl_restricted": 48.3,
    "gb:motorway": 112.7, "ru:urban": 60,
}  # fmt: skip
# A limit is a ceiling: on a lane signed for 90, cars still go little faster than on other lanes.
_MOST_OVER_USUAL = 1.6

WAY_KEYS = (
    *("highway", "area", "access", "service", "junction", "name", "ref", "oneway", "maxspeed"),
    *("maxspeed:forward", "maxspeed:backward", "impassable"),
    *(key for mode in _MODES for key in (mode, f"oneway:{mode}")),
    *(f"{mode}:{way}" for mode in _MODES for way in ("forward", "backward")),
)


class Road(NamedTuple):
    """A way that cars may use. A direction's speed is `None` if they may not go that way."""

    road_class: str
    forward_kph: float | None
    backward_kph: float | None
    name: str


def read_road(tags: Tags) -> Road | None:
    if tags.get("highway") not in HIGHWAYS or "yes" in (tags.get("area"), tags.get("impassable")):
        return None
    oneway = _most_specific(tags, [*(f"oneway:{mode}" for mode in _MODES), "oneway"])
    if oneway == "reversible" or tags.get("service") == "emergency_access":
        return None
    if oneway is None:
        is_implied = tags["highway"] == "motorway" or tags.get("junction") in ("roundabout", "circular")
        oneway = "yes" if is_implied else "no"
    forward = None if oneway in ("-1", "reverse") else speed_kph(tags, "forward")
    backward = None if oneway in ("yes", "true", "1") else speed_kph(tags, "backward")
    name = tags.get("name") or tags.get("ref", "")
    return Road(HIGHWAYS[tags["highway"]][0], forward, backward, name) if forward or backward else None


def speed_kph(tags: Tags, direction: str) -> float | None:
    """A way's free-flow speed `forward` or `backward`, or `None` if access tags close it."""
    keys = [key for mode in _MODES for key in (f"{mode}:{direction}", mode)]
    access = set((_most_specific(tags, [*keys, "access"]) or "yes").replace(" ", "").split(";"))
    usual = HIGHWAYS[tags["highway"]][1]
    limit = parse_maxspeed(tags.get(f"maxspeed:{direction}", ""))
    limit = limit or parse_maxspeed(tags.get("maxspeed", ""))
    speed = min(limit, _MOST_OVER_USUAL * usual) if limit else usual
    if access & _OPEN:
        return speed
    return min(speed, _VISITOR_KPH) if access & _FOR_VISITORS else None


@lru_cache(maxsize=4096)
def parse_maxspeed(text: str) -> float | None:
    """The limit in km/h, the lowest if there are several, or `None` if the text gives none."""
    limits: list[float] = []
    for part in re.split(r"[;|]", text.lower()):
        part = part.strip()
        if match := re.fullmatch(r"(\d{1,3}(?:\.\d+)?) *([a-z/]*)", part):
            limits.append(float(match[1]) * _KPH_PER_UNIT.get(match[2], 0))
        elif match := re.fullmatch(r"(\w\w):(?:zone)?:?(\d{1,3})", part):
            limits.append(float(match[2]) * _KPH_PER_UNIT["mph" if match[1] in ("gb", "uk") else ""])
        else:
            limits.append(_NAMED_LIMITS_KPH.get(part) or _NAMED_LIMITS_KPH.get(part.split(":")[-1], 0))
    return min((float(limit) for limit in limits if limit >= 1), default=None)


def blocks_cars(node_tags: Tags) -> bool:
    if "barrier" not in node_tags:
        return False
    access = _most_specific(node_tags, [*_MODES, "access"])
    if access is None:
        return node_tags["barrier"] in _CLOSED_BARRIERS and node_tags.get("bollard") != "rising"
    return not set(access.split(";")) & (_OPEN | _FOR_VISITORS)


def signal_directions(node_tags: Tags) -> tuple[bool, bool]:
    """Whether a signal at a node stops cars going forward, and going backward, along its way."""
    if node_tags.get("highway") != "traffic_signals":
        return False, False
    direction = node_tags.get("traffic_signals:direction")
    return direction != "backward", direction != "forward"


def restriction_kind(relation_tags: Tags) -> str | None:
    """A value such as `no_left_turn` or `only_straight_on`, if the relation binds cars.

    A restriction that holds only at some hours is taken to hold always, so no route breaks it.
    """
    if set(relation_tags.get("except", "").replace(" ", "").split(";")) & set(_MODES):
        return None
    if relation_tags.get("type") not in ("restriction", *(f"restriction:{mode}" for mode in _MODES)):
        return None
    keys = [*(f"restriction:{mode}" for mode in _MODES), "restriction"]
    value = _most_specific(relation_tags, [*keys, *(f"{key}:conditional" for key in keys)]) or ""
    kind = value.split("@")[0].strip()
    return kind if kind.startswith(("no_", "only_")) and not kind.endswith("_on_red") else None


def _most_specific(tags: Tags, keys: list[str]) -> str | None:
    return next((tags[key] for key in keys if key in tags), None)
