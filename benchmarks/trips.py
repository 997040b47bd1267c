"""Random trips on a map."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from planner import Router
from planner.errors import NoRouteError, OffNetworkError

WEEKDAY = "2027-03-02"
Query = dict[str, Any]


def random_trips(router: Router, depart_at: str, seed: int, count: int) -> list[Query]:
    """Trips between points near random junctions, each with `arrive_by` at its 90th percentile."""
    return list(islice(_trips(router, depart_at, np.random.default_rng(seed)), count))


def by_objective(trip: Query) -> dict[str, Query]:
    departing = {name: value for name, value in trip.items() if name != "arrive_by"}
    arriving = {name: value for name, value in trip.items() if name != "depart_at"}
    return {
        "on_time": trip,
        "mean": departing,
        "quantile": departing | {"confidence": 0.95},
        "leave_by": arriving,
    }


def with_deadline(router: Router, points: np.ndarray, depart_at: str) -> Query:
    """The trip between two points, with `arrive_by` at the 90th percentile of a good route."""
    origin, destination = ({"lon": lon, "lat": lat} for lon, lat in points.tolist())
    trip = {"origin": origin, "destination": destination, "depart_at": depart_at}
    route = router.route(trip | {"time_limit_s": 0}).routes[0]
    return trip | {"arrive_by": (route.depart_at + timedelta(seconds=route.quantiles_s["0.9"])).isoformat()}


def _trips(router: Router, depart_at: str, rng: np.random.Generator) -> Iterator[Query]:
    while True:
        points = rng.choice(router.network.nodes.points, 2) + rng.normal(0, 1e-4, (2, 2))
        with suppress(NoRouteError, OffNetworkError):
            yield with_deadline(router, points, depart_at)
