"""What a model promises for journeys that are made of readings."""

from datetime import timedelta
from itertools import pairwise

import numpy as np

from planner.arrays import Floats
from planner.live.correction import CONFIDENCES
from planner.live.journeys import Journeys
from planner.traffic.arrivals import Piece, carry
from planner.traffic.clock import EPOCH, TimeGrid
from planner.traffic.closures import NO_CLOSED_EDGES, ClosurePlan
from planner.traffic.grid_time import GridTime
from planner.traffic.metric import Metric
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace


def foretold(metric: Metric, workspace: Workspace, journeys: Journeys) -> tuple[Floats, Floats]:
    """Each journey's exact mean, and its quantiles at `CONFIDENCES`, in seconds. Readings hold no turns."""
    model, rows = metric.model, []
    closures, start = ClosurePlan(metric, NO_CLOSED_EDGES), Piece(0, model.regime_probabilities[:, None])
    traversals = model.whole_edges[model.edge_profile[journeys.legs["edge"]]]
    for (first, end), start_s in zip(
        pairwise(journeys.first.tolist()), journeys.start_s.tolist(), strict=True
    ):
        grid = TimeGrid(EPOCH + timedelta(seconds=start_s), model.step_s, model.zone)
        scenario = Scenario(metric, grid, model.regime_probabilities, closures)
        arrivals = carry(scenario, workspace, traversals[first:end], start)
        time = GridTime(arrivals.masses.sum(axis=0))
        rows.append(arrivals.first + np.array([time.mean, *map(time.quantile, CONFIDENCES.tolist())]))
    seconds = model.step_s * np.reshape(rows, (-1, 1 + len(CONFIDENCES)))
    return seconds[:, 0], seconds[:, 1:]
