"""The constant delays that turns and a vehicle's own speed limits add to travel times."""

from math import inf

import numpy as np

from planner.arrays import Floats
from planner.graph.search_graph import NO_EDGE
from planner.graph.topology import Topology
from planner.graph.turns import pair_keys
from planner.network.core import Network
from planner.network.roads import VehicleKind
from planner.traffic.model import distribution_means_s


def turn_delays_s(topology: Topology) -> Floats:
    """By arc. The arcs that legs start on have the leg's delay."""
    graph, network = topology.graph, topology.network
    (before, after, seconds), last_edge = network.turn_delays, graph.last_edge[graph.tail]
    delays_s = np.where(last_edge == NO_EDGE, float(network.settings.leg_delay_s), 0.0)
    if len(seconds):
        keys, arc_keys = pair_keys(before, after), pair_keys(last_edge, graph.edge)
        order = np.argsort(keys)
        turn = order[keys[order].searchsorted(arc_keys).clip(max=len(keys) - 1)]
        delays_s += np.where(keys[turn] == arc_keys, seconds[turn], 0.0)
    return delays_s


def slowdowns_s(network: Network, kind: VehicleKind, top_kph: float) -> Floats:
    """By edge, the time at the vehicle's limit less the free-flow time, where that is more."""
    edges = network.edges
    limits = [road.truck_kph if kind == "truck" and road.truck_kph else inf for road in network.roads]
    limit_kph = np.minimum(np.array(limits)[edges.road], top_kph)
    is_ferry = np.array([road.ferry for road in network.roads])[edges.road]
    at_limit_s = np.where(is_ferry, 0.0, np.nan_to_num(3.6 * edges.length_m / limit_kph))
    free_flow_s = np.nan_to_num(3.6 * edges.length_m / edges.speed_kph)
    if (is_stated := np.isnan(edges.speed_kph) & (at_limit_s > 0)).any():
        free_flow_s[is_stated] = _least_means_s(network)[edges.profile[is_stated]]
    return np.maximum(at_limit_s - free_flow_s, 0.0)


def _least_means_s(network: Network) -> Floats:
    """By profile, the mean of its quickest period, which stands in for a free-flow time."""
    profiles, means_s = network.profiles, distribution_means_s(network.distributions)
    return np.minimum.reduceat(means_s[profiles.distribution], profiles.first_period[:-1])
