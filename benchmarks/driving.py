"""How much routes turn and use minor roads, beside Valhalla's routes or those that drivers took.

python -m benchmarks.driving --seed 1 heidelberg.osm.pbf porto.osm.pbf --plots plots
python -m benchmarks.driving --seed 1 san-francisco.osm.pbf --pings fares.parquet
"""

import argparse
from contextlib import suppress
from itertools import groupby, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from benchmarks.timing import table_header, table_row
from benchmarks.trips import WEEKDAY
from benchmarks.turn_times import matched_trips
from benchmarks.valhalla_peer import build_valhalla, route_line, route_request
from planner import Router, read_network
from planner.errors import NoRouteError, OffNetworkError
from planner.geometry import distances_m
from planner.junctions.turns import Turns

DEPART_AT = f"{WEEKDAY}T08:00"
TURN_DEGREES = 45
MAIN_ROADS = ("motorway", "trunk", "primary", "secondary", "tertiary")


class Yardstick:
    """Measures any engine's route on our copy of the map."""

    def __init__(self, network):
        self.edges, self.turns = network.edges, Turns(network)
        self.is_turn = (np.abs(self.turns.angle) > TURN_DEGREES) & (self.turns.arms() > 2)[self.turns.before]
        self.is_main = self.turns.by_edge(
            [(road.highway or "").startswith(MAIN_ROADS) for road in network.roads]
        )
        self._points, chains = KDTree(self.edges.geometry.values), self.edges.osm_nodes
        self._edge_of = {
            pair: edge for edge in range(len(chains)) for pair in pairwise(chains[edge].tolist())
        }

    def edges_along(self, line):
        """Roads that we leave out, such as private ones, are skipped."""
        gaps, nearest = self._points.query(line)
        nodes = self.edges.osm_nodes.values[nearest[gaps < 2e-6]].tolist()
        return np.array(
            [edge for edge, _ in groupby(map(self._edge_of.get, pairwise(nodes))) if edge is not None], int
        )

    def measure(self, path):
        """Turns, metres on minor roads between main ones, and metres."""
        is_joined = self.edges.head[path[:-1]] == self.edges.tail[path[1:]]
        turns = self.is_turn[self.turns.rows(path[:-1][is_joined], path[1:][is_joined])].sum()
        is_main, length_m = self.is_main[path], self.edges.length_m[path]
        is_between = np.maximum.accumulate(is_main) & np.maximum.accumulate(is_main[::-1])[::-1]
        return turns, length_m[is_between & ~is_main].sum(), length_m.sum()


def our_path(router, origin, destination):
    query = {"origin": origin, "destination": destination, "depart_at": DEPART_AT, "confidence": 0.95}
    return np.array([router.network.edges.numbers[edge] for edge in router.route(query).routes[0].edges], int)


def as_places(points):
    return [{"lon": lon, "lat": lat} for lon, lat in points.tolist()]


def beside_valhalla(router, yardstick, actor, rng):
    while True:
        ends = as_places(rng.choice(router.network.nodes.points, 2))
        with suppress(NoRouteError, OffNetworkError, RuntimeError):  # the last is Valhalla's "no route"
            line = route_line(actor.route(route_request(*ends, DEPART_AT)))
            yield our_path(router, *ends), yardstick.edges_along(line)


def beside_drivers(router, trips, rng):
    """Trips of over 1 km that go no more than 1.6 times as far as the crow flies."""
    for trip in rng.permutation(len(trips)):
        points = trips.point[trips.first_ping[trip] : trips.first_ping[trip + 1]]
        direct_m = distances_m(points[:1], points[-1:])[0]
        if direct_m > 1000 and distances_m(points[:-1], points[1:]).sum() < 1.6 * direct_m:
            with suppress(NoRouteError, OffNetworkError):
                driven = trips.edge[trips.first_edge[trip] : trips.first_edge[trip + 1]]
                yield our_path(router, *as_places(points[[0, -1]])), driven


def plot_worst(yardstick, pairs, figures, file):
    """The ten with the most turns and hundreds of metres of minor road beyond the other's. Ours is red."""
    lines, excess = yardstick.edges.geometry, (figures[:, 0] - figures[:, 1]) @ (1, 0.01, 0)
    figure = Figure(figsize=(22, 10), layout="tight")
    for axes, trip in zip(figure.subplots(2, 5).flat, np.argsort(-excess), strict=False):
        points = lines.take(np.concatenate(pairs[trip])).values
        low, high, starts = points.min(0) - 0.003, points.max(0) + 0.003, lines.values[lines.first[:-1]]
        is_near = ((starts > low) & (starts < high)).all(axis=1)
        layers = [np.flatnonzero(is_near & ~yardstick.is_main), np.flatnonzero(is_near & yardstick.is_main)]
        styles = (("0.85", 0.4), ("0.4", 0.8), ("tab:blue", 3.5), ("red", 1.5))
        for edges, (colour, width) in zip([*layers, *pairs[trip][::-1]], styles, strict=True):
            axes.add_collection(
                LineCollection([lines[edge] for edge in edges], color=colour, linewidth=width)
            )
        title = "\n".join(
            f"{n:.0f} turns, {minor:.0f} of {whole:.0f} m minor" for n, minor, whole in figures[trip]
        )
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xticks=[], yticks=[], title=title)
        axes.set_aspect(1 / np.cos(np.radians(low[1])))
    figure.savefig(file, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("maps", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--trips", type=int, default=100)
    parser.add_argument("--pings", type=Path, help="compare with these drivers and not with Valhalla")
    parser.add_argument("--tiles", type=Path, help="keep Valhalla's tiles here between runs")
    parser.add_argument("--plots", type=Path, help="draw each map's ten worst here")
    options = parser.parse_args()
    table_header("Map", "Turns a trip", "Theirs", "Ratio", "Minor roads", "Theirs", "Length, of theirs")
    for map_file in options.maps:
        router, rng = Router(read_network(map_file)), np.random.default_rng(options.seed)
        yardstick = Yardstick(router.network)
        with TemporaryDirectory() as scratch:
            if options.pings:
                found = beside_drivers(router, matched_trips(router.network, options.pings, 1), rng)
            else:
                actor = build_valhalla(map_file, (options.tiles or Path(scratch)) / map_file.name)
                found = beside_valhalla(router, yardstick, actor, rng)
            pairs = list(islice(found, options.trips))
        figures = np.array([[yardstick.measure(path) for path in pair] for pair in pairs])
        turns, minor_m, whole_m = figures.mean(axis=0).T
        shares = (f"{share:.1%}" for share in minor_m / whole_m)
        counts = (f"{count:.1f}" for count in turns)
        table_row(
            map_file.name, *counts, f"{turns[0] / turns[1]:.2f}", *shares, f"{whole_m[0] / whole_m[1]:.2f}"
        )
        if options.plots:
            options.plots.mkdir(exist_ok=True)
            plot_worst(yardstick, pairs, figures, options.plots / f"{map_file.name}.png")


if __name__ == "__main__":
    main()
