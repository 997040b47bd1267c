"""The requests of the load run: questions of every kind, and the changes of a live feed."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple

import httpx2
import numpy as np

from app.api.examples import REQUEST_EXAMPLES
from benchmarks.jobs import DEFAULTS
from benchmarks.trips import Query, by_objective, random_trips
from planner import Router

_UNHURRIED = {"time_limit_s": 600}  # or an answer would depend on the load
_OBSERVED_FROM = datetime.fromisoformat("2026-03-03T08:00")
_PING_EVERY_S, _REFIT_EVERY = 10, 30


class Request(NamedTuple):
    method: str
    path: str
    options: dict[str, Any]  # as the client takes them

    def send(self, client: httpx2.Client) -> httpx2.Response:
        return client.request(self.method, self.path, **self.options)


def _post(path: str, body: Query) -> Request:
    return Request("POST", path, {"json": body})


def _upload(path: str, rows: list[Query]) -> Request:
    lines = [rows[0], *(row.values() for row in rows)]
    return Request(
        "POST", path, {"files": {"file": "".join(",".join(map(str, line)) + "\n" for line in lines)}}
    )


def _readings(router: Router, edges: list[str], minute: int) -> list[Query]:
    rng, roads = np.random.default_rng(minute), router.network.edges
    seconds = 1 + roads.length_m[[roads.numbers[edge] for edge in edges]] / rng.uniform(3, 10, len(edges))
    time = (_OBSERVED_FROM + timedelta(minutes=minute)).isoformat()
    return [
        {"edge_id": edge, "time": time, "travel_time_s": round(taken, 1)}
        for edge, taken in zip(edges, seconds.tolist(), strict=True)
    ]


def _pings(line: list[list[float]]) -> list[Query]:
    times = (_OBSERVED_FROM + timedelta(seconds=_PING_EVERY_S * number) for number in count())
    return [{"lon": lon, "lat": lat, "time": next(times).isoformat()} for lon, lat in line[::3]]


def questions(router: Router, network: str) -> list[Request]:
    """Each has one right answer, however busy the service is."""
    url, trips = f"/v1/networks/{network}", random_trips(router, DEFAULTS["depart_at"], seed=1, count=60)
    routes = [router.route(trip).routes[0] for trip in trips]
    asked = [
        _post(f"{url}/route", query | _UNHURRIED) for trip in trips for query in by_objective(trip).values()
    ]
    asked += [
        _post(f"{url}/evaluate", {"edges": route.edges, "depart_at": DEFAULTS["depart_at"]})
        for route in routes
    ]
    for first in np.argsort([-len(route.edges) for route in routes])[:5].tolist():
        trip, route, some = trips[first], routes[first], trips[first : first + 3]
        ends = {f"{end}s": [each[end] for each in some] for end in ("origin", "destination")}
        line = route.geometry.coordinates
        # The stops are near each other, since OSRM's form has no time limit to raise.
        pings, stops = _pings(line), line[:40:8]
        in_round = {"via": [{"lon": lon, "lat": lat} for lon, lat in stops], "optimize_order": True}
        asked += [
            _post(f"{url}/matrix", ends | DEFAULTS | {"prove": False}),
            _post(f"{url}/reach", {"origin": trip["origin"], "budgets_s": [180]} | DEFAULTS),
            _post(f"{url}/advice", by_objective(trip)["mean"] | in_round | {"steps": True} | _UNHURRIED),
            _post(f"{url}/match", {"points": pings}),
            _upload(f"{url}/match/import", pings),
            _upload(
                f"{url}/reliability",
                [row for n in range(8) for row in _readings(router, route.edges, 15 * n)],
            ),
            _upload(f"{url}/stops", in_round["via"]),
            _post(f"/match/v1/{network}", {"coordinates": line[::3]}),
            *(
                _post(f"/{service}/v1/{network}", {"coordinates": stops} | DEFAULTS)
                for service in ("route", "trip", "table")
            ),
            Request("GET", f"{url}/places", {"params": {"text": next(iter(route.streets), "a")[:12]}}),
            Request(
                "GET", f"{url}/roads", {"params": {"tile": "0/0/0", "measure": "speed_kph", "hour": first}}
            ),
            Request("GET", f"{url}/roads/week", {"params": trip["origin"]}),
            *2 * [_post("/v1/models/weather/infer", REQUEST_EXAMPLES["infer"])],
        ]
    return asked


def feed_rounds(router: Router, network: str) -> Iterator[list[Request]]:
    """For each minute, changes and then questions. Another network that is sent them answers the same."""
    url, trips = f"/v1/networks/{network}", random_trips(router, DEFAULTS["depart_at"], seed=3, count=10)
    routes = [router.route(trip).routes[0] for trip in trips]
    for minute in count():
        trip, route = trips[minute % len(trips)], routes[minute % len(trips)]
        start, end = ((_OBSERVED_FROM + timedelta(minutes=minute + n)).isoformat() for n in (1, 30))
        rows, incident = _readings(router, route.edges, minute), f"{url}/incidents/{minute}"
        effect = {"closed": True} if minute % 2 else {"speed_kph": 10}
        yield [
            _post(f"{url}/readings", {"readings": rows[::2]}),
            _upload(f"{url}/readings/import", rows),
            Request(
                "PUT", incident, {"json": {"start": start, "end": end, "edges": route.edges[5:7]} | effect}
            ),
            _post(f"{url}/route", by_objective(trip)["quantile"] | {"depart_at": start} | _UNHURRIED),
            Request("GET", f"{url}/traffic/roads", {"params": {"at": start}}),
            Request("GET", f"{url}/incidents", {}),
            Request("DELETE", incident, {}),
            *[_post(f"{url}/refit", {"name": "refitted"})] * (minute % _REFIT_EVERY == 0),
        ]
