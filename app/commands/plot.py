"""Draw an answer: its routes on the map, and their chances of having arrived."""

from datetime import datetime
from math import cos, radians
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator, PercentFormatter

from app.commands.console import printable
from app.schemas.advice import Advice
from app.services.roads import drawn_roads
from planner import Network
from planner.routing.results import Risk, Route

ROUTE_COLOURS = ("#0b6e6e", "#7a5bc7", "#c98a00", "#3d7dd8")
_RISK_COLOUR, INK, FAINT = "#d9412b", "#1d2a2e", "#5d6b70"
ROAD_WIDTHS = np.array([1.8, 1.3, 0.9, 0.5])
_TICKS_S = (10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21_600, 86_400)
# Without parse_math, dollar signs in a street's name would be read as a formula.
STYLE: Any = {
    "text.parse_math": False,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def plot_advice(
    network: Network, advice: Advice, deadline: datetime | None, file: BinaryIO, kind: str
) -> None:
    routes = advice.result.routes[: len(ROUTE_COLOURS)]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12, 6), dpi=130)
        draw_titles(figure, advice, advice.routes[0].basis)
        left = 0.08
        if routes[0].geometry:
            draw_map(
                figure.add_axes((0.03, 0.05, 0.46, 0.76)), network, routes, advice.routes[0].risky_stretches
            )
            left = 0.57
        chart = figure.add_axes((left, 0.09, 0.97 - left, 0.68))
        _draw_chances(chart, advice, routes, deadline, ZoneInfo(network.settings.timezone))
        figure.savefig(file, format=kind)


def draw_titles(figure: Figure, advice: Advice, summary: str) -> None:
    figure.text(0.03, 0.93, advice.headline, size=17, weight="bold")
    figure.text(0.03, 0.885, f"{advice.day}. {advice.proof}", color=FAINT)
    figure.text(0.03, 0.85, summary, color=FAINT)
    figure.text(0.03, 0.822, printable(" ".join(advice.notes)), color=_RISK_COLOUR, size=9)


def draw_map(axes: Axes, network: Network, routes: list[Route], risks: list[Risk]) -> None:
    paths = [np.array(route.geometry.coordinates if route.geometry else np.empty((0, 2))) for route in routes]
    low, high = np.concatenate(paths).min(axis=0), np.concatenate(paths).max(axis=0)
    centre, box = (low + high) / 2, axes.get_window_extent()
    shape = np.array([box.width / max(cos(radians(centre[1])), 0.01), box.height])
    half = shape * max(0.6 * ((high - low) / shape).max(), 0.002 / box.height)
    lines, classes, _ = drawn_roads(network)
    is_seen = np.logical_or.reduceat((abs(lines.values - centre) < 1.2 * half).all(axis=1), lines.first[:-1])
    seen = np.flatnonzero(is_seen).tolist()
    axes.add_collection(
        LineCollection(
            [lines[road] for road in seen], colors="#cdd2d0", linewidths=ROAD_WIDTHS[classes[seen]]
        )
    )
    for path, colour in reversed(list(zip(paths, ROUTE_COLOURS, strict=False))):
        axes.plot(*path.T, color=colour, linewidth=3.5 if path is paths[0] else 2, solid_capstyle="round")
    risky = [risk.geometry.coordinates for risk in risks if risk.geometry]
    if risky:
        axes.add_collection(
            LineCollection(risky, colors=_RISK_COLOUR, linewidths=3.5, zorder=3, label="Risky stretch")
        )
        axes.legend(loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, frameon=False, fontsize=9)
    for letter, (lon, lat) in zip("BA", paths[0][[-1, 0]], strict=True):  # in a loop, A is on top
        badge = {"boxstyle": "circle", "facecolor": INK, "edgecolor": "white"}
        axes.text(
            lon, lat, letter, color="white", weight="bold", ha="center", va="center", bbox=badge, zorder=4
        )
    credit = printable(network.settings.attribution or "")
    axes.text(1, -0.01, credit, transform=axes.transAxes, ha="right", va="top", size=8, color=FAINT)
    axes.set(xlim=centre[0] + half[0] * np.array([-1, 1]), ylim=centre[1] + half[1] * np.array([-1, 1]))
    axes.set(xticks=[], yticks=[], facecolor="#f7f6f1")
    axes.spines[:].set_visible(False)


def _draw_chances(
    axes: Axes, advice: Advice, routes: list[Route], deadline: datetime | None, zone: ZoneInfo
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
            label=f"Leave {advice.routes[number].leave}: {printable(advice.routes[number].via):.40}",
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
