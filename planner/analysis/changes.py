"""Before against after. Only what was observed on both sides is compared."""

from collections.abc import Iterator
from typing import Any

from planner.analysis.periods import HOURS_A_WEEK
from planner.analysis.reports import CorridorChange, EdgeChange, PeriodReliability, Reliability
from planner.analysis.segments import greatest


def edge_changes(before: Reliability, after: Reliability) -> Iterator[EdgeChange]:
    later = {edge.edge_id: edge.periods for edge in after.edges}
    for edge in before.edges:
        sides = (edge.periods, later.get(edge.edge_id, []))
        if shared := {p.period for p in sides[0]} & {p.period for p in sides[1]}:
            old, new = (_figures([p for p in side if p.period in shared]) for side in sides)
            yield EdgeChange(edge.edge_id, edge.name, **_compared(old, new), geometry=edge.geometry)


def corridor_changes(before: Reliability, after: Reliability) -> Iterator[CorridorChange]:
    later = {(hour.days, hour.hour): hour for hour in after.corridor}
    for hour in before.corridor:
        if other := later.get((hour.days, hour.hour)):
            names = ("mean_s", "planning_time_index", "buffer_index")
            old, new = ({name: getattr(side, name) for name in names} for side in (hour, other))
            yield CorridorChange(hour.days, hour.hour, **_compared(old, new))


def _figures(periods: list[PeriodReliability]) -> dict[str, Any]:
    lottr, tttr = greatest(periods)
    hours = sum(HOURS_A_WEEK[p.period] for p in periods)
    mean_s = sum(HOURS_A_WEEK[p.period] * p.mean_s for p in periods) / hours
    return {"lottr": lottr, "tttr": tttr, "mean_s": round(mean_s, 1)}


def _compared(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, old in before.items():
        change = None if old is None else round(after[name] - old, 3)
        columns |= {f"{name}_before": old, f"{name}_after": after[name], f"{name}_change": change}
    return columns
