"""All that is derived from a network's roads alone. Every metric on the network shares it."""

from functools import cached_property

import numpy as np

from planner.arrays import Floats, Ints
from planner.graph.components import Components, find_components
from planner.graph.search_graph import SearchGraph
from planner.graph.snapping import Snapper
from planner.network.core import Network


class Topology:
    def __init__(self, network: Network) -> None:
        self.network, self.graph = network, SearchGraph(network)
        self.snapper = Snapper(network, self.graph)

    @cached_property
    def components(self) -> Components:
        return find_components(self.network, self.graph)

    def lengths_m(self, arcs: Ints, shares: Floats) -> Floats:
        """Of the part of each arc that is driven. NaN where the edge's length is unknown."""
        return np.where(shares > 0, self.network.edges.length_m[self.graph.edge[arcs]] * shares, 0.0)
