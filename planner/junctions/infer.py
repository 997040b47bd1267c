"""Give a map the signals, turn delays and bans on U-turns that it leaves unsaid."""

from dataclasses import replace

import numpy as np

from planner.arrays import Flags, Longs, Ragged, offsets
from planner.junctions.delays import TurnTimes, turn_seconds
from planner.junctions.signals import with_likely_signals
from planner.junctions.turns import Turns
from planner.junctions.u_turns import banned_u_turns
from planner.network.core import Network, TurnDelays
from planner.network.roads import Condition

_USUAL_TIMES = TurnTimes()


def infer_junctions(
    network: Network, signs: Longs, is_turning_place: Flags, times: TurnTimes = _USUAL_TIMES
) -> Network:
    """The network with all three.

    Args:
        network: Its own turn restrictions are kept, and its turn delays replaced.
        signs: By edge, the `Sign` at its end.
        is_turning_place: By node, whether it has room to turn round, as a turning circle has.
        times: The size of each kind of delay.
    """
    turns = Turns(network)
    turns.edges = replace(network.edges, signals=with_likely_signals(turns))
    bans, conditions = network.turn_restrictions, dict(network.turn_conditions)
    is_banned = np.zeros(len(turns.before), np.bool_)
    is_banned[turns.rows(*network.banned_turns())] = True

    for_cars, for_trucks = (banned_u_turns(turns, is_turning_place, kind) for kind in ("car", "truck"))
    added = np.flatnonzero((for_cars | for_trucks) & ~is_banned)
    for condition, binds in (
        (Condition(vehicles=("car",)), ~for_trucks),
        (Condition(vehicles=("truck",)), ~for_cars),
    ):
        conditions |= dict.fromkeys((len(bans) + np.flatnonzero(binds[added])).tolist(), condition)
    pairs = np.column_stack([turns.before, turns.after]).astype(np.int32)
    sizes = np.r_[bans.sizes, np.full(len(added), 2)]

    seconds = turn_seconds(turns, signs, times)
    is_delayed = (seconds > 0) & ~is_banned & ~(for_cars & for_trucks)
    return replace(
        network,
        edges=turns.edges,
        turn_restrictions=Ragged(offsets(sizes), np.r_[bans.values, pairs[added].ravel()]),
        turn_conditions=conditions,
        turn_delays=TurnDelays(pairs[is_delayed, 0], pairs[is_delayed, 1], seconds[is_delayed]),
    )
