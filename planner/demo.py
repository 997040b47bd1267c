"""A made-up city in mid-Atlantic to try things on: a street grid, a ring road and a river.

The bridge in the centre is the quick way across, but now and then it opens for a ship.
"""

import math
import random
from collections.abc import Iterator
from typing import Any

from planner.network.core import Network
from planner.readers.definition import read_definition
from planner.units import METRES_PER_DEGREE

DEMO_NAME = "demo"
_COLUMNS, _ROWS, _BLOCK_M = 41, 33, 170
_CENTRE = (-30.0, 40.0)
_SOUTH_BANK = 15  # the river runs between this row and the next
_ARTERIAL_COLUMNS, _ARTERIAL_ROWS = (4, 12, 20, 32), (8, 24)
_SPEEDS_KPH = {"motorway": 80, "arterial": 60, "collector": 35, "local": 22}
_LIFT_BRIDGE = {
    "name": "Lift Bridge",
    "distribution": {
        "kind": "cdf",
        "seconds": [35, 60, 600, 1400],
        "probabilities": [0, 0.88, 0.88, 1],
        "interpolate": True,
    },
}
_BRIDGES: dict[int, dict[str, Any]] = {
    0: {},
    12: {"name": "West Bridge"},
    20: _LIFT_BRIDGE,
    32: {"name": "East Bridge"},
    _COLUMNS - 1: {},
}

_Corner = tuple[int, int]


def demo_city() -> Network:
    rng = random.Random(0)
    metres = {(x, y): _position_m(x, y, rng) for x in range(_COLUMNS) for y in range(_ROWS)}
    east_scale = METRES_PER_DEGREE * math.cos(math.radians(_CENTRE[1]))
    nodes = [
        {
            "id": _node_id(corner),
            "lon": round(_CENTRE[0] + east / east_scale, 6),
            "lat": round(_CENTRE[1] + north / METRES_PER_DEGREE, 6),
        }
        for corner, (east, north) in metres.items()
    ]
    edges = []
    for start, end, street in _streets(rng):
        for tail, head in ((start, end), (end, start)):
            ends = {"from": _node_id(tail), "to": _node_id(head)}
            has_signal = head[0] in _ARTERIAL_COLUMNS and head[1] in _ARTERIAL_ROWS
            length = {"length_m": round(math.dist(metres[tail], metres[head])), "signals": int(has_signal)}
            edges.append({"id": "-".join(ends.values())} | ends | length | street)
    settings = {"name": DEMO_NAME, "synthetic": True, "step_s": 5}
    return read_definition(settings | {"nodes": nodes, "edges": edges})


def _node_id(corner: _Corner) -> str:
    return f"x{corner[0]}y{corner[1]}"


def _position_m(x: int, y: int, rng: random.Random) -> tuple[float, float]:
    """The grid is rounded off, bent along the river, and shaken a little."""
    across, up = 2 * x / (_COLUMNS - 1) - 1, 2 * y / (_ROWS - 1) - 1
    east = across * math.sqrt(1 - 0.3 * up**2) * _BLOCK_M * (_COLUMNS - 1) / 2
    north = up * math.sqrt(1 - 0.3 * across**2) * _BLOCK_M * (_ROWS - 1) / 2
    north += 260 * math.sin(4 * across) * (1 - abs(up)) + (130 if y > _SOUTH_BANK else -130)
    shake = 18 if x % 4 and y % 4 else 0
    return east + rng.gauss(0, shake), north + rng.gauss(0, shake)


def _streets(rng: random.Random) -> Iterator[tuple[_Corner, _Corner, dict[str, Any]]]:
    for x in range(_COLUMNS):
        for y in range(_ROWS):
            east = _street(y, _ROWS, _ARTERIAL_ROWS, f"Street {y}")
            if x + 1 < _COLUMNS and (east["road_class"] != "local" or rng.random() > 0.2):
                yield (x, y), (x + 1, y), east
            north = _street(x, _COLUMNS, _ARTERIAL_COLUMNS, f"Avenue {x}")
            if y == _SOUTH_BANK and x in _BRIDGES:
                yield (x, y), (x, y + 1), north | _BRIDGES[x]
            elif y != _SOUTH_BANK and y + 1 < _ROWS:
                yield (x, y), (x, y + 1), north


def _street(line: int, line_count: int, arterials: tuple[int, ...], name: str) -> dict[str, Any]:
    road_class = "arterial" if line in arterials else "local" if line % 4 else "collector"
    if line in (0, line_count - 1):
        road_class, name = "motorway", "Ring Road"
    return {"name": name, "road_class": road_class, "speed_kph": _SPEEDS_KPH[road_class]}
