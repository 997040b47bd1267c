"""Draw matched trips and their pings on the map."""

from math import cos, radians
from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from app.commands.console import printable
from app.commands.plot import FAINT, INK, ROAD_WIDTHS, ROUTE_COLOURS, STYLE
from app.services.roads import drawn_roads
from planner import Network
from planner.arrays import Floats
from planner.matching.reports import MatchReport
from planner.routing.match import MatchedTrip

_FEW_TRIPS = 20


def plot_trips(
    network: Network,
    trips: list[MatchedTrip],
    pings: list[Floats],
    report: MatchReport,
    file: BinaryIO,
    kind: str,
) -> None:
    paths, points = [np.array(trip.geometry.coordinates) for trip in trips], np.concatenate(pings)
    size = 1.0 if len(trips) <= _FEW_TRIPS else 0.4
    shown = "" if len(trips) == report.trips else f" The first {len(trips)} trips are drawn."
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(10, 9), dpi=130)
        headline = f"{report.trips:,} trip{'s' * (report.trips != 1)}, {report.driven_km:,.1f} km"
        figure.text(0.03, 0.955, headline, size=17, weight="bold")
        figure.text(0.03, 0.925, f"{report.matched:,} of {report.pings:,} pings matched.{shown}", color=FAINT)
        figure.text(
            0.97, 0.02, printable(network.settings.attribution or ""), ha="right", size=8, color=FAINT
        )
        axes = figure.add_axes((0.03, 0.05, 0.94, 0.85), xticks=[], yticks=[], facecolor="#f7f6f1")
        axes.spines[:].set_visible(False)

        drawn, box = np.concatenate([*paths, points]), axes.get_window_extent()
        centre = (drawn.min(axis=0) + drawn.max(axis=0)) / 2
        shape = np.array([box.width / max(cos(radians(centre[1])), 0.01), box.height])
        half = shape * max(0.55 * (np.ptp(drawn, axis=0) / shape).max(), 0.002 / box.height)
        lines, classes, _ = drawn_roads(network)
        seen = np.flatnonzero(
            np.logical_or.reduceat((abs(lines.values - centre) < 1.2 * half).all(axis=1), lines.first[:-1])
        )
        roads = [lines[road] for road in seen.tolist()]
        axes.add_collection(LineCollection(roads, colors="#cdd2d0", linewidths=ROAD_WIDTHS[classes[seen]]))
        axes.add_collection(LineCollection(paths, colors=ROUTE_COLOURS, linewidths=3 * size, label="Trip"))
        axes.plot(*points.T, ".", color=INK, markersize=5 * size, label="Ping")
        for end, marker, label in ((0, "o", "Start"), (-1, "s", "End")):
            ends = np.array([path[end] for path in paths])
            axes.plot(*ends.T, marker, color=INK, markerfacecolor="white", markersize=8 * size, label=label)
        axes.set(xlim=centre[0] + half[0] * np.array([-1, 1]), ylim=centre[1] + half[1] * np.array([-1, 1]))
        axes.legend(loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, ncols=4, frameon=False)
        figure.savefig(file, format=kind)
