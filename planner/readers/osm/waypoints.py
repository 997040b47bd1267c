"""Apply what a map says of its nodes: barriers, signals, signs, exit numbers and turning places."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Ragged, group_by
from planner.junctions.delays import Sign
from planner.junctions.infer import infer_junctions
from planner.junctions.turns import JUNCTION_M, Turns
from planner.network.core import Edges, Network
from planner.network.roads import Condition, Road
from planner.readers.osm.tags import DIRECTIONS, Waypoint

TurnBan = tuple[tuple[int, ...], Condition]
_ALWAYS = Condition()
_MAX_RESTRICTIONS = 32


def signals_and_signs(
    edges: Edges,
    waypoints: Sequence[Waypoint],
    edge: Longs,
    waypoint: Longs,
    along_m: Floats,
    is_backward: Flags,
) -> tuple[Ints, Longs]:
    """By edge, its number of signals and the `Sign` at its end.

    Edge `edge[i]` meets `waypoints[waypoint[i]]` after `along_m[i]`, at a node other than its tail.
    `is_backward` is by edge, and says whether it runs against its way.
    """
    count, left_m = len(edges.ids), edges.length_m[edge] - along_m
    faces = np.array([point.faces or "" for point in waypoints])[waypoint]
    is_unsaid = faces == ""
    is_faced = (faces == "both") | (faces == np.array(DIRECTIONS)[is_backward[edge].astype(int)])
    is_nearer_end = ~(left_m > along_m)

    # A junction's signals are drawn on each of its nodes or stop lines, and a driver waits at only one.
    is_signal = np.array([point.has_signal for point in waypoints])[waypoint] & (is_faced | is_unsaid)
    # Away from a junction, a pedestrian crossing's light is green unless someone calls it.
    is_at_junction = (left_m < JUNCTION_M) & _is_junction(edges)[edges.head[edge]]
    is_signal &= is_at_junction | ~np.array([point.is_crossing for point in waypoints])[waypoint]
    signalled = edges.head[edge[is_signal & is_nearer_end & (left_m < JUNCTION_M)]]
    is_signal &= ~((along_m < JUNCTION_M) & np.isin(edges.tail[edge], signalled))

    # A sign that names no direction is for those who approach the nearer junction.
    sign = np.array([point.sign for point in waypoints])[waypoint]
    is_on_junction = is_unsaid & ~(left_m > 0.01)
    sign = np.where(is_on_junction, np.where(sign == Sign.STOP, Sign.STOP_IF_MINOR, Sign.NONE), sign)
    is_met = is_faced | (is_unsaid & is_nearer_end)
    signs = np.zeros(count, np.int64)
    np.maximum.at(signs, edge[is_met], sign[is_met])
    return np.bincount(edge[is_signal], minlength=count).astype(np.int32), signs


def _is_junction(edges: Edges) -> Flags:
    """By node, whether it has more than two neighbours."""
    low, high = np.sort([edges.tail, edges.head], axis=0).astype(np.int64)
    return np.bincount(np.ravel(np.divmod(np.unique(low << 32 | high), 1 << 32))) > 2


def with_junctions(
    network: Network, at_node: Mapping[int, Waypoint], signs: Longs, bans: Iterable[TurnBan] = ()
) -> Network:
    """The network with the rules of its nodes, some banned turns, and all that is inferred of junctions."""
    network = _with_roads_from_nodes(network, at_node)
    found = dict.fromkeys([*bans, *_bans_at_barriers(network, at_node)])
    rows = [(turn, own) for turn, own in found if own == _ALWAYS or (turn, _ALWAYS) not in found]
    rows.sort(key=lambda row: row[0])
    network = replace(
        network,
        turn_restrictions=Ragged.of([turn for turn, _ in rows], np.int32),
        turn_conditions={row: own for row, (_, own) in enumerate(rows) if own != _ALWAYS},
    )
    is_turning_place = np.zeros(len(network.nodes.ids), np.bool_)
    is_turning_place[[node for node, point in at_node.items() if point.is_turning_place]] = True
    return infer_junctions(network, signs, is_turning_place)


def _bans_at_barriers(network: Network, at_node: Mapping[int, Waypoint]) -> list[TurnBan]:
    conditions = {
        node: [Condition(**rule.model_dump(exclude={"access"})) for rule in rules]
        for node, point in at_node.items()
        if (rules := [rule for rule in point.restrictions if rule.access == "no"])
    }
    # Only the edges that touch a barrier matter, and they are few.
    ends = np.isin([network.edges.tail, network.edges.head], list(conditions))
    near = np.flatnonzero(ends.any(axis=0))
    turns = Turns(replace(network, edges=network.edges.take(near)))
    before, after = near[turns.before[~turns.is_u_turn]], near[turns.after[~turns.is_u_turn]]
    passages = zip(before.tolist(), after.tolist(), network.edges.head[before].tolist(), strict=True)
    return [((edge, onward), own) for edge, onward, node in passages for own in conditions.get(node, ())]


def _with_roads_from_nodes(network: Network, at_node: Mapping[int, Waypoint]) -> Network:
    """An exit's number passes to its slip road, and a gate for visitors to the road behind it."""
    leaving, road_of_edge = group_by(network.edges.tail, len(network.nodes.ids)), network.edges.road.copy()
    numbers: dict[Road, int] = {road: number for number, road in enumerate(network.roads)}
    for node, point in at_node.items():
        for_visitors = tuple(rule for rule in point.restrictions if rule.access == "destination")
        for edge in leaving[node].tolist() if for_visitors or point.exit_ref else ():
            road = network.roads[road_of_edge[edge]]
            if point.exit_ref and not road.exit_ref and (road.highway or "").endswith("_link"):
                road = road.model_copy(update={"exit_ref": point.exit_ref})
            if len(leaving[node]) <= 2:  # at a junction, nothing tells which road the gate is on
                restrictions = tuple(dict.fromkeys(road.restrictions + for_visitors))[:_MAX_RESTRICTIONS]
                road = road.model_copy(update={"restrictions": restrictions})
            road_of_edge[edge] = numbers.setdefault(road, len(numbers))
    return replace(network, edges=replace(network.edges, road=road_of_edge), roads=list(numbers))
