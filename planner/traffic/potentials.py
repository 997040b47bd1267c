"""A* potentials for one metric: distances on a few reference costs, scaled down to fit a search's own."""

from collections.abc import Callable
from threading import Lock

import numpy as np
from cachetools import LRUCache

from planner.arrays import Singles
from planner.graph.topology import Topology
from planner.kernels.graph.customization import customize
from planner.kernels.graph.dijkstra import NO_SURCHARGES, Adjacency, Costs
from planner.kernels.graph.potentials import NO_POTENTIAL, Potential, closest_costs
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.traffic.workspace import Workspace

_KEPT_BYTES, _LEAST_KEPT, _KEPT_CHOICES = 256 << 20, 3, 64


class Potentials:
    """Shared by all threads. The hierarchy is customized for a row of `reference_costs` at its first use.

    The choice of a row depends on a search's costs alone, so what is kept changes no answer.
    """

    def __init__(
        self,
        topology: Topology,
        leaving: Adjacency,
        entering: Adjacency,
        reference_costs: Callable[[Workspace], Singles],
        has_delays: bool,
    ) -> None:
        self._topology, self._adjacencies = topology, (leaving, entering)
        self._reference_costs, self._has_delays, self._lock = reference_costs, has_delays, Lock()
        self._references: Singles | None = None
        self._lengths = LRUCache[int, Singles](_LEAST_KEPT)
        self._closest = LRUCache[tuple[int, float], tuple[int, float, Singles]](_KEPT_CHOICES)

    def under(self, workspace: Workspace, costs: Costs) -> Potential:
        """One that is admissible for these costs, once it has been aimed. They must never change."""
        # Delays are the same in every regime and at every hour, so they never allow a scale above 1.
        largest_scale = costs.fraction_weight if self._has_delays else 1e6
        with self._lock:
            hierarchy = self._topology.hierarchy
            if self._references is None:
                self._references = self._reference_costs(workspace)
                self._totals = self._references.sum(axis=1)
                self._lengths = LRUCache(max(_KEPT_BYTES // (8 * len(hierarchy.higher) + 1), _LEAST_KEPT))
            key = id(costs.by_profile), largest_scale
            if key not in self._closest:  # the entry holds the array, so that no other can have its id
                closest = closest_costs(self._references, self._totals, costs.by_profile, largest_scale)
                self._closest[key] = (*closest, costs.by_profile)
            number, scale, _ = self._closest[key]
            if not (np.float32(scale) and len(hierarchy.rank)):
                return NO_POTENTIAL
            if (lengths := self._lengths.get(number)) is None:
                lengths = np.empty((2, len(hierarchy.higher)), np.float32)
                reference = Costs(self._references[number], NO_SURCHARGES)
                customize(hierarchy, *self._adjacencies, reference, lengths)
                self._lengths[number] = lengths
        return Potential(*workspace.potential_scratch, hierarchy, lengths, ROUND_DOWN * scale)
