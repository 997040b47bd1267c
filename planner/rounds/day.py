"""Tabulate a round's day: its windows, its dwells, and its legs at each time of day."""

from datetime import datetime
from math import ceil, inf
from typing import Literal

import numpy as np

from planner.arrays import Floats, Longs, Singles
from planner.kernels.rounds.legs import MEAN
from planner.kernels.rounds.orders import Day
from planner.kernels.runtime.timer import is_over
from planner.rounds.legs import NO_LEG, Legs
from planner.traffic.grid_time import GridTime
from planner.traffic.scenario import Scenario

FreeEnd = Literal["origin", "destination"]
_SHORTEST_SLICE_S, _MOST_SLICES = 600, 48
_TABLE_ROWS = 640  # states times slices
# Routes are found afresh for each time of day if all those trees together have fewer arcs than this.
_FEW_ARCS = 2e7
_NEIGHBOURS = 3  # a leg of a good round is about as long as those from so many nearest places
_AMPLE = 1.5  # times an estimate of some work


def tabulate_day(
    scenario: Scenario,
    legs: Legs,
    arrive_by: datetime | None,
    may_leave_later: bool,
    free_end: FreeEnd | None,
    timer: Floats,
) -> tuple[Scenario, Day]:
    """If the departure is free, the scenario comes back with one that is early enough for any good order.

    The `free_end` is wherever the round happens to begin or to end.
    """
    trees, grid = legs.trees(scenario.grid.start, timer), scenario.grid
    means = legs.moments(trees, grid.start)[..., MEAN]
    slow = between_places(means[..., scenario.probabilities > 0].max(axis=2), legs.first_state)
    slow[slow >= NO_LEG] = 0.0
    dwells = _dwells(scenario)
    work = _AMPLE * (np.sort(slow, axis=0)[1 : 1 + _NEIGHBOURS].mean(axis=0) + dwells[:, MEAN])

    opens, closes = _windows(scenario, arrive_by)
    if may_leave_later:
        starts = [due - work[closes <= due].sum() for due in closes[closes < inf]]
        starts += [grid.step_by(stop.earliest) for stop in scenario.stops if stop.earliest]
        scenario = scenario.leaving_at(grid.instant(int(min(starts) - _AMPLE * slow[0].max())))
        grid, (opens, closes) = scenario.grid, _windows(scenario, arrive_by)

    span = max(opening + work[opens >= opening].sum() for opening in opens)
    count = min(
        ceil(span * grid.step_s / _SHORTEST_SLICE_S) + 1, _MOST_SLICES, max(_TABLE_ROWS // len(means), 2)
    )
    slice_steps = ceil(span / max(count - 1, 1)) or 1
    is_small = count * len(means) * len(scenario.metric.graph.edge) < _FEW_ARCS
    slices: list[Singles] = []
    for time in (grid.instant(number * slice_steps) for number in range(count)):
        if slices and is_over(timer):
            slices.append(slices[-1])
        else:
            slices.append(legs.moments(trees | legs.trees(time, timer) if is_small else trees, time))
    table = np.array(slices)
    if free_end:
        table[np.s_[:, 0] if free_end == "origin" else np.s_[:, :, -1]] = 0.0
    return scenario, Day(
        legs=table,
        slice_steps=float(slice_steps),
        typical=np.median(table[..., MEAN] @ scenario.probabilities, axis=0),
        first_state=legs.first_state,
        opens=opens,
        closes=closes,
        dwells=dwells,
        probabilities=scenario.probabilities,
        step_s=float(grid.step_s),
        may_leave_later=may_leave_later,
    )


def between_places(by_states: Floats, first_state: Longs) -> Floats:
    """The least over the directions at both ends."""
    return np.minimum.reduceat(np.minimum.reduceat(by_states, first_state[:-1]), first_state[:-1], axis=1)


def _windows(scenario: Scenario, arrive_by: datetime | None) -> tuple[Floats, Floats]:
    grid, stops = scenario.grid, scenario.stops
    dues = [None, *(stop.latest for stop in stops), arrive_by]
    return (
        np.array([0, *(stop.opens(grid) for stop in stops), 0], np.float64),
        np.array([grid.step_by(due) if due else inf for due in dues], np.float64),
    )


def _dwells(scenario: Scenario) -> Floats:
    dwells = np.zeros((len(scenario.stops) + 2, 2))
    for place, stop in enumerate(scenario.stops, 1):
        service = GridTime(stop.service_masses)
        dwells[place] = stop.fixed_dwell(scenario.grid) + service.mean, service.deviation**2
    return dwells
