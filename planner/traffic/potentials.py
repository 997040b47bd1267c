"""A* potentials for one metric: distances on a few reference costs, scaled down to fit a search's own."""

from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from planner.arrays import Singles
from planner.graph.topology import Topology
from planner.kernels.graph.customization import customize
from planner.kernels.graph.dijkstra import NO_SURCHARGES, Costs
from planner.kernels.graph.potentials import NO_POTENTIAL, Potential, closest_costs
from planner.kernels.runtime.rounding import ROUND_DOWN
from planner.traffic.arcs import Arcs
from planner.traffic.workspace import Workspace

_KEPT_BYTES, _LEAST_KEPT, _KEPT_CHOICES = 768 << 20, 4, 64


class References(NamedTuple):
    costs: Singles  # a row by profile for each
    lengths: Sequence[Singles] = ()  # of the hierarchy's shortcuts, for the first rows


class Potentials:
    """Shared by all threads. The hierarchy is customized for a reference at its first use.

    The choice of a reference depends on a search's costs alone, so what is kept changes no answer.
    """

    def __init__(self, topology: Topology, arcs: Arcs, references: Callable[[Workspace], References]) -> None:
        self._topology, self._arcs, self._find_references, self._lock = topology, arcs, references, Lock()
        self._references: References | None = None
        self._closest = LRUCache[tuple[int, float], tuple[int, float, Singles]](_KEPT_CHOICES)

    def under(self, workspace: Workspace, costs: Costs) -> Potential:
        """One that is admissible for these costs, once it has been aimed. They must never change."""
        # Delays are the same in every regime and at every hour, so they never allow a scale above 1.
        largest_scale = costs.fraction_weight if self._arcs.has_delays else 1e6
        with self._lock:
            hierarchy, references = self._topology.hierarchy, self._found(workspace)
            key = id(costs.by_profile), largest_scale
            if key not in self._closest:  # the entry holds the array, so that no other can have its id
                closest = closest_costs(references.costs, self._totals, costs.by_profile, largest_scale)
                self._closest[key] = (*closest, costs.by_profile)
            number, scale, _ = self._closest[key]
            if not (np.float32(scale) and len(hierarchy.rank)):
                return NO_POTENTIAL
            lengths = self._customized(references, number)
        return Potential(*workspace.potential_scratch, hierarchy, lengths, ROUND_DOWN * scale)

    def references(self, workspace: Workspace, customized: int) -> References:
        """With the lengths for so many."""
        with self._lock:
            references, rows = (
                self._found(workspace),
                range(customized * bool(len(self._topology.hierarchy.rank))),
            )
            return References(references.costs, [self._customized(references, row) for row in rows])

    def _found(self, workspace: Workspace) -> References:
        if self._references is None:
            references, size = self._find_references(workspace), 8 * len(self._topology.hierarchy.higher) + 1
            self._totals = references.costs.sum(axis=1)
            self._lengths = LRUCache[int, Singles](max(_KEPT_BYTES // size, _LEAST_KEPT))
            self._references = references
        return self._references

    def _customized(self, references: References, number: int) -> Singles:
        if number < len(references.lengths):
            return references.lengths[number]
        if (lengths := self._lengths.get(number)) is None:
            hierarchy, costs = self._topology.hierarchy, Costs(references.costs[number], NO_SURCHARGES)
            lengths = np.empty((2, len(hierarchy.higher)), np.float32)
            customize(hierarchy, self._arcs.leaving, self._arcs.entering, costs, lengths)
            self._lengths[number] = lengths
        return lengths
