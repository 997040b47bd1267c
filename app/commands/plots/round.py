"""Draw a round: its stops on the map, and each one's arrival beside its window."""

from typing import BinaryIO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, date2num
from matplotlib.figure import Figure

from app.commands.plots.route import draw_titles
from app.schemas.advice import Advice
from app.services.wording.timetables import Timetable
from planner import Network
from planner.display.drawing import INK, ROUTE_COLOURS, STYLE
from planner.display.printing import printable
from planner.routing.plot import draw_map
from planner.routing.results import Route

_ROWS_AT_FULL_SIZE = 36
_WINDOW_COLOUR = "#dfe6e3"


def plot_round(network: Network, advice: Advice, timetable: Timetable, file: BinaryIO, kind: str) -> None:
    route = advice.result.routes[0]
    with matplotlib.rc_context(STYLE):
        figure, left = Figure(figsize=(14, 8), dpi=130), 0.15
        draw_titles(figure, advice, timetable.summary)
        if route.geometry:
            draw_map(axes := figure.add_axes((0.03, 0.05, 0.5, 0.75)), network, [route], [])
            _number_stops(axes, network, route)
            left = 0.65
        _draw_timetable(figure.add_axes((left, 0.09, 0.97 - left, 0.68)), route, timetable)
        figure.savefig(file, format=kind)


def _number_stops(axes: Axes, network: Network, route: Route) -> None:
    badge = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": ROUTE_COLOURS[0]}
    for number, stop in enumerate(route.stops, 1):
        if stop.snapped:
            lon, lat = stop.snapped.lon, stop.snapped.lat
        elif stop.after_edges:
            lon, lat = network.edges.geometry[network.edges.numbers[route.edges[stop.after_edges - 1]]][-1]
        else:
            continue  # it is at the origin
        axes.text(lon, lat, str(number), size=7, ha="center", va="center", bbox=badge, zorder=3.5)


def _draw_timetable(axes: Axes, route: Route, timetable: Timetable) -> None:
    rows, stops = range(len(route.stops)), route.stops
    instants = [at for stop in stops for at in (stop.earliest, stop.latest, stop.eta.to) if at]
    first, last = min([route.depart_at, *instants]), max([route.depart_at, *instants])
    windows = [
        (stop.earliest or first, stop.latest or last) if stop.earliest or stop.latest else (first, first)
        for stop in stops
    ]
    arrivals = [(stop.eta.from_, stop.eta.to) for stop in stops]
    for spans, colour, height, label in (
        (windows, _WINDOW_COLOUR, 0.8, "Window"),
        (arrivals, ROUTE_COLOURS[0], 0.4, f"Arrival, with {timetable.certainty} certainty"),
    ):
        starts, ends = (date2num([span[side] for span in spans]) for side in (0, 1))
        axes.barh(rows, ends - starts, height, starts, color=colour, edgecolor=colour, label=label)
    axes.axvline(date2num(route.depart_at), color=INK, linestyle="--", linewidth=1, label="Departure")
    labelled = rows[:: len(rows) // _ROWS_AT_FULL_SIZE + 1]
    axes.set_yticks(
        labelled, [f"{printable(timetable.rows[row][1]):.22}  {row + 1}" for row in labelled], size=8
    )
    axes.invert_yaxis()
    axes.xaxis_date(route.depart_at.tzinfo)
    axes.xaxis.set_major_formatter(DateFormatter("%H:%M", route.depart_at.tzinfo))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9)
