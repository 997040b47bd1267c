"""Speeds, sizes and durations as mappers write them. Each function gives `None` for what it cannot read."""

import re
from functools import lru_cache

from planner.readers.speeds import KPH_PER_MPH

_KPH_PER_UNIT = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": KPH_PER_MPH, "knots": 1.852}
_NAMED_LIMITS_KPH = {
    "none": 130, "walk": 7, "living_street": 10, "bicycle_road": 30, "urban": 50, "rural": 90,
    "trunk": 100, "motorway": 120, "de:rural": 100, "at:rural": 100, "ch:rural": 80,
    "de:motorway": 130, "nsl_single": 96.6, "nsl_dual": 112.7, "nsl_restricted": 48.3,
    "gb:motorway": 112.7, "ru:urban": 60,
}  # fmt: skip
_METRES_PER_UNIT = {
    **dict.fromkeys(("", "m", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("'", "ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(('"', "''", "in", "inch", "inches"), 0.0254),
    "cm": 0.01,
    "mm": 0.001,
}
_TONNES_PER_UNIT = {
    **dict.fromkeys(("", "t", "tonne", "tonnes"), 1.0),
    **dict.fromkeys(("st", "ton", "tons"), 0.90718474),
    **dict.fromkeys(("lb", "lbs"), 0.00045359237),
    "lt": 1.0160469,
    "cwt": 0.0508023,
    "kg": 0.001,
}
_PRIMES = str.maketrans("’′”″", "''\"\"")
_TERM = r"(\d{1,6}(?:\.\d+)?) *([a-z'\"]*)"
_MAX_SIZE = 1000
_MAX_DURATION_S = 3 * 86_400


@lru_cache(maxsize=4096)
def parse_maxspeed(text: str) -> float | None:
    """The limit in km/h, the lowest if there are several."""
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


def parse_size(text: str, measure: str) -> float | None:
    """Tonnes if the measure is `weight_t`, and otherwise metres. Of several, the lowest."""
    units = _TONNES_PER_UNIT if measure == "weight_t" else _METRES_PER_UNIT
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text.lower().translate(_PRIMES)).replace(",", ".")
    sizes = []
    for part in text.split(";"):
        match = re.fullmatch(rf"{_TERM}(?:(?<=[a-z'])[ -]*{_TERM})?", part.strip())
        if match and match[2] in units:  # a second term is the inches after feet
            inches = float(match[3] or 0) * _METRES_PER_UNIT["in"]
            sizes.append(round(float(match[1]) * units[match[2]] + inches, 6))
    return min((size for size in sizes if 0 < size <= _MAX_SIZE), default=None)


def parse_duration(text: str) -> float | None:
    """Seconds, from minutes, `hh:mm`, `hh:mm:ss` or ISO 8601."""
    number, text = r"(\d{1,6}(?:\.\d+)?)", text.strip()
    if match := re.fullmatch(rf"(?:{number}:)?{number}(?::{number})?(?: *min\w*)?", text):
        parts = (None, *match.groups())
    elif match := re.fullmatch(rf"P(?:{number}D)?(?:T(?:{number}H)?(?:{number}M)?(?:{number}S)?)?", text):
        parts = match.groups()
    else:
        return None
    seconds = sum(float(part or 0) * unit for part, unit in zip(parts, (86_400, 3600, 60, 1), strict=True))
    return seconds if 0 < seconds <= _MAX_DURATION_S else None
