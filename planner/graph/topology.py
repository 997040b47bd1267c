"""All that is derived from a network's roads alone. Every metric on the network shares it."""

from functools import cached_property

import numpy as np

from planner.arrays import Flags, Floats, Ints
from planner.graph.hierarchy import build_hierarchy
from planner.graph.search_graph import SearchGraph
from planner.graph.snapping import Snapper
from planner.guidance.junctions import Junctions
from planner.kernels.graph.hierarchy import Hierarchy
from planner.network.core import Network


class Topology:
    def __init__(self, network: Network) -> None:
        self.network, self.graph = network, SearchGraph(network)
        self.snapper = Snapper(network, self.graph)

    @cached_property
    def is_on_land(self) -> Flags:
        """By edge: it is no ferry."""
        return np.array([not road.ferry for road in self.network.roads])[self.network.edges.road]

    @cached_property
    def hierarchy(self) -> Hierarchy:
        return build_hierarchy(self.network, self.graph)

    @cached_property
    def junctions(self) -> Junctions:
        return Junctions(self.network)

    def lengths_m(self, arcs: Ints, shares: Floats) -> Floats:
        """Of the part of each arc that is driven. NaN where the edge's length is unknown."""
        return np.where(shares > 0, self.network.edges.length_m[self.graph.edge[arcs]] * shares, 0.0)
