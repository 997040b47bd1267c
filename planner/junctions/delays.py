"""The time that turns take. A turn's kind is who must wait, and which way it goes."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from planner.arrays import Flags, Floats, Longs
from planner.geometry import angle_between
from planner.junctions.turns import JUNCTION_M, Turns
from planner.network.core import Network
from planner.network.ranks import ARTERIAL, COLLECTOR, MOTORWAY, SERVICE

_STRAIGHT_DEGREES, _SHARP_DEGREES = 40, 125
_MERGING_DEGREES, _ONCOMING_DEGREES = 40, 140


class Sign(IntEnum):
    """What a map shows at the end of an edge."""

    NONE = 0
    STOP_IF_MINOR = 1  # it is drawn on the junction itself, and does not say whom it faces
    GIVE_WAY = 2
    STOP = 3


class _Control(IntEnum):
    PRIORITY = 0
    SIGNAL = 1
    EQUAL = 2
    GIVE_WAY = 3
    GIVE_WAY_TO_ARTERIAL = 4


# A near turn is to the kerb side, and a far one crosses the oncoming lane.
_MOVEMENTS = ("straight", "near", "far")
TURN_KINDS = (
    *(f"{control.name.lower()}_{movement}" for control in _Control for movement in _MOVEMENTS),
    "roundabout",
    "u_turn",
)


@dataclass(frozen=True)
class TurnTimes:
    """Seconds lost to slowing, waiting for a gap and regaining speed. docs/roads.md gives their source.

    Each triple is for going straight, a near turn and a far turn. The wait for a green light is not
    here: it belongs to the edge that has the signal.
    """

    priority: tuple[float, float, float] = (0, 10, 14)
    signal: tuple[float, float, float] = (0, 7, 10)
    equal: tuple[float, float, float] = (4.5, 10, 13)
    give_way: tuple[float, float, float] = (5, 7, 7)
    give_way_to_arterial: tuple[float, float, float] = (11, 16, 16)
    roundabout: float = 3
    u_turn: float = 20
    sharp: float = 3  # this and the next are added to the turn's own
    stop_sign: float = 3

    def by_kind(self) -> Floats:
        triples = [getattr(self, control.name.lower()) for control in _Control]
        return np.array([*np.ravel(triples), self.roundabout, self.u_turn], np.float64)


def turn_kinds(network: Network) -> tuple[Longs, Longs, Longs]:
    """For every turn, banned or not: the edge before, the edge after, and a position in `TURN_KINDS`."""
    turns = Turns(network)
    return turns.before, turns.after, _kinds(turns, _controls(turns, np.zeros_like(network.edges.head)))


def turn_seconds(turns: Turns, signs: Longs, times: TurnTimes) -> Floats:
    """The delay of each turn, given the `Sign` of each edge."""
    control = _controls(turns, signs)
    is_minor = (control != _Control.PRIORITY) | (turns.arms() <= 2)
    must_stop = (signs == Sign.STOP) | ((signs == Sign.STOP_IF_MINOR) & is_minor)
    seconds = times.by_kind()[_kinds(turns, control)]
    is_sharp = (seconds > 0) & (np.abs(turns.angle) > _SHARP_DEGREES) & ~turns.is_u_turn
    return np.asarray(seconds + times.sharp * is_sharp + times.stop_sign * must_stop[turns.before])


def _kinds(turns: Turns, control_of_edge: Longs) -> Longs:
    before, after, roads = turns.before, turns.after, turns.network.roads
    control, rank = control_of_edge[before], turns.rank
    is_far = (turns.angle < 0) == (turns.network.settings.driving_side == "right")
    is_far &= (control > _Control.SIGNAL) | _has_oncoming(turns)[before]
    # Nothing crosses a road that only bends, even if it has to slow for the corner.
    is_far &= (turns.arms(rank) > 2)[before] | (rank[after] < rank[before]) | (control > _Control.SIGNAL)
    is_bend = (turns.arms() <= 2)[before]
    is_straight = is_bend | (np.abs(turns.angle) <= _STRAIGHT_DEGREES)
    kinds = len(_MOVEMENTS) * control + np.where(is_straight, 0, 1 + is_far)
    is_ring, is_ferry = (turns.by_edge([getattr(r, flag) for r in roads]) for flag in ("roundabout", "ferry"))
    is_unbroken = is_ferry | (rank == MOTORWAY)
    return np.select(
        [turns.is_u_turn, is_ring[before] | is_unbroken[before] | is_unbroken[after], is_ring[after]],
        [TURN_KINDS.index(kind) for kind in ("u_turn", "priority_straight", "roundabout")],
        kinds,
    )


def _controls(turns: Turns, signs: Longs) -> Longs:
    """By edge, whom its traffic waits for at its head. Signs decide, and otherwise the ranks of the roads."""
    edge, other = turns.meetings
    apart, count, has_sign = _degrees_apart(turns), len(signs), signs >= Sign.GIVE_WAY
    # A slip road merges or else gives way, however great the road that it comes from.
    is_slip_road = turns.rank % 2 == 1
    rank = np.where(is_slip_road, COLLECTOR - 1, turns.rank)
    is_merge = (apart < _MERGING_DEGREES) & (is_slip_road[edge] | (rank[other] <= rank[edge]))
    is_crossing = (edge != other) & (apart < _ONCOMING_DEGREES) & ~is_merge

    def busiest(is_counted: Flags, ranks: Longs) -> Longs:
        most = np.full(count, SERVICE - 1)
        np.maximum.at(most, edge[is_counted], ranks[other[is_counted]])
        return most

    # Between equals, a road that goes through comes before one that ends.
    standing = 2 * rank + _goes_through(turns)
    is_rival = is_crossing & ~has_sign[other]
    rival_rank, rival_standing = busiest(is_rival, rank), busiest(is_rival, standing)
    is_main = (rival_rank <= rank) & (turns.arms(rank) <= 2)
    is_all_way = has_sign & (rival_rank < SERVICE) & (busiest(is_crossing, rank) >= SERVICE)
    gives_way = has_sign | (~is_main & (rival_standing > standing))
    return np.select(
        [
            _is_signalled(turns),
            is_all_way,
            gives_way & (rival_rank >= ARTERIAL - 1),
            gives_way,
            ~is_main & (rival_standing == standing),
        ],
        [_Control.SIGNAL, _Control.EQUAL, _Control.GIVE_WAY_TO_ARTERIAL, _Control.GIVE_WAY, _Control.EQUAL],
        _Control.PRIORITY,
    )


def _degrees_apart(turns: Turns) -> Floats:
    """For each of the `meetings`."""
    edge, other = turns.meetings
    return np.nan_to_num(np.abs(angle_between(turns.headings[1][edge], turns.headings[1][other])))


def _has_oncoming(turns: Turns) -> Flags:
    edge, _ = turns.meetings
    return np.bincount(edge[_degrees_apart(turns) >= _ONCOMING_DEGREES], minlength=len(turns.rank)) > 0


def _goes_through(turns: Turns) -> Flags:
    is_onward = (np.abs(turns.angle) <= _STRAIGHT_DEGREES) & ~turns.is_u_turn
    is_onward &= turns.rank[turns.after] >= turns.rank[turns.before]
    return np.bincount(turns.before[is_onward], minlength=len(turns.rank)) > 0


def _is_signalled(turns: Turns) -> Flags:
    """A green light also holds for the short edges inside its junction."""
    edges = turns.edges
    has_signal = edges.signals > 0
    return np.asarray(has_signal | ((edges.length_m < JUNCTION_M) & turns.any_into(has_signal)[edges.tail]))
