"""The places in an OSRM request, and the options that go with each."""

import re
from dataclasses import dataclass
from math import inf
from typing import Any

import polyline

from app.schemas.osrm.options import MAX_COORDINATES, PlaceOptions
from app.schemas.osrm.replies import OsrmWaypoint
from planner import Router
from planner.errors import OffNetworkError, PlannerError, TooLargeError
from planner.fields import Model, parse
from planner.graph.snapping import ANY_EDGE
from planner.guidance.streets import Street
from planner.routing.results import Snap

_UNLIMITED_M = 2.1e7  # half way round the Earth
_FAR_M = 1000
_LONGEST_PAIR = 64  # in characters
_NUMBER = r"[-+]?\d{1,9}(?:\.\d*)?(?:[eE][-+]?\d{1,3})?"
_PAIR = re.compile(rf"({_NUMBER}),({_NUMBER})")
_POLYLINE = re.compile(r"polyline(6?)\(((?:[_-~]{0,6}[?-^])+)\)")


class MalformedError(PlannerError):
    code = "InvalidQuery"


class OptionError(PlannerError):
    code = "InvalidOptions"


@dataclass(frozen=True)
class Places:
    points: list[dict[str, Any]]
    radii_m: list[float]
    options: PlaceOptions

    def query(self, kind: type[Model], **fields: Any) -> Model:
        """The search snaps within the largest radius, and `waypoint` then checks each place's own."""
        options = self.options
        fields |= options.model_dump(include={"depart_at", "confidence", "live"})
        fields |= {"vehicle": options.vehicle_fields, "avoid": list(filter(None, options.exclude.split(",")))}
        # OSRM's radius may be larger than our own queries allow.
        return parse(kind, fields).model_copy(update={"snap_radius_m": max(*self.radii_m, 1.0)})

    def waypoint(
        self, router: Router, index: int, snap: Snap | None, edge: int | None = None
    ) -> OsrmWaypoint:
        """It has the name of `edge`, or else of a road that runs through it."""
        if not snap or round(snap.distance_m) > self.radii_m[index]:
            raise OffNetworkError(f"coordinate {index}: no road lies within {self.radii_m[index]:g} m")
        return OsrmWaypoint(
            name=Street.of(router.network, _edge_at(router, snap) if edge is None else edge).name,
            location=[round(snap.lon, 6), round(snap.lat, 6)],
            distance=round(snap.distance_m, 2),
            moved_m=round(snap.moved_m, 2) if snap.moved_m else None,
        )

    def choose(self, indices: str, option: str) -> list[int]:
        count = len(self.points)
        if indices == "all":
            return list(range(count))
        if not re.fullmatch(r"\d{1,9}(;\d{1,9})*", indices):
            raise MalformedError(f"{option}: give `all`, or indices such as 0;2")
        if max(chosen := list(map(int, indices.split(";")))) >= count:
            raise OptionError(f"{option}: each index must be below {count}, the number of coordinates")
        return chosen


def read_places(coordinates: str, options: PlaceOptions, least: int = 2) -> Places:
    is_too_long = len(coordinates) > MAX_COORDINATES * _LONGEST_PAIR  # to be worth decoding
    if is_too_long or len(points := _read_points(coordinates)) > MAX_COORDINATES:
        raise TooLargeError(f"coordinates: there may be {MAX_COORDINATES:,}; send them in parts")
    if len(points) < least:
        raise OptionError(f"coordinates: give at least {least}")
    radii, bearings, approaches = (
        each(getattr(options, option), option, len(points))
        for option in ("radiuses", "bearings", "approaches")
    )
    places = [
        {"lon": lon, "lat": lat} | _heading(bearing) | _side(approach)
        for (lon, lat), bearing, approach in zip(points, bearings, approaches, strict=True)
    ]
    return Places(places, list(map(_radius_m, radii)), options)


def _read_points(coordinates: str) -> list[tuple[float, float]]:
    text = coordinates.removesuffix(".json")
    if encoded := _POLYLINE.fullmatch(text):
        try:
            return polyline.decode(encoded[2], int(encoded[1] or 5), geojson=True)
        except IndexError:
            raise MalformedError("coordinates: the polyline is cut short") from None
    pairs = [_PAIR.fullmatch(pair) for pair in text.split(";")]
    if not all(pairs):
        raise MalformedError("coordinates: write lon,lat;lon,lat or polyline(...)")
    return [(float(pair[1]), float(pair[2])) for pair in pairs if pair]


def each(text: str | None, option: str, count: int) -> list[str]:
    """The parts of an option that has one for each coordinate."""
    parts = text.split(";") if text and text.strip(";") else [""] * count
    if len(parts) != count:
        raise OptionError(f"{option}: give one for each of the {count} coordinates, or leave its place empty")
    return parts


def far_notes(waypoints: dict[int, OsrmWaypoint]) -> list[str]:
    """With no limit on the radius, a mistaken coordinate still gets a route."""
    return [
        f"Coordinate {index} is {waypoint.distance / 1000:,.1f} km from the road that it was placed on."
        for index, waypoint in sorted(waypoints.items())
        if waypoint.distance > _FAR_M
    ]


def _edge_at(router: Router, snap: Snap) -> int:
    graph, place = router.topology.graph, router.topology.snapper.nearest(snap.lon, snap.lat, inf, ANY_EDGE)
    assert place, "the point is on a road"
    if place.node is None:
        return place.on_edges[0].edge
    return int([*graph.edges_from[place.node], *graph.edges_to[place.node]][0])


def _heading(text: str) -> dict[str, float]:
    if not text:
        return {}
    if not (pair := _PAIR.fullmatch(text)):
        raise MalformedError("bearings: give `degrees,range` or nothing for each coordinate")
    degrees, spread = float(pair[1]), float(pair[2])
    if not (0 <= degrees <= 360 and 0 <= spread <= 180):
        raise OptionError("bearings: the degrees must be from 0 to 360, and the range from 0 to 180")
    # OSRM compares whole degrees, so a range of 0 still has a width.
    return {"heading": degrees % 360, "heading_tolerance": spread + 0.5} if spread < 180 else {}


def _side(text: str) -> dict[str, str]:
    if text == "opposite":
        raise OptionError("approaches: `opposite` is not supported; give `curb` or `unrestricted`")
    if text not in ("", "unrestricted", "curb"):
        raise MalformedError("approaches: give `curb`, `unrestricted` or nothing for each coordinate")
    return {"side": "kerb"} if text == "curb" else {}


def _radius_m(text: str) -> float:
    if text in ("", "unlimited"):
        return _UNLIMITED_M
    if not re.fullmatch(_NUMBER, text) or float(text) < 0:
        raise MalformedError("radiuses: give metres, `unlimited` or nothing for each coordinate")
    return min(float(text), _UNLIMITED_M)
