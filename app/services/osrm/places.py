"""The places in an OSRM address, and the options that go with each."""

import re
from dataclasses import dataclass
from typing import Any

import polyline

from app.schemas.osrm import Options, OsrmWaypoint
from planner.errors import OffNetworkError, PlannerError
from planner.routing.results import Snap

_DEFAULT_RADIUS_M, _LARGEST_RADIUS_M = 1000.0, 100_000.0
_NUMBER = r"[-+]?\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?"
_POINT = re.compile(rf"({_NUMBER}),({_NUMBER})")
_POLYLINE = re.compile(r"polyline(6?)\(((?:[_-~]{0,6}[?-^])+)\)")


class MalformedError(PlannerError):
    code = "InvalidQuery"


class OptionError(PlannerError):
    code = "InvalidOptions"


@dataclass(frozen=True)
class Places:
    points: list[dict[str, float]]
    radii_m: list[float]
    options: Options

    @property
    def query_fields(self) -> dict[str, Any]:
        """The search snaps within the largest radius, and `waypoint` then checks each place's own."""
        radius_m = max(*self.radii_m, 1.0)
        return self.options.model_dump(include={"depart_at", "confidence"}) | {"snap_radius_m": radius_m}

    def waypoint(self, index: int, snap: Snap | None, name: str = "") -> OsrmWaypoint:
        if not snap or round(snap.distance_m) > self.radii_m[index]:
            raise OffNetworkError(f"coordinate {index}: no road lies within {self.radii_m[index]:g} m")
        location = [round(snap.lon, 6), round(snap.lat, 6)]
        return OsrmWaypoint(name=name, location=location, distance=round(snap.distance_m, 2))

    def choose(self, indices: str, option: str) -> list[int]:
        count = len(self.points)
        if indices == "all":
            return list(range(count))
        if not re.fullmatch(r"\d{1,9}(;\d{1,9})*", indices):
            raise MalformedError(f"{option}: give `all`, or indices such as 0;2")
        if max(chosen := list(map(int, indices.split(";")))) >= count:
            raise OptionError(f"{option}: each index must be below {count}, the number of coordinates")
        return chosen


def read_places(coordinates: str, options: Options) -> Places:
    points = _points(coordinates.removesuffix(".json"))
    if len(points) < 2:
        raise OptionError("coordinates: give at least two")
    # To pass over these would answer another question than the one asked.
    for option in ("bearings", "approaches", "exclude"):
        if set(getattr(options, option).split(";")) - {"", "unrestricted"}:
            raise OptionError(f"{option}: it is not supported; leave it out")
    radii = options.radiuses.split(";") if options.radiuses else [""] * len(points)
    if len(radii) != len(points):
        raise OptionError("radiuses: give one for each coordinate")
    return Places([{"lon": lon, "lat": lat} for lon, lat in points], list(map(_radius_m, radii)), options)


def _points(text: str) -> list[tuple[float, float]]:
    if encoded := _POLYLINE.fullmatch(text):
        try:
            return polyline.decode(encoded[2], int(encoded[1] or 5), geojson=True)
        except IndexError:
            raise MalformedError("coordinates: the polyline is cut short") from None
    pairs = [_POINT.fullmatch(pair) for pair in text.split(";")]
    if not all(pairs):
        raise MalformedError("coordinates: write lon,lat;lon,lat or polyline(...)")
    return [(float(pair[1]), float(pair[2])) for pair in pairs if pair]


def _radius_m(text: str) -> float:
    if text in ("", "unlimited"):
        return _LARGEST_RADIUS_M if text else _DEFAULT_RADIUS_M
    if not re.fullmatch(_NUMBER, text) or float(text) < 0:
        raise MalformedError("radiuses: give metres, `unlimited` or nothing for each coordinate")
    return min(float(text), _LARGEST_RADIUS_M)
