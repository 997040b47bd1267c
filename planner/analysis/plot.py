"""Draw a reliability report: its edges on the map, and its corridor by hour."""

from math import cos, radians
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from planner.analysis.reports import Measure, ReliabilityReport
from planner.arrays import Floats
from planner.display.drawing import FAINT, ROUTE_COLOURS, STYLE, draw_base_map
from planner.display.printing import printable
from planner.network.core import Network


class _Scale(NamedTuple):
    """Each colour holds up to its limit. Blue and red are told apart by the colour-blind too."""

    limits: tuple[float, ...]
    colours: tuple[str, ...]

    def labels(self) -> list[str]:
        between = [f"{low:g} to {high:g}" for low, high in zip(self.limits, self.limits[1:], strict=False)]
        return [f"Below {self.limits[0]:g}", *between, f"{self.limits[-1]:g} or more"]

    def colour(self, value: float) -> str:
        return self.colours[int(np.searchsorted(self.limits, value, "right"))]


_LEVELS = ("#2c7bb6", "#8fc3dd", "#f59a45", "#c51b1f")
_SCALES = {"lottr": _Scale((1.25, 1.5, 2), _LEVELS), "tttr": _Scale((1.5, 2, 3), _LEVELS)}
_CHANGE = _Scale((-0.25, -0.05, 0.05, 0.25), (*_LEVELS[:2], "#9aa0a0", *_LEVELS[2:]))
_TITLES = {
    "lottr": "Level of travel time reliability (LOTTR)",
    "tttr": "Truck travel time reliability (TTTR)",
}
_LISTED_EDGES, _FEW_LINES = 25, 3000
_SIDE_SHARE = 0.002  # of the map's height, by which a line is moved to its right


def draw_report(figure: Figure, report: ReliabilityReport, network: Network | None, measure: Measure) -> None:
    title, summary = _TITLES[measure], f"{report.first_day} to {report.last_day}"
    rows: list[Any] = report.edges
    field, scale = str(measure), _SCALES[measure]
    if report.before and report.after:
        rows, field, scale = report.changes, f"{measure}_change", _CHANGE
        title = f"Change in {measure.upper()}"
        summary = " against ".join(f"{s.first_day} to {s.last_day}" for s in (report.after, report.before))
    rated = sorted(((getattr(row, field), row) for row in rows if getattr(row, field) is not None), key=_size)
    with matplotlib.rc_context(STYLE):
        figure.set_size_inches(13 if report.corridor else 9, 8)
        figure.text(0.03, 0.945, title, size=17, weight="bold")
        figure.text(0.03, 0.91, f"{len(rated):,} edges, {summary}. Higher is less reliable.", color=FAINT)
        right = 0.58 if report.corridor else 0.97
        if placed := [(value, row) for value, row in rated if row.geometry]:
            _draw_map(figure.add_axes((0.03, 0.08, right - 0.03, 0.8)), network, placed, scale)
        else:
            _draw_bars(figure.add_axes((0.2, 0.11, right - 0.2, 0.77)), rated[-_LISTED_EDGES:], scale)
        keys = [Line2D([], [], color=colour, linewidth=4) for colour in scale.colours]
        figure.legend(
            keys,
            scale.labels(),
            loc="lower left",
            bbox_to_anchor=(0.02, 0.01),
            ncols=5,
            frameon=False,
            fontsize=9,
        )
        if report.corridor:
            planning, buffer = (figure.add_axes((0.65, bottom, 0.32, 0.32)) for bottom in (0.52, 0.1))
            _draw_hours(planning, report, "planning_time_index", "Corridor: planning time index")
            _draw_hours(buffer, report, "buffer_index", "Corridor: buffer index")
            buffer.yaxis.set_major_formatter(PercentFormatter(1))
            buffer.set_xlabel("Hour of departure")
            planning.legend(frameon=False, fontsize=9)


def _size(rated: tuple[float, Any]) -> float:
    return abs(rated[0])


def _draw_map(axes: Axes, network: Network | None, rated: list[tuple[float, Any]], scale: _Scale) -> None:
    lines = [np.array(row.geometry["coordinates"]) for _, row in rated]
    draw_base_map(axes, network, np.concatenate(lines))
    south, north = axes.get_ylim()
    sided = [_to_the_right(line, _SIDE_SHARE * (north - south)) for line in lines]
    colours = [scale.colour(value) for value, _ in rated]
    axes.add_collection(
        LineCollection(
            sided, colors=colours, linewidths=1.6 if len(lines) <= _FEW_LINES else 0.8, capstyle="round"
        ),
        autolim=False,
    )


def _to_the_right(line: Floats, degrees: float) -> Floats:
    """So that the two directions of a road do not hide each other."""
    squeeze = np.array([max(cos(radians(line[0, 1])), 0.01), 1])
    east, north = (np.gradient(line, axis=0) * squeeze).T
    normal = np.column_stack([north, -east]) / np.maximum(np.hypot(east, north), 1e-12)[:, None]
    return line + degrees * normal / squeeze


def _draw_bars(axes: Axes, rated: list[tuple[float, Any]], scale: _Scale) -> None:
    """For a network without coordinates."""
    values = [value for value, _ in rated]
    axes.barh(range(len(rated)), values, color=list(map(scale.colour, values)))
    axes.set_yticks(range(len(rated)), [printable(f"{row.edge_id:.20}") for _, row in rated], size=9)


def _draw_hours(axes: Axes, report: ReliabilityReport, index: str, title: str) -> None:
    spans = {", before": report.before, ", after": report.after} if report.before else {"": report}
    for days, colour in zip(("weekdays", "weekends"), ROUTE_COLOURS, strict=False):
        for name, span in spans.items():
            values = np.full(24, np.nan)
            for hour in span.corridor if span else ():
                if hour.days == days:
                    values[hour.hour] = getattr(hour, index)
            if not np.isnan(values).all():
                style = ".--" if span is report.before else ".-"
                axes.plot(values, style, color=colour, label=days.capitalize() + name)
    axes.set(xlim=(-0.5, 23.5), xticks=range(0, 24, 3))
    axes.set_title(title, loc="left")
    axes.grid(axis="y", color="#e6e8e6")
