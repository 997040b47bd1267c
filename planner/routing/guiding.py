"""Add a route's instructions, and the figures of each of its edges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from planner.arrays import Floats
from planner.graph.paths import Leg
from planner.graph.places import Place
from planner.graph.topology import Topology
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg, route_steps
from planner.routing.describe import leg_points, mean_dwell_s
from planner.routing.query import Detail, End, Point
from planner.routing.results import EdgeAnnotation, LineString, Route
from planner.traffic.evaluation import Candidate, arc_means
from planner.traffic.workspace import Workspace


def with_detail(
    route: Route,
    asked: Detail,
    candidate: Candidate,
    workspace: Workspace,
    places: Sequence[Place],
    ends: Sequence[End] = (),
) -> Route:
    """`ends` are the places as the query gave them."""
    if not (asked.steps or asked.annotations):
        return route
    topology, legs = candidate.scenario.metric.topology, list(_driven_legs(candidate, workspace, places))
    for number, end in enumerate(ends[1:]):
        if isinstance(end, Point):
            legs[number] = legs[number]._replace(target=(end.lon, end.lat))
    stretches = (stretch for leg in legs for stretch in leg.stretches)
    return replace(
        route,
        steps=route_steps(topology.junctions, legs) if asked.steps else None,
        annotations=list(map(_annotation, route.edges, stretches)) if asked.annotations else None,
    )


def _annotation(edge: str, stretch: Stretch) -> EdgeAnnotation:
    line = LineString("LineString", list(map(list, stretch.line))) if stretch.line else None
    return EdgeAnnotation(edge, stretch.distance_m, stretch.mean_s, line)


def _driven_legs(candidate: Candidate, workspace: Workspace, places: Sequence[Place]) -> Iterator[DrivenLeg]:
    """The arcs' means are estimates, so they are scaled to their leg's, which is exact."""
    scenario, path, left_s = candidate.scenario, candidate.path, 0.0
    topology, step_s = scenario.metric.topology, scenario.grid.step_s
    estimates = np.split(arc_means(scenario, workspace, path), path.stop_positions)
    arrivals, stops = [*candidate.stop_times, candidate.time], [*scenario.stops, None]
    for number, (leg, means, arrival, stop) in enumerate(
        zip(path.legs, estimates, arrivals, stops, strict=True)
    ):
        arrived_s, stay_s = arrival.mean * step_s, 0.0
        if stop:
            waits = np.maximum(stop.opens(scenario.grid) - np.arange(len(arrival.masses)), 0)
            stay_s = float(arrival.masses @ waits) * step_s + mean_dwell_s(stop, step_s)
        driven_s, left_s = max(arrived_s - left_s, 0.0), arrived_s + stay_s
        weights = means if means.any() else np.ones(len(means))
        start, end = places[number : number + 2]
        stretches = _stretches(topology, leg, start, end, driven_s * weights / weights.sum())
        point = next(iter(leg_points(topology.network, leg.arcs[:0], end, end)), None)
        yield DrivenLeg(stretches, point, None, stay_s if stretches else stay_s + driven_s)


def _stretches(topology: Topology, leg: Leg, start: Place, end: Place, means_s: Floats) -> list[Stretch]:
    network, edges = topology.network, topology.graph.edge[leg.arcs]
    lines = [network.edges.geometry[edge].tolist() for edge in edges.tolist()]
    for position in {0, len(edges) - 1} if len(edges) else ():
        edge = edges[position : position + 1]
        tail, head = Place(network.edges.tail[edge[0]]), Place(network.edges.head[edge[0]])
        line = leg_points(
            network, edge, tail if position else start, head if position < len(edges) - 1 else end
        )
        lines[position] = line * 2 if len(line) == 1 else line
    lengths_m = [None if isnan(metres) else metres for metres in topology.lengths_m(*leg).tolist()]
    return list(map(Stretch, edges.tolist(), lengths_m, means_s.tolist(), lines))
