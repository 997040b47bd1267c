"""Put a route reply into plain words, for the page and the command line alike.

Figures are rounded to the safe side: departures and chances down, arrivals and promised times up.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from math import ceil
from zoneinfo import ZoneInfo

import numpy as np

from app.schemas.advice import Advice, RouteWords, StepWords
from app.services.wording.figures import word_certainty, word_chance, word_distance, word_duration
from app.services.wording.route_labels import route_labels
from planner import Network
from planner.network.zones import to_utc
from planner.routing.describe import caveats
from planner.routing.query import DEFAULT_CONFIDENCE, RouteQuery
from planner.routing.results import LineString, Risk, Route, RouteReply
from planner.traffic.grid_time import GridTime

_LEAST_RISK = 0.05
_SLIGHT_MOVE = re.compile(r" was placed [0-4] m from")  # no driver would notice


def advise(network: Network, query: RouteQuery, reply: RouteReply) -> Advice:
    best, zone = reply.routes[0], ZoneInfo(network.settings.timezone)
    confidence = query.confidence or DEFAULT_CONFIDENCE
    is_missed = reply.objective == "leave_by" and best.depart_at < datetime.now(UTC)
    is_live = query.live and reply.traffic_version > 0
    told_in_basis = caveats(network, is_assumed=True)
    return Advice(
        headline=_headline(query, reply, best, zone),
        day=f"{best.depart_at:%A} {best.depart_at.day} {best.depart_at:%B %Y}, {zone.key}"
        + " (that time has passed)" * is_missed,
        proof=_proof(reply),
        notes=[
            _plainly(note)
            for note in reply.notes
            if note not in told_in_basis and not _SLIGHT_MOVE.search(note)
        ]
        + _incidents(reply),
        certainty=word_certainty(confidence),
        routes=[
            _route_words(
                network, route, confidence, is_live, headline=_headline(query, reply, route, zone), via=via
            )
            for route, via in zip(reply.routes, route_labels(network, reply.routes), strict=True)
        ],
        result=reply,
    )


def _headline(query: RouteQuery, reply: RouteReply, route: Route, zone: ZoneInfo) -> str:
    confidence = query.confidence or DEFAULT_CONFIDENCE
    start, surely = route.depart_at, f"with {word_certainty(confidence)} certainty"

    def clock(instant: datetime) -> str:
        local = instant.astimezone(zone)
        day = "" if local.date() == start.date() else f" on {local:%A}"
        return f"{local:%H:%M:%S}".removesuffix(":00") + day

    def after(seconds: float) -> str:
        return clock(datetime.fromtimestamp(60 * ceil((start.timestamp() + seconds) / 60), UTC))

    deadline = query.arrive_by and clock(to_utc(query.arrive_by, zone, "arrive_by"))
    windows = ["meet every window"] * (route.every_window_probability is not None)
    if reply.objective == "leave_by":
        aims = windows + [f"arrive by {deadline}"] * bool(deadline)
        return f"Leave by {start:%H:%M} to {' and '.join(aims)} {surely}"
    leave = f"Leave at {start:%H:%M}"
    if reply.objective == "on_time":
        aims = ["meeting every window"] * len(windows) + [f"arriving by {deadline}"] * bool(deadline)
        return (
            f"{leave} and the chance of {' and '.join(aims)} is {word_chance(route.on_time_probability or 0)}"
        )
    if reply.objective == "quantile":
        return f"{leave} to arrive by {after(route.quantiles_s[str(confidence)])} {surely}"
    if reply.objective == "cvar":
        slowest, mean = word_certainty(1 - confidence), word_duration(_tail_mean_s(route, confidence))
        return f"{leave}: the slowest {slowest} of trips take {mean} on average"
    if reply.objective == "frontier":
        count = len(reply.routes)
        return f"{leave}: {f'{count} routes are' if count > 1 else 'one route is'} worth considering"
    nearest_minute = after(route.mean_s - 30)
    return f"{leave} to arrive at about {nearest_minute}, on average"


def _tail_mean_s(route: Route, confidence: float) -> float:
    masses = np.bincount(route.travel_time.seconds, np.diff(route.travel_time.cdf, prepend=0))
    return round(GridTime(np.asarray(masses, np.float64)).tail_mean(confidence), 3)


def _plainly(note: str) -> str:
    """A reply's notes call places by the query's fields."""
    note = re.sub(r"^via\[(\d+)\]", lambda match: f"Stop {int(match[1]) + 1}", note)
    return re.sub(r"^(origin|destination)\b", r"The \1", note)


def _incidents(reply: RouteReply) -> list[str]:
    told = {"meets": reply.routes[0].incidents, "avoids": reply.avoided_incidents}
    return [
        f"The route {verb} the incident{'s' * (len(ids) > 1)} {', '.join(ids)}."
        for verb, ids in told.items()
        if ids
    ]


def _basis(route: Route, is_live: bool) -> str:
    if not route.edges:
        return "Both ends are at the same place."
    shares = {
        "observed": route.observed_share,
        "given with the network": 1 - route.observed_share - route.assumed_share,
        "assumed from road class and speed": route.assumed_share,
    }
    present = {source: share for source, share in shares.items() if share > 1e-9}
    parts = [
        source if len(present) == 1 else f"{min(max(share, 0.01), 0.99):.0%} {source}"
        for source, share in present.items()
    ]
    today = f" Today's readings make {route.live_share:.0%} of the forecast." * (route.live_share >= 0.005)
    today = today or " The choice allows for today's traffic." * is_live
    return f"Times on this route are {' and '.join(parts)}.{today}"


def _proof(reply: RouteReply) -> str:
    certificate = reply.certificate
    is_proven = certificate.status == "proven"
    if certificate.value is None or certificate.bound is None:
        return (
            "Proven: no other route beats these." if is_proven else "Not proven: more routes may be as good."
        )
    gap = abs(certificate.value - certificate.bound)
    if is_proven and gap < 1e-9:
        return "Proven: no route does better."
    is_chance = reply.objective == "on_time"
    margin = f"{ceil(1e4 * gap) / 100:g} percentage points" if is_chance else word_duration(gap)
    if is_proven:
        return f"Proven: no route is better by more than {margin}."
    return f"Not proven: the search stopped, and another route may be up to {margin} better."


def _route_words(
    network: Network, route: Route, confidence: float, is_live: bool, headline: str, via: str
) -> RouteWords:
    chance, metres = route.on_time_probability, route.distance_m
    return RouteWords(
        basis=_basis(route, is_live) + (" The network is synthetic." if network.settings.synthetic else ""),
        risky_stretches=[_driven(risk, route) for risk in route.risks if risk.variance_share >= _LEAST_RISK],
        headline=headline,
        via=via,
        leave=f"{route.depart_at:%H:%M}",
        usual=word_duration(route.quantiles_s["0.5"]),
        at_worst=word_duration(route.quantiles_s[str(confidence)]),
        on_time=None if chance is None else word_chance(chance),
        distance=None if metres is None else word_distance(metres),
        steps=[
            StepWords(
                instruction=step.instruction,
                distance=word_distance(step.distance_m) if step.distance_m else None,
                duration=word_duration(round(step.mean_s)) if step.mean_s else None,
            )
            for step in route.steps or ()
        ],
    )


def _driven(risk: Risk, route: Route) -> Risk:
    """A route may begin or end part way along an edge."""
    if not (risk.geometry and route.geometry):
        return replace(risk, geometry=None)
    line, whole = route.geometry.coordinates, risk.geometry.coordinates
    start = [line[0]] if risk.edge == route.edges[0] else []
    end = [line[-1]] if risk.edge == route.edges[-1] else []
    passed = set(map(tuple, line))
    points = [*start, *(point for point in whole if tuple(point) in passed), *end]
    return replace(risk, geometry=LineString("LineString", [point for point, _ in groupby(points)]))
