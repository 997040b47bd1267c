"""Draw an answer: its routes on the map, and their chances of having arrived."""

from datetime import datetime
from typing import BinaryIO
from zoneinfo import ZoneInfo

import matplotlib
from matplotlib.figure import Figure

from app.schemas.advice import Advice
from planner import Network
from planner.display.drawing import FAINT, RISK_COLOUR, ROUTE_COLOURS, STYLE
from planner.display.printing import printable
from planner.routing.plot import draw_chances, draw_map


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
        labels = [f"Leave {told.leave}: {told.via:.40}" for told in advice.routes]
        draw_chances(chart, routes, labels, deadline, ZoneInfo(network.settings.timezone))
        figure.savefig(file, format=kind)


def draw_titles(figure: Figure, advice: Advice, summary: str) -> None:
    figure.text(0.03, 0.93, advice.headline, size=17, weight="bold")
    figure.text(0.03, 0.885, f"{advice.day}. {advice.proof}", color=FAINT)
    figure.text(0.03, 0.85, summary, color=FAINT)
    figure.text(0.03, 0.822, printable(" ".join(advice.notes)), color=RISK_COLOUR, size=9)
