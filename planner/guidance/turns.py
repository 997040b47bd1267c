"""What, if anything, a driver must be told at one junction."""

from typing import Literal

from planner.guidance.bearings import REVERSAL, SHARP, SLIGHT, STRAIGHT, Modifier, modifier_of
from planner.guidance.junctions import Arm, Junction

ManeuverType = Literal[
    "depart", "arrive", "turn", "continue", "new name", "end of road", "fork", "merge", "on ramp", "off ramp",
    "roundabout", "exit roundabout", "notification",
]  # fmt: skip
Turn = tuple[ManeuverType, Modifier | None]

# In degrees: past which even a main road is seen to turn, and by which one road is straighter than another.
_BEND, _CLEARLY_STRAIGHTER, _VISIBLE = 60, 35, 5
_NEXT_RANK = 2  # from one kind of road to the next


def read_turn(junction: Junction) -> Turn | None:
    """`new name` is given wherever the way is obvious, for the caller to drop if the name is no news."""
    before, after = junction.behind.street, junction.ahead.street
    angle = junction.angle(junction.ahead)
    if before.road.ferry != after.road.ferry:
        return "notification", modifier_of(angle) if junction.is_drawn else None
    if junction.turns_round:
        return "continue", "uturn"
    if after.road.roundabout:
        return None if before.road.roundabout else ("roundabout", None)
    if before.road.roundabout:
        return "exit roundabout", modifier_of(angle) if junction.is_drawn else None
    choices = [arm for arm in junction.others if arm.may_enter]
    if not junction.is_drawn:
        return "turn" if choices and not after.continues(before) else "new name", None
    return _by_ramp(junction, choices) or _on_streets(junction, choices)


def _by_ramp(junction: Junction, choices: list[Arm]) -> Turn | None:
    """The turns onto, off and between motorways."""
    before, after = junction.behind.street, junction.ahead.street
    angle, branches = junction.angle(junction.ahead), _branches(junction, choices)
    if not (before.is_motorway or before.is_ramp):
        if not (after.is_ramp and choices):
            return None
        return "on ramp", _side_of_fork(junction, branches) if branches else modifier_of(angle)
    if abs(angle) > _BEND:
        return None
    if not branches:
        return _merge(junction)
    if before.is_motorway and after.is_motorway:
        splits = [arm for arm in branches if _is_main_line(junction, arm)]
        return ("fork", _side_of_fork(junction, splits)) if splits else ("new name", modifier_of(angle))
    if before.is_motorway and (main_lines := [arm for arm in branches if arm.street.is_motorway]):
        return "off ramp", _side_of_fork(junction, main_lines)
    return ("fork", _side_of_fork(junction, branches)) if after.is_ramp or after.is_motorway else None


def _is_main_line(junction: Junction, branch: Arm) -> bool:
    """Whether a branch off a motorway could be taken for the motorway itself."""
    before, after = junction.behind.street, junction.ahead.street
    takes_number = branch.street.continues(before) and not after.continues(before)
    is_straighter = abs(junction.angle(branch)) + _VISIBLE < abs(junction.angle(junction.ahead))
    return branch.street.is_motorway or takes_number or (branch.street.is_ramp and is_straighter)


def _merge(junction: Junction) -> Turn | None:
    before, after = junction.behind.street, junction.ahead.street
    if after.is_link or (before.is_motorway and after.continues(before)):
        return None
    for arm in junction.others:
        is_joined = arm.street.continues(after) or (arm.street.is_motorway and after.is_motorway)
        if is_joined and abs(junction.angle(arm)) > SHARP and abs(junction.angle(junction.ahead)) <= SLIGHT:
            # Seen from the junction, looking back, a road that comes in from the left lies to the right.
            return "merge", "slight left" if arm.is_right_of(junction.behind) else "slight right"
    return None


def _on_streets(junction: Junction, choices: list[Arm]) -> Turn:
    before, after = junction.behind.street, junction.ahead.street
    angle = junction.angle(junction.ahead)
    # Before a real turn, even a road that may not be entered can look like the way on.
    rivals = junction.others if abs(angle) > SLIGHT else choices
    if all(_is_plainer_than(junction, rival) for rival in rivals):
        return "turn" if _joins_street(junction) else "new name", modifier_of(angle)
    if branches := _branches(junction, choices):
        return "fork", _side_of_fork(junction, branches)
    if abs(angle) >= REVERSAL and after.continues(before):
        return "continue", "uturn"
    if after.is_called_as(before):
        return "new name" if abs(angle) <= STRAIGHT else "continue", modifier_of(angle)
    return "end of road" if _is_t_junction(junction) else "turn", modifier_of(angle)


def _joins_street(junction: Junction) -> bool:
    """Whether the one way on is still felt as a turn into another street."""
    before, after = junction.behind.street, junction.ahead.street
    streets = [arm for arm in junction.others if not arm.street.is_minor and (after.label or arm.may_enter)]
    if after.is_called_as(before) or not streets:
        return False
    most = STRAIGHT if after.outranks(before) else SLIGHT if after.continues(before) else _CLEARLY_STRAIGHTER
    return abs(junction.angle(junction.ahead)) > most


def _is_plainer_than(junction: Junction, rival: Arm) -> bool:
    """Whether a driver who is told nothing takes the route's arm and not this other."""
    before, after, other = junction.behind.street, junction.ahead.street, rival.street
    own, others = abs(junction.angle(junction.ahead)), abs(junction.angle(rival))
    goes_on, other_goes_on = after.continues(before), other.continues(before)
    if other.is_minor and not after.is_minor:
        return own <= _BEND or goes_on or not (before.label or after.label or before.is_minor)
    if own > _BEND:
        return goes_on and others > max(own + SLIGHT, SHARP) and len(junction.others) == 1
    is_greater = after.outranks(other) and not after.is_minor
    if other_goes_on and not goes_on:
        return bool(after.label) and own <= STRAIGHT and others > (SLIGHT if is_greater else _BEND)
    if is_greater and goes_on and not other_goes_on:
        return own <= max(SLIGHT, others)
    if is_greater and (other.is_link or after.rank - other.rank > _NEXT_RANK):
        return own <= min(others + _VISIBLE, SLIGHT)
    return others - own >= (STRAIGHT if goes_on or is_greater else _CLEARLY_STRAIGHTER)


def _branches(junction: Junction, choices: list[Arm]) -> list[Arm]:
    """The other roads that lead on ahead, if the route's own does."""
    own = junction.angle(junction.ahead)

    def is_branch(arm: Arm) -> bool:
        other = junction.angle(arm)
        # To leave a street that goes straight on is a turn, unless the two part slowly.
        widest = _BEND if own * other < 0 or arm.street.is_motorway else _CLEARLY_STRAIGHTER
        return max(abs(own), abs(other)) <= _BEND and abs(other - own) <= widest

    return [
        arm for arm in filter(is_branch, choices) if junction.ahead.street.is_minor or not arm.street.is_minor
    ]


def _side_of_fork(junction: Junction, branches: list[Arm]) -> Modifier:
    is_right = [junction.ahead.is_right_of(arm) for arm in branches]
    return "slight right" if all(is_right) else "straight" if any(is_right) else "slight left"


def _is_t_junction(junction: Junction) -> bool:
    arms = [junction.ahead, *junction.others]
    left, *_, right = sorted([*map(junction.angle, arms), 0.0])
    is_square = all(_BEND <= angle <= 180 - _BEND for angle in (-left, right))
    return len(arms) == 2 and is_square
