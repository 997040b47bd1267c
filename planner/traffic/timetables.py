"""Timetabled edges, such as ferries, as a search on fixed costs sees them: a wait for the next departure."""

import numpy as np

from planner.arrays import Ragged, Singles
from planner.kernels.graph.dijkstra import Timetables, Waiting
from planner.kernels.time.evaluation import mean_fixed_arrival
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace
from planner.units import DAY_S

_AHEAD_S = 2 * DAY_S
_MOST_PERIODS = 20_000  # past so many, the timetables are read less far ahead


def with_timetables(waiting: Waiting, scenario: Scenario, workspace: Workspace, means: Singles) -> Waiting:
    """Each wait, with the edge's cost in `means`, brings an entrant to the timetable's mean arrival."""
    metric = scenario.metric
    if not len(profiles := metric.model.timetabled_profiles):
        return waiting
    traffic, regime = scenario.traffic(workspace), int(scenario.probabilities.argmax())
    end, most = waiting.start + _AHEAD_S // scenario.grid.step_s, max(_MOST_PERIODS // len(profiles), 2)
    rows: list[list[tuple[int, int]]] = [[] for _ in profiles]
    for profile, periods in zip(profiles.tolist(), rows, strict=True):
        step = waiting.start
        while step < end and len(periods) < most:
            arrival, step = mean_fixed_arrival(traffic, metric.model.whole_edges, profile, regime, step)
            periods.append((step, int(arrival - means[profile])))
    packed = Ragged.of(rows, np.int64, width=2)
    return waiting._replace(timetables=Timetables(metric.timetable_of_arc, packed.first, packed.values))
