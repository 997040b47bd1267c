"""The arcs of a topology that one vehicle may use, and when."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, compress

import numpy as np

from planner.arrays import Flags, Ints
from planner.assumed import ROAD_CLASSES
from planner.graph.components import Components, find_components
from planner.graph.pockets import dead_end_trees, destination_zones
from planner.graph.topology import Topology
from planner.graph.vehicles import Avoidable
from planner.kernels.closures import NO_CLOSURE
from planner.network.core import Network
from planner.network.roads import Condition

# A closure's times are the union of these pairs of `when` and `unless`.
Schedule = frozenset[tuple[str | None, str | None]]
_MOTORWAYS = ("motorway", "motorway_link")


def conditions_of(network: Network) -> frozenset[Condition]:
    rules = (rule for road in network.roads for rule in road.restrictions)
    return frozenset(chain(rules, network.turn_conditions.values()))


class Access:
    """For a vehicle that some of `conditions_of` the network bind. Immutable, and shared by all threads."""

    def __init__(
        self, topology: Topology, binding: frozenset[Condition], avoid: frozenset[Avoidable]
    ) -> None:
        self.topology, self.graph, network = topology, topology.graph, topology.network
        rules = [[rule for rule in road.restrictions if rule in binding] for road in network.roads]
        bans = [_schedule(rule for rule in own if rule.access == "no") for own in rules]
        self.schedules, self.schedule, self.is_open = self._closures(bans, binding)  # the last two by arc
        self.is_open &= ~_avoided(network, avoid)[self.graph.edge]
        self.open_edges = self.is_open[self.graph.first_arc]

        # A rule that lets only visitors in at some hours is kept at all hours.
        for_visitors = np.array([any(rule.access == "destination" for rule in own) for own in rules])
        is_destination = for_visitors[network.edges.road] & self.open_edges
        self.has_zones = bool(is_destination.any())
        self.pockets = (
            destination_zones(network, self.graph, self.is_open, is_destination)
            if self.has_zones
            else dead_end_trees(network, self.graph)
        )

    @cached_property
    def snappable(self) -> Flags:
        """The edges that a point may be placed on."""
        return self.open_edges & self.topology.is_on_land

    @cached_property
    def components(self) -> Components:
        """Of the arcs that are open at all hours."""
        is_untimed = self.schedule == NO_CLOSURE if self.schedules else True
        return find_components(self.topology.network, self.graph, self.is_open & is_untimed)

    def _closures(
        self, by_road: list[Schedule], binding: frozenset[Condition]
    ) -> tuple[list[Schedule], Ints, Flags]:
        graph, network = self.graph, self.topology.network
        numbers: dict[Schedule, int] = {}
        of_road = np.array([numbers.setdefault(own, len(numbers)) for own in by_road], np.int32)
        of_arc, turn_bans = of_road[network.edges.road[graph.edge]], defaultdict(list)
        for arc, row in zip(graph.conditional_arcs.tolist(), graph.conditional_rows.tolist(), strict=True):
            if (condition := network.turn_conditions[row]) in binding:
                turn_bans[arc].append(condition)
        for arc, conditions in turn_bans.items():
            own = by_road[network.edges.road[graph.edge[arc]]] | _schedule(conditions)
            of_arc[arc] = numbers.setdefault(own, len(numbers))

        is_permanent = np.array([(None, None) in own for own in numbers])
        is_timed = np.array(list(map(bool, numbers))) & ~is_permanent
        timed_number = np.where(is_timed, np.cumsum(is_timed) - 1, NO_CLOSURE).astype(np.int32)
        schedules = list(compress(numbers, is_timed))
        return schedules, timed_number[of_arc if schedules else of_arc[:0]], ~is_permanent[of_arc]


def _schedule(conditions: Iterable[Condition]) -> Schedule:
    return frozenset((condition.when, condition.unless) for condition in conditions)


def _avoided(network: Network, avoid: frozenset[Avoidable]) -> Flags:
    edges, roads = network.edges, network.roads
    avoided = np.array(
        [(road.toll and "toll" in avoid) or (road.ferry and "ferry" in avoid) for road in roads]
    )
    if "motorway" not in avoid:
        return avoided[edges.road]
    avoided |= [road.highway in _MOTORWAYS for road in roads]
    has_no_kind = np.array([not (road.highway or road.ferry) for road in roads])[edges.road]
    return avoided[edges.road] | (has_no_kind & (edges.road_class == ROAD_CLASSES.index("motorway")))
