"""What all pictures share: their colours, and a map of the roads to draw on."""

from math import cos, radians
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from planner.arrays import Floats
from planner.assumed import ROAD_CLASSES, UNKNOWN_CLASS
from planner.display.printing import printable
from planner.network.core import Network

ROUTE_COLOURS = ("#0b6e6e", "#7a5bc7", "#c98a00", "#3d7dd8")
RISK_COLOUR, INK, FAINT = "#d9412b", "#1d2a2e", "#5d6b70"
_ROAD_WIDTHS = np.array([1.8, 1.3, 0.9, 0.5])
# Without parse_math, dollar signs in a street's name would be read as a formula.
STYLE: Any = {
    "text.parse_math": False,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_base_map(axes: Axes, network: Network | None, points: Floats) -> None:
    """Frame the points, true to scale, over the network's roads if it is given."""
    low, high, box = points.min(axis=0), points.max(axis=0), axes.get_window_extent()
    centre = (low + high) / 2
    shape = np.array([box.width / max(cos(radians(centre[1])), 0.01), box.height])
    half = shape * max(0.57 * ((high - low) / shape).max(), 0.002 / box.height)
    axes.set(xlim=(centre[0] - half[0], centre[0] + half[0]), ylim=(centre[1] - half[1], centre[1] + half[1]))
    axes.set(xticks=[], yticks=[], facecolor="#f7f6f1")
    axes.spines[:].set_visible(False)
    if network is None:
        return
    lines = network.edges.geometry
    near = np.flatnonzero((abs(lines.values - centre) < 1.2 * half).all(axis=1))
    seen = np.unique(np.searchsorted(lines.first, near, "right") - 1)
    classes = network.edges.road_class[seen]
    widths = _ROAD_WIDTHS[np.where(classes == UNKNOWN_CLASS, ROAD_CLASSES.index("collector"), classes)]
    roads = [lines[edge] for edge in seen.tolist()]
    axes.add_collection(LineCollection(roads, colors="#cdd2d0", linewidths=widths), autolim=False)
    credit = printable(network.settings.attribution or "")
    axes.text(1, -0.01, credit, transform=axes.transAxes, ha="right", va="top", size=8, color=FAINT)
