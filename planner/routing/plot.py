"""Draw routes on the map, and their chances of having arrived."""

from datetime import datetime, tzinfo

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MultipleLocator, PercentFormatter

from planner.display.drawing import INK, RISK_COLOUR, ROUTE_COLOURS, STYLE, draw_base_map
from planner.display.printing import printable
from planner.network.core import Network
from planner.routing.results import Risk, Route

_TICKS_S = (10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600, 86_400)


def plot_routes(routes: list[Route], network: Network | None) -> list[Axes]:
    """In a new figure of pyplot's, which a notebook shows."""
    from matplotlib import pyplot  # the commands draw without it, and so need no display

    routes, has_map = routes[: len(ROUTE_COLOURS)], routes[0].geometry is not None
    labels = [f"Leave {r.depart_at:%H:%M}, {r.mean_s / 60:.1f} min on average" for r in routes]
    with matplotlib.rc_context(STYLE):
        figure = pyplot.figure(figsize=(11 if has_map else 6, 5))
        if has_map:
            draw_map(figure.add_axes((0.02, 0.08, 0.46, 0.88)), network, routes, [])
        left = 0.56 if has_map else 0.1
        chart = figure.add_axes((left, 0.08, 0.97 - left, 0.83))
        draw_chances(chart, routes, labels, None, routes[0].depart_at.tzinfo)
    return figure.axes


def draw_map(axes: Axes, network: Network | None, routes: list[Route], risks: list[Risk]) -> None:
    paths = [np.array(route.geometry.coordinates if route.geometry else np.empty((0, 2))) for route in routes]
    draw_base_map(axes, network, np.concatenate(paths))
    for path, colour in reversed(list(zip(paths, ROUTE_COLOURS, strict=False))):
        axes.plot(*path.T, color=colour, linewidth=3.5 if path is paths[0] else 2, solid_capstyle="round")
    risky = [risk.geometry.coordinates for risk in risks if risk.geometry]
    if risky:
        axes.add_collection(
            LineCollection(risky, colors=RISK_COLOUR, linewidths=3.5, zorder=3, label="Risky stretch")
        )
        axes.legend(loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, frameon=False, fontsize=9)
    for letter, (lon, lat) in zip("BA", paths[0][[-1, 0]], strict=True):  # in a loop, A is on top
        badge = {"boxstyle": "circle", "facecolor": INK, "edgecolor": "white"}
        axes.text(
            lon, lat, letter, color="white", weight="bold", ha="center", va="center", bbox=badge, zorder=4
        )


def draw_chances(
    axes: Axes, routes: list[Route], labels: list[str], deadline: datetime | None, zone: tzinfo | None
) -> None:
    arrivals = [route.depart_at.timestamp() + np.array(route.travel_time.seconds) for route in routes]
    marks = [route.depart_at.timestamp() + route.quantiles_s["0.99"] for route in routes]
    marks += [
        times[np.searchsorted(r.travel_time.cdf, 0.001)] for times, r in zip(arrivals, routes, strict=True)
    ]
    if deadline:
        marks.append(deadline.timestamp())
        axes.axvline(deadline.timestamp(), color=INK, linestyle="--", linewidth=1, label="Deadline")
    margin = max(0.08 * (max(marks) - min(marks)), 15)
    first, last = min(marks) - margin, max(marks) + margin
    for number, (route, times) in enumerate(zip(routes, arrivals, strict=True)):
        axes.step(
            [min(first, times[0]), *times, max(last, times[-1])],
            [0, *route.travel_time.cdf, route.travel_time.cdf[-1]],
            where="post",
            color=ROUTE_COLOURS[number],
            linewidth=1.3 if number else 2.2,
            label=printable(labels[number]),
        )
    tick_s = next((tick_s for tick_s in _TICKS_S if last - first < 7 * tick_s), (last - first) // 6)
    clock = "%H:%M:%S" if tick_s < 60 else "%H:%M" if tick_s < 21_600 else "%a %H:%M"
    axes.xaxis.set_major_locator(MultipleLocator(tick_s))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: datetime.fromtimestamp(at, zone).strftime(clock))
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(first, last), ylim=(0, 1.02))
    axes.set_title("Chance of having arrived", loc="left")
    axes.grid(axis="y", color="#e6e8e6")
    axes.legend(loc="lower right", edgecolor="none", framealpha=1, fontsize=9)
