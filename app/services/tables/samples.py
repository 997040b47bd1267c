"""Small tables that run on a network as they are, to be copied and filled in."""

from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np

from app.services.exports.spreadsheets import csv_rows
from planner import Router
from planner.graph.components import components_of

SampleKind = Literal["trips", "stops"]
_PLACES, _AROUND = 6, 3000  # the places are among so many junctions at the network's centre


def sample_table(router: Router, kind: SampleKind) -> str:
    places, day = _places(router), datetime.now(router.model.zone).date() + timedelta(days=1)
    if kind == "trips":
        rows = [
            {"id": f"trip-{number}"}
            | _columns(origin, "origin", "origin_")
            | _columns(destination, "destination", "destination_")
            | {"arrive_by": f"{day}T{8 + number:02}:00", "confidence": 0.95}
            for number, (origin, destination) in enumerate(zip(places[::2], places[1::2], strict=True), 1)
        ]
    else:
        depot = {"id": "depot", "dwell_s": "", "earliest": "", "latest": ""}
        stop = {"dwell_s": 300, "earliest": "09:00", "latest": "12:00"}
        rows = [
            {"id": f"stop-{number}"} | _columns(place, "node", "") | (stop if number else depot)
            for number, place in enumerate(places)
        ]
    return csv_rows([rows[0], *(row.values() for row in rows)]).decode()


def _columns(place: str | list[float], name: str, prefix: str) -> dict[str, Any]:
    if isinstance(place, str):
        return {name: place}
    return {f"{prefix}lon": place[0], f"{prefix}lat": place[1]}


def _places(router: Router) -> list[str | list[float]]:
    """Nodes that can be driven between, as points where all of them have one."""
    nodes, edges = router.network.nodes, router.network.edges
    is_free = np.array([not road.restrictions for road in router.network.roads])[edges.road]
    component = components_of(edges.tail[is_free], edges.head[is_free], len(nodes.ids), "strong")
    joined = np.flatnonzero(component == np.bincount(component).argmax())
    points = np.nan_to_num(nodes.points[joined])
    central = joined[np.argsort(np.abs(points - np.median(points, axis=0)).sum(axis=1))[:_AROUND]]
    chosen = np.resize(np.random.default_rng(0).permutation(central), _PLACES)
    if len(joined) == 1:  # one-way roads throughout
        chosen = np.resize([edges.tail[0], edges.head[0]], _PLACES)
    if np.isnan(nodes.points[chosen]).any():
        return [nodes.ids[node] for node in chosen]
    return list(nodes.points[chosen].round(6).tolist())
