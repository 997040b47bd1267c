"""What roads are like in an hour of the week, and one road's week beside its observations."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from app.schemas.roads import EdgeWeek, MapPoint, Measure, RoadWeek
from planner import Router
from planner.arrays import Floats, Longs
from planner.geometry import bearing_between
from planner.network.core import Edges
from planner.network.observed import HOURS
from planner.routing.results import LineString
from planner.traffic.by_hour import hourly_moments
from planner.traffic.model import TravelModel

# A short edge's time varies greatly and evens out along a street, so edges are compared at this length.
_COMPARED_AT_M = 1000.0
_KEPT_HOURS = 4
_CLICK_RADIUS_M = 5000.0


class RoadFigures:
    def __init__(self, edges: Edges, model: TravelModel, numbers: Longs, road: Longs) -> None:
        """Edge `numbers[i]` is a direction of `road[i]`."""
        self._edges, self._model, self._numbers, self._road = edges, model, numbers, road
        self.values: Callable[[Measure, int], Floats] = lru_cache(_KEPT_HOURS)(self._values)

    def _values(self, measure: Measure, hour: int) -> Floats:
        """By road."""
        if measure == "observations":
            seen = self._edges.observed
            totals = np.r_[0, np.cumsum(seen.values["count"] * (seen.values["hour"] == hour))]
            return np.asarray(np.bincount(self._road, np.diff(totals[seen.first])[self._numbers]))
        moments = hourly_moments(self._model, np.arange(self._model.profile_count), np.array([hour]))
        mean_s, own, shared = (column[self._model.edge_profile[self._numbers], 0] for column in moments)
        length_m, values = (
            self._edges.length_m[self._numbers],
            np.full(self._road.max(initial=-1) + 1, np.nan),
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            if measure == "speed_kph":
                np.fmin.at(values, self._road, 3.6 * length_m / mean_s)
            else:
                variance = shared + own * np.minimum(length_m / _COMPARED_AT_M, 1)
                np.fmax.at(values, self._road, np.sqrt(variance) / mean_s)
        return values


def road_week(router: Router, point: MapPoint) -> RoadWeek:
    """Of the road that is nearest to a point."""
    place = router.topology.snapper.snap(point.lon, point.lat, _CLICK_RADIUS_M, "point")
    numbers, graph = [on.edge for on in place.on_edges], router.topology.graph
    if place.node is not None:
        meeting = [*graph.edges_from[place.node].tolist(), *graph.edges_to[place.node].tolist()]
        numbers = [edge for edge in meeting if len(router.network.edges.geometry[edge])][:1]
    return RoadWeek(directions=[_edge_week(router.network.edges, router.model, edge) for edge in numbers])


def _edge_week(edges: Edges, model: TravelModel, edge: int) -> EdgeWeek:
    (mean_s,), (own,), (shared,) = hourly_moments(model, model.edge_profile[[edge]], np.arange(HOURS))
    seen = {hour: (count, round(seconds, 2)) for hour, count, seconds in edges.observed[edge].tolist()}
    counts, observed_s = zip(*(seen.get(hour, (0, None)) for hour in range(HOURS)), strict=True)
    line = edges.geometry[edge].tolist()
    return EdgeWeek(
        edge_id=edges.ids[edge],
        name=edges.names[edge] or None,
        heading=round(bearing_between(line[0], line[-1])),
        length_m=edges.length_m[edge],
        geometry=LineString("LineString", line),
        mean_s=mean_s.round(2).tolist(),
        sd_s=np.sqrt(own + shared).round(2).tolist(),
        observations=list(counts),
        observed_mean_s=list(observed_s),
    )
