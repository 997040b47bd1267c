"""Draw matched trips and their pings on the map."""

from typing import BinaryIO

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from planner import Network
from planner.arrays import Floats
from planner.display.drawing import FAINT, INK, ROUTE_COLOURS, STYLE, draw_base_map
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
        axes = figure.add_axes((0.03, 0.05, 0.94, 0.85))
        draw_base_map(axes, network, np.concatenate([*paths, points]))
        axes.add_collection(LineCollection(paths, colors=ROUTE_COLOURS, linewidths=3 * size, label="Trip"))
        axes.plot(*points.T, ".", color=INK, markersize=5 * size, label="Ping")
        for end, marker, label in ((0, "o", "Start"), (-1, "s", "End")):
            ends = np.array([path[end] for path in paths])
            axes.plot(*ends.T, marker, color=INK, markerfacecolor="white", markersize=8 * size, label=label)
        axes.legend(loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, ncols=4, frameon=False)
        figure.savefig(file, format=kind)
