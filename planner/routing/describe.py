"""Turn a candidate into the route of a reply."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, pairwise
from math import isnan

import numpy as np

from planner.arrays import Floats
from planner.kernels.graph.lines import AT_NODE, Tip, line_along
from planner.network.core import ASSUMED, Network
from planner.routing.departure import Candidate
from planner.routing.places import AT_STOP, Path, Place, split_at_stops
from planner.routing.results import LineString, Risk, Route, Snap, StepCdf, StopReport
from planner.traffic.grid_time import GridTime

_QUANTILES = (0.5, 0.8, 0.9, 0.95, 0.99)
_PLANNING_QUANTILE, _FREE_FLOW_QUANTILE = 0.95, 0.15
_RISKS = 5


def describe_route(
    network: Network,
    candidate: Candidate,
    places: Sequence[Place],
    arrive_by: datetime | None,
    confidence: float = _QUANTILES[0],
) -> Route:
    """`places` are the ends and the stops between them. The `confidence` joins the usual quantiles."""
    time, departure, edges, step_s = (
        candidate.time,
        candidate.departure,
        network.edges,
        network.settings.step_s,
    )
    is_driven = candidate.path.edges > AT_STOP
    driven, shares = candidate.path.edges[is_driven], candidate.path.shares[is_driven]
    lengths_m = edges.length_m[driven] * shares
    distance_m = float(lengths_m.sum())
    # Without lengths to go by, every edge counts alike.
    weights = lengths_m if distance_m > 0 else shares
    whole = float(weights.sum()) or 1.0
    free_flow_s = float((3.6 * lengths_m / edges.speed_kph[driven]).sum()) + sum(
        stop.dwell_s for stop in departure.stops
    )
    if isnan(free_flow_s):
        free_flow_s = float(time.quantile(_FREE_FLOW_QUANTILE) * step_s)
    mean_s, planning_s = time.mean * step_s, time.quantile(_PLANNING_QUANTILE) * step_s
    stages = list(zip(split_at_stops(candidate.path), pairwise(places), strict=True))
    return Route(
        nodes=[network.nodes.ids[node] for node in _nodes(network, stages)],
        edges=edge_ids(network, candidate.path),
        distance_m=None if isnan(distance_m) else distance_m,
        geometry=_line_string([_points(network, path, *ends) for path, ends in stages]),
        depart_at=departure.local_time(),
        mean_s=mean_s,
        sd_s=time.deviation * step_s,
        quantiles_s=quantiles_s(time, step_s, confidence),
        on_time_probability=candidate.chance(departure.step_by(arrive_by)) if arrive_by else None,
        travel_time=step_cdf(time.cdf, step_s),
        assumed_share=float(weights[edges.profile[driven] == ASSUMED].sum()) / whole,
        observed_share=float(weights[edges.sample_size[driven] > 0].sum()) / whole,
        free_flow_s=free_flow_s,
        planning_time_index=planning_s / free_flow_s if free_flow_s else None,
        buffer_index=planning_s / mean_s - 1 if mean_s else None,
        streets=street_names(network, candidate.path),
        risks=_risks(network, candidate),
        stops=_stops(candidate, places[1:-1], confidence),
        every_window_probability=None
        if candidate.punctual is None
        else candidate.chance(len(candidate.punctual)),
    )


def edge_ids(network: Network, path: Path) -> list[str]:
    ids = network.edges.ids
    return [ids[edge] for edge in path.edges.tolist() if edge > AT_STOP]


def street_names(network: Network, path: Path) -> list[str]:
    names = network.edges.names
    driven = [names[edge] for edge in path.edges.tolist() if edge > AT_STOP]
    return [name for name, _ in groupby(filter(None, driven))]


def quantiles_s(time: GridTime, step_s: int, confidence: float) -> dict[str, int]:
    return {str(level): time.quantile(level) * step_s for level in sorted({*_QUANTILES, confidence})}


def step_cdf(cdf: Floats, step_s: int) -> StepCdf:
    rises = (cdf > np.concatenate([[0.0], cdf[:-1]])).nonzero()[0]
    return StepCdf((rises * step_s).tolist(), cdf[rises].tolist())


def describe_snap(place: Place) -> Snap | None:
    if place.point is None or place.snap_distance_m is None:
        return None
    return Snap(*place.point, place.snap_distance_m)


def caveats(network: Network, is_assumed: bool) -> list[str]:
    notes = []
    if network.settings.synthetic:
        notes.append("This network is synthetic: its roads are made up.")
    if is_assumed:
        notes.append(
            "Travel times are assumed from road class and speed where they were not observed or given."
        )
    return notes


def _stops(candidate: Candidate, places: Sequence[Place], confidence: float) -> list[StopReport]:
    departure, step_s = candidate.departure, candidate.departure.model.step_s
    return [
        StopReport(
            after_edges=candidate.path.stop_positions[number] - number,
            snapped=describe_snap(places[number]),
            mean_s=time.mean * step_s,
            quantiles_s=quantiles_s(time, step_s, confidence),
            on_time_probability=time.chance_within(departure.step_by(stop.latest)) if stop.latest else None,
            travel_time=step_cdf(time.cdf, step_s),
        )
        for number, (stop, time) in enumerate(zip(departure.stops, candidate.stop_times, strict=True))
    ]


def _risks(network: Network, candidate: Candidate) -> list[Risk]:
    path, edges = candidate.path, network.edges
    covariances = np.where(path.edges > AT_STOP, np.maximum(candidate.departure.covariances(path), 0.0), 0.0)
    total, risks = float(covariances.sum()), []
    for leg in np.argsort(-covariances, kind="stable")[:_RISKS].tolist():
        if covariances[leg] > 1e-6:
            edge, points = path.edges[leg], edges.geometry[path.edges[leg]].tolist()
            line = LineString("LineString", points) if points else None
            risks.append(
                Risk(edges.ids[edge], edges.names[edge] or None, float(covariances[leg]) / total, line)
            )
    return risks


def _nodes(network: Network, stages: list[tuple[Path, tuple[Place, Place]]]) -> list[int]:
    origin = stages[0][1][0]
    nodes = [] if origin.node is None else [origin.node]
    for path, (_, end) in stages:
        heads: list[int] = network.edges.head[path.edges].tolist()
        nodes += heads[:-1] if end.node is None else heads
    return nodes


def _points(network: Network, path: Path, origin: Place, destination: Place) -> list[list[float]]:
    """A stage's line, or nothing if some of it is unknown."""
    if len(path.edges):
        lines, tips = network.edges.geometry, (_tip(origin, path.edges[0]), _tip(destination, path.edges[-1]))
        return line_along(lines.first, lines.values, path.edges, *tips).tolist()
    point = origin.point if origin.node is None else network.nodes.points[origin.node].tolist()
    return [] if point is None or isnan(point[0]) else [list(point)]


def _line_string(lines: list[list[list[float]]]) -> LineString | None:
    if not all(lines):
        return None
    points, *later = lines
    for line in later:
        points += line[line[0] == points[-1] :]
    return LineString("LineString", points if len(points) > 1 else points * 2)


def _tip(place: Place, edge: int) -> Tip:
    segments = (spot.segment for spot in place.spots if spot.edge == edge)
    return Tip(*place.point, next(segments)) if place.spots and place.point else AT_NODE
