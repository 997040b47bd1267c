"""Where a driver can turn round: at a turning place, or where there is no other way back."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from planner.arrays import Flags
from planner.junctions.turns import Turns
from planner.network.ranks import TRUNK
from planner.network.roads import Road, Size, VehicleKind

# A limit that stops these may leave some vehicle of the kind with no way on.
_LARGEST = {
    "car": Size(height_m=3, width_m=2.3, length_m=7, weight_t=3.5),
    "truck": Size(height_m=4.2, width_m=2.6, length_m=19, weight_t=44),
}
_OPEN, _SHUNNED, _CLOSED = range(3)


def banned_u_turns(turns: Turns, is_turning_place: Flags, kind: VehicleKind) -> Flags:
    """By turn, whether it is a U-turn that such a vehicle cannot make. `is_turning_place` is by node."""
    before, after, count = turns.before, turns.after, len(turns.edges.ids)
    hindrance = np.array([_hindrance(road, kind) for road in turns.network.roads])[turns.edges.road]
    is_way_on = ~turns.is_u_turn & (hindrance[after] <= hindrance[before])
    is_way_on[turns.rows(*turns.network.banned_turns(lambda own: own.binds(kind, _LARGEST[kind])))] = False
    can_turn = is_turning_place[turns.edges.head] | (np.bincount(before[is_way_on], minlength=count) == 0)

    # The ways on may all lead off the map, or into one-way streets that never come back.
    is_used = is_way_on | (turns.is_u_turn & can_turn[before])
    graph = coo_array((np.ones(is_used.sum(), np.bool_), (before[is_used], after[is_used])), (count, count))
    _, component = connected_components(graph, connection="strong")
    # That excuses a U-turn only at a junction, and never at one where it would dodge a ban.
    bans, head = turns.network.turn_restrictions, turns.edges.head
    is_signed = np.isin(head, head[np.delete(bans.values, bans.first[1:] - 1)])
    has_room = (turns.arms() > 2) & (turns.rank < TRUNK - 1) & ~is_signed
    is_only_way_back = has_room[before] & (component[before] != component[after])
    return np.asarray(turns.is_u_turn & ~can_turn[before] & ~is_only_way_back)


def _hindrance(road: Road, kind: VehicleKind) -> int:
    accesses = {rule.access for rule in road.restrictions if rule.binds(kind, _LARGEST[kind])}
    if "no" in accesses:
        return _CLOSED
    is_avoidable = road.toll or road.ferry or (road.highway or "").startswith("motorway")
    return _SHUNNED if accesses or is_avoidable else _OPEN
