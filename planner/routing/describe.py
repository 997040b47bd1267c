"""Turn a path and its travel time into the route of a reply."""

from datetime import datetime

import numpy as np

from planner.arrays import Floats
from planner.network import ASSUMED, Network
from planner.routing.places import Path, Place, Spot
from planner.routing.results import LineString, Route, Snap, StepCdf
from planner.routing.trip import Candidate

_QUANTILES = (0.5, 0.8, 0.9, 0.95, 0.99)


def describe_route(
    network: Network,
    candidate: Candidate,
    ends: tuple[Place, Place],
    depart_at: datetime,
    deadline: int | None,
    confidence: float | None = None,
) -> Route:
    """`deadline` is in steps. A `confidence` joins the usual quantiles."""
    path, time, step_s = candidate.path, candidate.time, network.settings.step_s
    edges = network.edges
    lengths_m = edges.length_m[path.edges] * path.shares
    distance_m = float(lengths_m.sum())
    # Without lengths to go by, every edge counts alike.
    weights = lengths_m if distance_m > 0 else path.shares
    assumed = weights[edges.profile[path.edges] == ASSUMED].sum()
    observed = weights[edges.sample_size[path.edges] > 0].sum()
    levels = sorted({*_QUANTILES, confidence or _QUANTILES[0]})
    return Route(
        nodes=[network.nodes.ids[node] for node in _nodes(network, path, *ends)],
        edges=[edges.ids[edge] for edge in path.edges.tolist()],
        distance_m=None if np.isnan(distance_m) else distance_m,
        geometry=_geometry(network, path, *ends),
        depart_at=depart_at,
        mean_s=time.mean * step_s,
        sd_s=time.deviation * step_s,
        quantiles_s={str(level): time.quantile(level) * step_s for level in levels},
        on_time_probability=None if deadline is None else time.chance_within(deadline),
        travel_time=step_cdf(time.cdf, step_s),
        assumed_share=float(assumed / weights.sum()) if assumed else 0.0,
        observed_share=float(observed / weights.sum()) if observed else 0.0,
    )


def step_cdf(cdf: Floats, step_s: int) -> StepCdf:
    rises = np.flatnonzero(cdf > np.concatenate([[0.0], cdf[:-1]]))
    return StepCdf((rises * step_s).tolist(), cdf[rises].tolist())


def describe_snap(place: Place) -> Snap | None:
    if place.point is None or place.snap_distance_m is None:
        return None
    return Snap(*place.point, place.snap_distance_m)


def caveats(network: Network, routes: list[Route]) -> list[str]:
    notes = []
    if network.settings.synthetic:
        notes.append("This network is synthetic: its roads are made up.")
    if any(route.assumed_share for route in routes):
        notes.append("Travel times are assumed from road class and speed, not observed.")
    return notes


def _nodes(network: Network, path: Path, origin: Place, destination: Place) -> list[int]:
    heads: list[int] = network.edges.head[path.edges].tolist()
    start = [] if origin.node is None else [origin.node]
    return start + (heads[:-1] if destination.node is None else heads)


def _geometry(network: Network, path: Path, origin: Place, destination: Place) -> LineString | None:
    if not len(path.edges):
        point = origin.point if origin.node is None else network.nodes.points[origin.node].tolist()
        return None if not point or np.isnan(point[0]) else LineString("LineString", [[*point]] * 2)
    lines = network.edges.geometry.take(path.edges)
    if not lines.sizes.all():
        return None
    points = lines.values
    if destination.spots:
        end = lines.first[-2] + _spot_on(destination, path.edges[-1]).segment + 1
        points[end] = destination.point
        points = points[: end + 1]
    if origin.spots:
        points = points[_spot_on(origin, path.edges[0]).segment :]
        points[0] = origin.point
    moves = points[1:] != points[:-1]
    distinct = points[np.concatenate([[True], moves[:, 0] | moves[:, 1]])]
    return LineString("LineString", (distinct if len(distinct) > 1 else points[:2]).tolist())


def _spot_on(place: Place, edge: int) -> Spot:
    return next(spot for spot in place.spots if spot.edge == edge)
