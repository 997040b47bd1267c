"""The maneuvers of a leg: what each junction calls for, joined where a driver makes two as one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from typing import NamedTuple

from planner.geometry import angle_between, bearing_between, offset_m
from planner.guidance.bearings import (
    SHARP,
    SLIGHT,
    STRAIGHT,
    Line,
    Modifier,
    bearing_along,
    modifier_of,
    opposite,
)
from planner.guidance.junctions import Arm, Junction, Junctions
from planner.guidance.streets import Street
from planner.guidance.turns import ManeuverType, read_turn

# The lengths up to which two turns are one, and a name is not worth telling.
_STAGGER_M, _JUNCTION_M, _MEDIAN_M, _SLIP_ROAD_M, _BRIDGE_M = 10, 30, 60, 150, 400
_BESIDE_M = 3  # a place nearer the road's line than this is on neither side
_MOST_AHEAD = 100  # stretches that are looked at, however short they are
_TURNS = ("turn", "continue", "end of road", "fork")


class Stretch(NamedTuple):
    """The part of an edge that is driven."""

    edge: int
    distance_m: float | None
    mean_s: float
    line: Line  # empty where unknown


@dataclass(frozen=True)
class Maneuver:
    position: int  # the number of the leg's stretches before it
    type: ManeuverType
    modifier: Modifier | None
    street: Street | None  # the one that it leads onto; none in a leg of no length
    bearing_before: float | None = None
    bearing_after: float | None = None
    exit: int | None = None  # of a roundabout
    signpost: str | None = None
    exit_ref: str | None = None
    leads_to: Street | None = None  # past the ramps or slip roads that it begins
    stays: bool = False  # on the street that it comes from

    @property
    def side(self) -> str | None:
        return next((side for side in ("left", "right") if side in (self.modifier or "")), None)

    @property
    def is_corner(self) -> bool:
        return abs(_angle(self, self) or 0.0) > SLIGHT


class Course:
    """A leg, and the junctions on it. Junction `i` comes after stretch `i`."""

    def __init__(self, junctions: Junctions, stretches: Sequence[Stretch]) -> None:
        self.stretches, edges = stretches, [stretch.edge for stretch in stretches]
        self.streets = [Street.of(junctions.network, edge) for edge in edges]
        self.junctions = [junctions.between(*pair) for pair in pairwise(edges)]

    def maneuvers(self, target: Sequence[float] | None = None) -> list[Maneuver]:
        """From `depart` to `arrive`, which tells on which side the point `target` lies."""
        if not self.stretches:
            return [Maneuver(0, "depart", None, None), Maneuver(0, "arrive", None, None)]
        heading = bearing_along([point for stretch in self.stretches[:2] for point in stretch.line])
        depart = Maneuver(0, "depart", None, self.streets[0], None, heading)
        turns = [turn for position in range(1, len(self.stretches)) if (turn := self._turn_at(position))]
        joined = [depart]
        for turn in self._without_old_news(self._through_roundabouts(turns)):
            if both := self._as_one(joined[-1], turn):
                joined[-1] = both
            else:
                joined.append(turn)
        return [depart, *map(self._with_goal, self._without_old_news(joined[1:])), self._arrival(target)]

    def _turn_at(self, position: int) -> Maneuver | None:
        junction, street = self.junctions[position - 1], self.streets[position]
        if not (turn := read_turn(junction)):
            return None
        bearings = opposite(junction.behind.bearing), junction.ahead.bearing
        return Maneuver(position, *turn, street, *bearings, None, street.road.signpost, street.road.exit_ref)

    def _through_roundabouts(self, turns: list[Maneuver]) -> list[Maneuver]:
        """An entry and the exit after it become one maneuver."""
        joined: list[Maneuver] = []
        for turn in turns:
            if turn.type == "exit roundabout" and joined and (entry := joined[-1]).type == "roundabout":
                *passed, last = self.junctions[entry.position : turn.position]
                angle = _angle(entry, turn)
                joined[-1] = replace(
                    entry,
                    modifier=None if angle is None else modifier_of(angle),
                    street=turn.street,
                    exit=sum(len(_exits(junction)) for junction in passed) + _exits_before(last) + 1,
                    signpost=turn.signpost,
                )
            elif turn.type == "roundabout":
                angle = _angle(turn, turn)
                joined.append(replace(turn, modifier=None if angle is None else modifier_of(angle)))
            else:
                joined.append(turn)
        return joined

    def _without_old_news(self, turns: list[Maneuver]) -> list[Maneuver]:
        """Keep a `new name` only where the driver would not know the street by what was last said."""
        kept, known = [], self.streets[0]
        for turn in turns:
            if turn.type != "new name" or self._is_news(turn, known):
                kept.append(turn)
                known = turn.street or known
        return kept

    def _is_news(self, turn: Maneuver, known: Street) -> bool:
        previous, street = self.streets[turn.position - 1], self.streets[turn.position]
        if not street.label or street.is_link:
            return False
        if turn.is_corner and previous.name and street.name:
            return street.name != previous.name
        if street.continues(known) or (street.continues(previous) and not previous.is_link):
            return False
        return turn.is_corner or not self._soon_returns(turn.position, known)

    def _soon_returns(self, position: int, known: Street) -> bool:
        """As after a bridge or a square that has a name of its own."""
        for end in range(position + 1, len(self.streets)):
            if self._length_m(position, end) > _BRIDGE_M:
                break
            if self.streets[end].continues(known):
                return True
        return False

    def _as_one(self, first: Maneuver, second: Maneuver) -> Maneuver | None:
        """The one maneuver that a driver makes of two, if they are that close."""
        angle, length_m = _angle(first, second), self._length_m(first.position, second.position)
        origin, street = self.streets[first.position - 1], self.streets[second.position]
        if first.exit and second.type == "new name" and length_m <= _SLIP_ROAD_M:
            return None if first.street and first.street.label else replace(first, street=street)
        if angle is None or "uturn" in (first.modifier, second.modifier):
            return None
        if first.type == "new name" and not first.is_corner and length_m <= _MEDIAN_M:
            return second
        if first.type == second.type == "new name" and length_m <= _JUNCTION_M:
            return replace(first, street=street)
        if first.type not in _TURNS or second.type not in (*_TURNS, "new name", "on ramp"):
            return None
        both = replace(
            second,
            position=first.position,
            bearing_before=first.bearing_before,
            signpost=second.signpost or first.signpost,
        )
        is_zigzag = {first.side, second.side} == {"left", "right"}
        if abs(angle) > SHARP and street.continues(origin) and length_m <= _MEDIAN_M and not is_zigzag:
            return replace(both, type="continue", modifier="uturn")
        is_loop = abs(angle) > SHARP and first.side == second.side != ("right" if angle > 0 else "left")
        if is_loop or not self._are_one_turn(first, second, length_m, is_zigzag):
            return None
        if second.type == "on ramp":
            return replace(both, modifier=modifier_of(angle) if abs(angle) > SLIGHT else second.modifier)
        if abs(angle) <= SLIGHT and (forks := [turn for turn in (second, first) if turn.type == "fork"]):
            return replace(both, type="fork", modifier=forks[0].modifier)
        if second.type == "new name" and abs(angle) <= STRAIGHT:
            return replace(both, type=first.type, modifier=first.modifier)
        if street.is_called_as(origin):
            return replace(both, type="continue", modifier=modifier_of(angle))
        is_at_end = first.type == "end of road" and abs(angle) > SLIGHT
        return replace(both, type="end of road" if is_at_end else "turn", modifier=modifier_of(angle))

    def _are_one_turn(self, first: Maneuver, second: Maneuver, length_m: float, is_zigzag: bool) -> bool:
        """As by a slip road, within one large junction, or at a staggered crossing."""
        between = self.streets[first.position : second.position]
        is_slip_road = all(street.is_link and not street.is_ramp for street in between)
        if second.type == "new name":
            is_nameless = not any(street.label for street in between)
            return length_m <= (_SLIP_ROAD_M if is_slip_road else _MEDIAN_M if is_nameless else _JUNCTION_M)
        if is_zigzag:
            return length_m <= _STAGGER_M
        is_gentle = not (first.is_corner and second.is_corner)
        return is_gentle and length_m <= (_MEDIAN_M if is_slip_road else _JUNCTION_M)

    def _with_goal(self, turn: Maneuver) -> Maneuver:
        street = turn.street or self.streets[turn.position]
        if not (street.is_link or (turn.type == "fork" and not street.label)):
            return replace(turn, stays=street.is_called_as(self.streets[turn.position - 1]))
        ahead = self.streets[turn.position : turn.position + _MOST_AHEAD]
        goals = (other for other in ahead if other.label and not (other.is_link or other.road.roundabout))
        return replace(turn, leads_to=next(goals, None))

    def _arrival(self, target: Sequence[float] | None) -> Maneuver:
        back = [point for stretch in self.stretches[-2:] for point in stretch.line][::-1]
        heading, side = opposite(bearing_along(back, _BESIDE_M)), None
        if target and heading is not None and max(map(abs, offset_m(back[0], target))) > _BESIDE_M:
            angle = angle_between(heading, bearing_between(back[0], target))
            side = modifier_of(angle) if SLIGHT < abs(angle) <= SHARP else None
        return Maneuver(len(self.stretches), "arrive", side, self.streets[-1], heading)

    def _length_m(self, start: int, end: int) -> float:
        """Infinite where it is unknown."""
        if end - start > _MOST_AHEAD:
            return inf
        return sum(inf if part.distance_m is None else part.distance_m for part in self.stretches[start:end])


def _angle(first: Maneuver, last: Maneuver) -> float | None:
    """From before one maneuver until after another."""
    if first.bearing_before is None or last.bearing_after is None:
        return None
    return angle_between(first.bearing_before, last.bearing_after)


def _exits(junction: Junction) -> list[Arm]:
    return [
        arm
        for arm in junction.others
        if arm.may_enter and not (arm.street.road.roundabout or arm.street.is_minor)
    ]


def _exits_before(junction: Junction) -> int:
    """Of several exits at one node, the sharper ones come first."""
    own = abs(junction.angle(junction.ahead))
    return sum(abs(junction.angle(arm)) > own for arm in _exits(junction))
