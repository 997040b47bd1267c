"""Our instructions beside Valhalla's, along Valhalla's routes.

python -m benchmarks.instructions --seed 1 heidelberg.osm.pbf porto.osm.pbf [--show]
"""

import argparse
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.driving import Yardstick, as_places
from benchmarks.timing import table_header, table_row, timed
from benchmarks.valhalla_peer import build_valhalla, route_line
from planner import read_network
from planner.geometry import distances_m
from planner.guidance.junctions import Junctions
from planner.guidance.maneuvers import Stretch
from planner.guidance.steps import DrivenLeg, route_steps

SAME_PLACE_M = 60
# Valhalla's types of maneuver: turns that are not slight, ramps, exits and roundabouts.
SIDES = dict.fromkeys((10, 11, 18, 20), "right") | dict.fromkeys((14, 15, 19, 21), "left") | {26: None}


def paths(network, actor, rng):
    """Valhalla's routes that lie wholly on our roads: their edges, and their maneuvers by place."""
    yardstick, edges = Yardstick(network), network.edges
    while True:
        request = {"locations": as_places(rng.choice(network.nodes.points, 2)), "costing": "auto"}
        with suppress(RuntimeError):  # no route
            reply = actor.route(json.dumps(request))
            line, maneuvers = route_line(reply), json.loads(reply)["trip"]["legs"][0]["maneuvers"]
            path = yardstick.edges_along(line)
            if len(path) > 1 and (edges.head[path[:-1]] == edges.tail[path[1:]]).all():
                inside = set(map(tuple, edges.geometry.take(path).values[1:-1].round(6).tolist()))
                placed = [(line[each["begin_shape_index"]], each) for each in maneuvers[1:-1]]
                yield path, [(point, each) for point, each in placed if point in inside]


def compare(steps, theirs, is_shown):
    places = np.array([step.location for step in steps])
    counts = Counter(ours=len(steps) - 2, theirs=sum(each["type"] != 27 for _, each in theirs))
    for point, maneuver in theirs:
        if maneuver["type"] in SIDES:
            is_near = distances_m(places, np.array([point])) <= SAME_PLACE_M
            near, side = [steps[i] for i in np.flatnonzero(is_near[1:-1]) + 1], SIDES[maneuver["type"]]
            agrees = any(
                side in (step.modifier or "") if side else step.type == "roundabout" for step in near
            )
            counts.update(turns=1, told=bool(near), agreed=agrees)
            if is_shown and not agrees:
                print(point, maneuver["instruction"], [step.instruction for step in near])
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("maps", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--trips", type=int, default=100)
    parser.add_argument("--tiles", type=Path, help="keep Valhalla's tiles here between runs")
    parser.add_argument("--show", action="store_true", help="print the turns that differ")
    options = parser.parse_args()
    table_header(
        "Map", "Steps a trip", "Valhalla's", "Its turns", "That we tell", "With the same side", "CPU a trip"
    )
    for map_file in options.maps:
        network, counts = read_network(map_file), Counter()
        junctions, edges = Junctions(network), network.edges
        with TemporaryDirectory() as scratch:
            actor = build_valhalla(map_file, (options.tiles or Path(scratch)) / map_file.name)
            found = paths(network, actor, np.random.default_rng(options.seed))
            for _, (path, theirs) in zip(range(options.trips), found, strict=False):
                stretches = [
                    Stretch(e, edges.length_m[e], 0.0, edges.geometry[e].tolist()) for e in path.tolist()
                ]
                time_ms, steps = timed(route_steps, junctions, [DrivenLeg(stretches)])
                counts += compare(steps, theirs, options.show) + Counter(ms=time_ms)
        ours, theirs, time_ms = (f"{counts[name] / options.trips:.1f}" for name in ("ours", "theirs", "ms"))
        shares = (f"{counts[name] / counts['turns']:.1%}" for name in ("told", "agreed"))
        table_row(map_file.name, ours, theirs, f"{counts['turns']:,}", *shares, f"{time_ms} ms")


if __name__ == "__main__":
    main()
