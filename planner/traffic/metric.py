"""Travel times on a topology, with the lower bounds and potentials that follow from them."""

from datetime import datetime
from functools import partial
from itertools import product

import numpy as np

from planner.arrays import Floats, Ints, Records, Singles
from planner.graph.topology import Topology
from planner.traffic.landmarks import Landmarks
from planner.traffic.lower_bounds import LowerBounds
from planner.traffic.model import TravelModel, traversals_of
from planner.traffic.workspace import Workspace

# Landmarks are measured for a quiet night and a morning peak, each on an average and a slow day.
_REFERENCE_TIMES = ("2001-01-09T03:00", "2001-01-09T08:00")  # a Tuesday
_REFERENCE_CONFIDENCES = (None, 0.9)


class Metric:
    """Immutable and shared by all threads: what it caches follows from the model alone."""

    def __init__(self, topology: Topology, model: TravelModel) -> None:
        self.topology, self.graph, self.model = topology, topology.graph, model
        self._arc_profile = model.edge_profile[self.graph.edge]
        self.leaving, self.entering = self.graph.adjacencies(self._arc_profile)
        self.lower_bounds = LowerBounds(model)
        self.landmarks = Landmarks(
            self.leaving, self.entering, partial(_reference_costs, model, self.lower_bounds)
        )

    def traversals(self, arcs: Ints, shares: Floats) -> Records:
        """What `crossing_at` needs to give the travel times of these parts of arcs, but for closures."""
        return traversals_of(self._arc_profile[arcs], shares)


def traversal_costs(traversals: Records, by_profile: Singles) -> Floats:
    """Exact for means. For other weights, that of part of an edge is an estimate."""
    return by_profile[traversals["profile"]] * traversals["share"]


def _reference_costs(model: TravelModel, bounds: LowerBounds, workspace: Workspace) -> Singles:
    starts = [datetime.fromisoformat(time).replace(tzinfo=model.zone) for time in _REFERENCE_TIMES]
    return np.array(
        [
            bounds.covering(workspace, start, [0]).means(model.regime_probabilities, confidence)
            for start, confidence in product(starts, _REFERENCE_CONFIDENCES)
        ]
    )
