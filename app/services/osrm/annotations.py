"""OSRM's figures for each segment of a leg's line."""

from typing import Any, get_args

import numpy as np

from app.schemas.osrm.options import Annotation
from app.schemas.osrm.replies import OsrmAnnotation
from planner import Network
from planner.arrays import Floats
from planner.geometry import distances_m
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg
from planner.network.core import ASSUMED

_SOURCES = ["assumed", "given", "observed"]


def annotate(network: Network, leg: DrivenLeg, asked: str) -> OsrmAnnotation:
    """An edge's length and time are shared among its segments by their lengths as drawn."""
    metres: list[float] = []
    seconds: list[float] = []
    sources: list[int] = []
    nodes: list[int] = []
    for stretch in leg.stretches:
        points = np.array(stretch.line)
        drawn_m = distances_m(points[:-1], points[1:])
        shares = drawn_m / drawn_m.sum() if drawn_m.any() else np.full(len(drawn_m), 1 / len(drawn_m))
        metres += (shares * (stretch.distance_m or 0)).tolist()
        seconds += (shares * stretch.mean_s).tolist()
        sources += [_source(network, stretch.edge)] * len(shares)
        nodes += _nodes(network, stretch)[bool(nodes) :]
    if not leg.stretches:
        metres, seconds, sources, nodes = [0.0], [0.0], [0], [0, 0]
    columns: dict[str, Any] = {
        "distance": _adding_up(metres),
        "duration": _adding_up(seconds),
        "weight": _adding_up(seconds),
        "speed": [round(far / long, 1) if long else 0.0 for far, long in zip(metres, seconds, strict=True)],
        "nodes": nodes,
        "datasources": sources,
    }
    chosen = {name: columns[name] for name in (get_args(Annotation) if asked == "true" else asked.split(","))}
    return OsrmAnnotation(
        **chosen, metadata={"datasource_names": _SOURCES} if "datasources" in chosen else None
    )


def nodes_beside(network: Network, edge: int, point: Floats) -> list[int]:
    """The OpenStreetMap nodes before and after a point on an edge, or zeros where they are unknown."""
    line, nodes = network.edges.geometry[edge], network.edges.osm_nodes[edge]
    if not len(nodes) or len(nodes) != len(line):
        return [0, 0]
    away = np.hypot(*(line - point).T)
    segment = int(np.argmin(away[:-1] + away[1:] - np.hypot(*np.diff(line, axis=0).T)))
    return nodes[segment : segment + 2].tolist()


def _nodes(network: Network, stretch: Stretch) -> list[int]:
    """As in OSRM, a point inside a segment stands for the node beyond it."""
    points, nodes = np.array(stretch.line), network.edges.osm_nodes[stretch.edge]
    if len(nodes) == len(points):
        return nodes.tolist()
    pairs = [nodes_beside(network, stretch.edge, middle) for middle in (points[:-1] + points[1:]) / 2]
    return [pairs[0][0], *(after for _, after in pairs)]


def _source(network: Network, edge: int) -> int:
    edges = network.edges
    return _SOURCES.index(
        "observed" if edges.sample_size[edge] else "assumed" if edges.profile[edge] == ASSUMED else "given"
    )


def _adding_up(figures: list[float]) -> list[float]:
    """In tenths. It is the running total that is rounded, so they keep their sum."""
    return np.diff(np.cumsum([0, *figures]).round(1)).round(1).tolist()
