"""OSRM's match service: each trip of a trace is a matching, with a leg between each two of its pings."""

import re
from itertools import pairwise

import numpy as np

from app.schemas.osrm.options import TraceOptions
from app.schemas.osrm.replies import OsrmMatches, OsrmMatching, OsrmTracepoint
from app.services.osrm.legs import osrm_route
from app.services.osrm.places import MalformedError, OptionError, each, read_places
from planner import Router
from planner.arrays import Floats, Longs, offsets
from planner.errors import InvalidInputError, PlannerError
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg
from planner.guidance.streets import Street
from planner.matching.options import MAX_NOISE_M, MatchOptions
from planner.matching.roads import Roads, roads_of
from planner.matching.trips import Trips
from planner.routing.match import match_points

_LEAST_NOISE_M = 5.0
_CLOSE_NOISES = 3.0
_UNKNOWN_KPH = 50.0
# To ignore one of these would answer another question.
_REFUSED = {"approaches", "exclude", "depart_at", "confidence", "vehicle", "max_kph"}
_REFUSED |= {"height_m", "width_m", "length_m", "weight_t"}


class NoMatchError(PlannerError):
    code = "NoMatch"


def answer_trace(router: Router, coordinates: str, options: TraceOptions) -> OsrmMatches:
    if refused := _REFUSED & options.model_dump(exclude_defaults=True).keys():
        raise OptionError(f"{min(refused)}: the match service does not take it; remove it")
    places, roads = read_places(coordinates, options), roads_of(router.topology)
    points = np.array([(point["lon"], point["lat"]) for point in places.points])
    if (np.abs(points) > (180, 90)).any():
        raise InvalidInputError(
            "coordinates: a longitude is within 180 degrees of 0, and a latitude within 90"
        )
    utc_s, leg_ends = (
        _timestamps(options.timestamps, len(points)),
        places.choose(options.waypoints, "waypoints"),
    )
    radii_m = [radius for radius in places.radii_m if radius < 100 * MAX_NOISE_M]
    chosen = MatchOptions(
        noise_m=float(np.clip(np.median(radii_m), _LEAST_NOISE_M, MAX_NOISE_M)) if radii_m else None,
        **{"stop_s": 1e9} if options.gaps == "ignore" else {},
    )
    trips = match_points(roads, points, utc_s, chosen).trips
    if not len(trips):
        raise NoMatchError("no road joins any two of the coordinates in the time between them")

    tracepoints: list[OsrmTracepoint | None] = [None] * len(points)
    matchings, is_leg_end = [], np.isin(trips.line, leg_ends)
    is_leg_end[trips.first_ping[:-1]] = is_leg_end[trips.first_ping[1:] - 1] = True
    locations = roads.points_at(trips.edge[trips.row], trips.share).round(6).tolist()
    for number, (first, end) in enumerate(pairwise(trips.first_ping.tolist())):
        waypoint_index = (np.cumsum(is_leg_end[first:end]) - 1).tolist()
        for ping in range(first, end):
            tracepoints[trips.line[ping]] = OsrmTracepoint(
                name=Street.of(router.network, int(trips.edge[trips.row[ping]])).name,
                location=locations[ping],
                distance=round(trips.offset_m[ping], 2),
                matchings_index=number,
                waypoint_index=waypoint_index[ping - first] if is_leg_end[ping] else None,
            )
        ends = first + np.flatnonzero(is_leg_end[first:end])
        stretches = _stretches(roads, trips, ends, is_timed=utc_s is not None)
        legs = [DrivenLeg(leg, locations[ping]) for leg, ping in zip(stretches, ends[1:], strict=True)]
        is_close = trips.offset_m[first:end] <= _CLOSE_NOISES * max(trips.noise_m[number], _LEAST_NOISE_M)
        confidence = round(is_close.sum() / (np.ptp(trips.line[first:end]) + 1), 3)
        matchings.append(OsrmMatching(**dict(osrm_route(router, legs, options)), confidence=confidence))
    return OsrmMatches(matchings=matchings, tracepoints=None if options.skip_waypoints else tracepoints)


def _timestamps(text: str, count: int) -> Floats | None:
    if not any(parts := each(text, "timestamps", count)):
        return None
    if not all(re.fullmatch(r"\d{1,10}(\.\d{1,9})?", part) for part in parts):
        raise MalformedError("timestamps: give Unix seconds for each coordinate")
    return np.array(parts, np.float64)


def _stretches(roads: Roads, trips: Trips, ends: Longs, is_timed: bool) -> list[list[Stretch]]:
    """Of each leg between two of these pings. Its time is the observed one, or else that of free flow."""
    first_row, last_row = trips.row[ends[:-1]], trips.row[ends[1:]]
    first = offsets(last_row - first_row + 1)
    rows = np.arange(first[-1]) + np.repeat(first_row - first[:-1], np.diff(first))
    edges, from_share, to_share = trips.edge[rows], trips.from_share[rows], trips.to_share[rows]
    from_share[first[:-1]], to_share[first[1:] - 1] = trips.share[ends[:-1]], trips.share[ends[1:]]
    # A leg of standing keeps one stretch of no length, to carry its time.
    is_driven = to_share > from_share
    is_driven[first[:-1]] |= np.add.reduceat(is_driven, first[:-1]) == 0
    lengths_m = roads.stated_length_m[edges] * (to_share - from_share)
    seconds = 3.6 * lengths_m / np.nan_to_num(roads.network.edges.speed_kph[edges], nan=_UNKNOWN_KPH)
    if is_timed:
        weights = seconds + 1e-9 * is_driven
        seconds = weights * np.repeat(
            np.diff(trips.utc_s[ends]) / np.add.reduceat(weights, first[:-1]), np.diff(first)
        )
    lines = roads.lines(edges, from_share, to_share, np.arange(len(edges) + 1))
    return [
        [
            Stretch(int(edges[row]), float(lengths_m[row]), float(seconds[row]), lines[row].tolist())
            for row in range(begin, end)
            if is_driven[row]
        ]
        for begin, end in pairwise(first.tolist())
    ]
