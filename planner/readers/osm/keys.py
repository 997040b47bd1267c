"""Which of OpenStreetMap's objects and tags matter to drivers. A scan keeps only these."""

import re
from collections.abc import Mapping
from functools import lru_cache

Tags = Mapping[str, str]

ROADS = (
    *(
        kind + link
        for kind in ("motorway", "trunk", "primary", "secondary", "tertiary")
        for link in ("", "_link")
    ),
    *("unclassified", "residential", "road", "service", "living_street"),
)
# These are closed to motor vehicles unless one of `OPENING_KEYS` says otherwise.
PATHS = ("track", "pedestrian", "busway", "path", "footway", "cycleway", "bridleway")
FERRIES = ("ferry", "shuttle_train")

_MODES = ("access", "vehicle", "motor_vehicle", "motorcar", "goods", "hgv")
OPENING_KEYS = tuple(mode + end for mode in _MODES for end in ("", ":conditional", ":forward", ":backward"))
_LIMITS = ("maxheight", "maxwidth", "maxlength", "maxweight", "maxweightrating", "maxgcweight", "maxaxleload")
NODE_KEYS = (
    *("highway", "barrier", *OPENING_KEYS),
    *(limit + end for limit in _LIMITS for end in ("", ":physical", ":hgv", ":conditional")),
)

_RULE_KEY = re.compile(
    rf"({'|'.join((*_MODES, *_LIMITS))}|oneway|hov|locked)(:.*)?|highway|route|ferry|foot|bicycle"
    "|service|junction|area|impassable|status|smoothness|(est_)?width|opening_hours|barrier|bollard|kerb|sensory"
)
_OTHER_KEY = re.compile(
    r"(maxspeed|destination|duration|toll)(:.*)?|(source|zone):maxspeed|ref|junction:ref|surface|tracktype"
    "|interval|fee|stop|crossing|traffic_signals|(traffic_signals:)?direction"
)


def may_be_driven(way: Tags) -> bool:
    if way.get("highway") in PATHS:
        return not way.keys().isdisjoint(OPENING_KEYS)
    return way.get("highway") in ROADS or way.get("route") in FERRIES


@lru_cache(maxsize=4096)
def is_rule(key: str) -> bool:
    """Whether a key bears on who may pass."""
    return bool(_RULE_KEY.fullmatch(key))


@lru_cache(maxsize=4096)
def is_read(key: str) -> bool:
    return is_rule(key) or bool(_OTHER_KEY.fullmatch(key))
