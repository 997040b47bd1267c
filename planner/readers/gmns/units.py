"""A GMNS network's lengths and speeds, in whatever units it states or implies."""

from collections import defaultdict
from statistics import median

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.geometry import distances_m
from planner.readers.gmns.tables import Row
from planner.readers.osm.tags import usual_speed_kph
from planner.readers.speeds import DEFAULT_SPEED_KPH, KPH_PER_MPH, LENGTH_UNITS, METRES

_KPH = {
    "mph": KPH_PER_MPH,
    **dict.fromkeys(("kph", "kmh", "km/h", "kmph", "km/hr"), 1.0),
    **dict.fromkeys(("m/s", "mps"), 3.6),
}
_MAX_DETOUR = 1.5  # a stated unit must give lengths this near to those of the drawn lines, as a rule
# Planners' words, each with OpenStreetMap's. The first that a facility type holds counts.
_HIGHWAYS = {
    "ramp": "motorway_link",
    **dict.fromkeys(("freeway", "interstate", "tollway"), "motorway"),
    **dict.fromkeys(("expressway", "highway"), "trunk"),
    "minor arterial": "secondary",
    "arterial": "primary",
    "collector": "tertiary",
    **dict.fromkeys(("local", "connector"), "residential"),
}


def length_unit_m(links: list[Row], drawn_m: Floats, stated: str | None, chosen: str | None) -> float | None:
    """Published networks often state miles and hold feet, so the drawn lines decide unless the user does."""
    if chosen:
        return METRES[chosen]
    given = np.array([link["length"] for link in links])
    units = [METRES[named]] if (named := LENGTH_UNITS.get((stated or "").lower())) else []
    if (both := (given > 0) & (drawn_m > 0)).any():
        ratio = np.median(drawn_m[both] / given[both])
        nearest = min(METRES.values(), key=lambda unit: abs(np.log(ratio / unit)))
        units = [
            unit for unit in (*units, nearest) if abs(np.log(ratio / unit)) < np.log(_MAX_DETOUR)
        ] or units
    if not units and (given > 0).any():
        raise InvalidInputError(
            "link.csv: the unit of its lengths is unknown; set length_unit, or long_length in config.csv, "
            "to m, km, mi or ft"
        )
    return units[0] if units else None


def drawn_lengths_m(lines: list[Floats]) -> Floats:
    return np.array([distances_m(line[:-1], line[1:]).sum() for line in lines])


def lengths_m(links: list[Row], drawn_m: Floats, unit_m: float | None) -> list[float]:
    given = np.array([link["length"] for link in links])
    lengths = np.where(given >= 0, given * (unit_m or 1.0), drawn_m)
    for position in np.flatnonzero(np.isnan(lengths)):
        raise InvalidInputError(f"{links[position]['where']}: it has no length, and its nodes no coordinates")
    return list(lengths.tolist())


def speed_unit_kph(name: str | None, length_unit_m: float | None) -> float:
    """Where none is named, miles and feet go with miles an hour."""
    if not name and length_unit_m:
        return KPH_PER_MPH if length_unit_m in (METRES["mi"], METRES["ft"]) else 1.0
    if unit := _KPH.get((name or "").lower()):
        return unit
    raise InvalidInputError(
        f"config.csv: the column speed must name the unit, one of {', '.join(_KPH)}; or set speed_unit"
    )


def speeds_kph(links: list[Row], unit_kph: float) -> list[float]:
    """A blank one is that of the network's other links of its facility type, or else usual for the type."""
    kinds, given = [(link["facility_type"] or "").lower() for link in links], defaultdict(list)
    for link, kind in zip(links, kinds, strict=True):
        if kind and link["free_speed"] > 0:
            given[kind].append(link["free_speed"] * unit_kph)
    usual = {kind: median(given[kind]) if kind in given else _usual_kph(kind) for kind in set(kinds)}
    return [
        link["free_speed"] * unit_kph if link["free_speed"] > 0 else usual[kind]
        for link, kind in zip(links, kinds, strict=True)
    ]


def _usual_kph(kind: str) -> float:
    highway = next((own for word, own in _HIGHWAYS.items() if word in kind.replace("_", " ")), kind)
    return usual_speed_kph(highway.replace(" ", "_")) or DEFAULT_SPEED_KPH
