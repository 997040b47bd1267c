"""Turn a candidate into the route of a reply."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby, pairwise
from math import isnan

import numpy as np

from planner.arrays import Floats, Ints
from planner.graph.places import Place
from planner.graph.vehicles import CAR
from planner.kernels.graph.lines import AT_NODE, LineEnd, line_along
from planner.network.core import Edges, Network
from planner.routing.context import QueryContext
from planner.routing.query import EvaluateQuery, RouteQuery
from planner.routing.results import LineString, Risk, Route, Snap, StepCdf, StopReport
from planner.routing.traffic import incidents_met, live_shares
from planner.traffic.evaluation import Candidate, arc_covariances
from planner.traffic.grid_time import GridTime
from planner.traffic.stops import Stop

_QUANTILES = (0.5, 0.8, 0.9, 0.95, 0.99)
_PLANNING_QUANTILE, _FREE_FLOW_QUANTILE = 0.95, 0.15
_RISKS = 5


def describe_route(
    context: QueryContext,
    candidate: Candidate,
    places: Sequence[Place],
    arrive_by: datetime | None,
    confidence: float = _QUANTILES[0],
    stops: Sequence[StopReport] = (),
) -> Route:
    """`places` are the ends and the stops between them. The `confidence` joins the usual quantiles."""
    time, path, scenario = candidate.time, candidate.path, candidate.scenario
    graph, network, step_s = scenario.metric.graph, scenario.metric.topology.network, scenario.grid.step_s
    edges, driven, shares = network.edges, graph.edge[path.arcs], path.shares
    lengths_m = edges.length_m[driven] * shares
    distance_m = float(lengths_m.sum())
    # Without lengths to go by, every edge counts alike.
    weights = lengths_m if distance_m > 0 else shares
    whole = float(weights.sum()) or 1.0
    free_flow_s = float(edges.unhindered_s[driven] @ shares) + sum(
        mean_dwell_s(stop, step_s) for stop in scenario.stops
    )
    if isnan(free_flow_s):
        free_flow_s = float(time.quantile(_FREE_FLOW_QUANTILE) * step_s)
    mean_s, planning_s = time.mean * step_s, time.quantile(_PLANNING_QUANTILE) * step_s
    legs = [(graph.edge[leg.arcs], *ends) for leg, ends in zip(path.legs, pairwise(places), strict=True)]
    return Route(
        nodes=[network.nodes.ids[node] for node in _nodes(network, legs)],
        edges=edge_ids(network, driven),
        distance_m=None if isnan(distance_m) else distance_m,
        geometry=_line_string([leg_points(network, *leg) for leg in legs]),
        depart_at=scenario.grid.local_time(),
        mean_s=mean_s,
        sd_s=time.deviation * step_s,
        quantiles_s=quantiles_s(time, step_s, confidence),
        on_time_probability=candidate.chance(scenario.grid.step_by(arrive_by)) if arrive_by else None,
        travel_time=step_cdf(time.cdf, step_s),
        assumed_share=float(weights[edges.is_assumed[driven]].sum()) / whole,
        observed_share=float(weights[edges.sample_size[driven] > 0].sum()) / whole,
        live_share=float(weights @ live_shares(scenario, driven)) / whole,
        incidents=incidents_met(context, candidate),
        free_flow_s=free_flow_s,
        planning_time_index=planning_s / free_flow_s if free_flow_s else None,
        buffer_index=planning_s / mean_s - 1 if mean_s else None,
        streets=street_names(network, driven),
        risks=_risks(network.edges, driven, arc_covariances(scenario, context.workspace, path)),
        stops=list(stops),
        every_window_probability=None
        if candidate.punctual is None
        else candidate.chance(len(candidate.punctual)),
    )


def with_rules(route: Route, query: RouteQuery | EvaluateQuery) -> Route:
    if query.vehicle == CAR and query.turn_at_stops is None:
        return route
    vehicle = None if query.vehicle == CAR else query.vehicle
    return replace(route, vehicle=vehicle, turn_at_stops=query.turn_at_stops)


def mean_dwell_s(stop: Stop, step_s: int) -> float:
    return stop.dwell_s + GridTime(stop.service_masses).mean * step_s


def edge_ids(network: Network, edges: Ints) -> list[str]:
    ids = network.edges.ids
    return [ids[edge] for edge in edges.tolist()]


def street_names(network: Network, edges: Ints) -> list[str]:
    names = network.edges.names
    return [name for name, _ in groupby(filter(None, [names[edge] for edge in edges.tolist()]))]


def quantiles_s(time: GridTime, step_s: int, confidence: float) -> dict[str, int]:
    return {str(level): time.quantile(level) * step_s for level in sorted({*_QUANTILES, confidence})}


def step_cdf(cdf: Floats, step_s: int) -> StepCdf:
    rises = (cdf > np.concatenate([[0.0], cdf[:-1]])).nonzero()[0]
    return StepCdf((rises * step_s).tolist(), cdf[rises].tolist())


def describe_snap(place: Place) -> Snap | None:
    if place.point is None or place.snap_distance_m is None:
        return None
    return Snap(*place.point, place.snap_distance_m, place.moved_m)


def moves(places: Iterable[tuple[str, Place]]) -> list[str]:
    """A note for each place, by its field, that is not on the road nearest to its point."""
    return [
        f"{field} was placed {place.snap_distance_m:.0f} m from its point, since the nearest road "
        "cannot be used for this trip."
        for field, place in places
        if place.moved_m
    ]


def caveats(network: Network, is_assumed: bool) -> list[str]:
    notes = []
    if network.settings.synthetic:
        notes.append("This network is synthetic: its roads are made up.")
    if is_assumed:
        notes.append(
            "Travel times are assumed from road class and speed where they were not observed or given."
        )
    return notes


def _risks(edges: Edges, driven: Ints, covariances: Floats) -> list[Risk]:
    covariances = np.maximum(covariances, 0.0)
    total, risks = float(covariances.sum()), []
    for position in np.argsort(-covariances, kind="stable")[:_RISKS].tolist():
        if covariances[position] > 1e-6:
            edge, share = driven[position], float(covariances[position]) / total
            line = LineString("LineString", points) if (points := edges.geometry[edge].tolist()) else None
            risks.append(Risk(edges.ids[edge], edges.names[edge] or None, share, line))
    return risks


def _nodes(network: Network, legs: list[tuple[Ints, Place, Place]]) -> list[int]:
    origin = legs[0][1]
    nodes = [] if origin.node is None else [origin.node]
    for edges, _, end in legs:
        heads: list[int] = network.edges.head[edges].tolist()
        nodes += heads[:-1] if end.node is None else heads
    return nodes


def leg_points(network: Network, edges: Ints, origin: Place, destination: Place) -> list[list[float]]:
    """A leg's line, or nothing if some of it is unknown."""
    if len(edges):
        lines = network.edges.geometry
        sizes = lines.first[edges + 1] - lines.first[edges]
        if not sizes.all():
            return []
        line, ends = (
            np.empty((sizes.sum(), 2)),
            (_line_end(origin, edges[0]), _line_end(destination, edges[-1])),
        )
        return line[: line_along(lines.first, lines.values, edges, *ends, line)].tolist()
    point = origin.point if origin.node is None else network.nodes.points[origin.node].tolist()
    return [] if point is None or isnan(point[0]) else [list(point)]


def _line_string(lines: list[list[list[float]]]) -> LineString | None:
    if not all(lines):
        return None
    points, *later = lines
    for line in later:
        points += line[line[0] == points[-1] :]
    return LineString("LineString", points if len(points) > 1 else points * 2)


def _line_end(place: Place, edge: int) -> LineEnd:
    """A point at the very end of its edge drives none of that, so its line ends at the node."""
    segments = [point.segment for point in place.on_edges if point.edge == edge]
    return LineEnd(*place.point, segments[0]) if segments and place.node is None and place.point else AT_NODE
