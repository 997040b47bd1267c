"""A maneuver in plain English."""

from planner.guidance.maneuvers import Maneuver

_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_TURNS = {
    "uturn": "make a U-turn",
    "sharp right": "turn sharp right",
    "right": "turn right",
    "slight right": "bear right",
    "straight": "go straight ahead",
    "slight left": "bear left",
    "left": "turn left",
    "sharp left": "turn sharp left",
}


def word_maneuver(maneuver: Maneuver, driving_side: str, goal: str) -> str:
    """`goal` is what the leg ends at, such as `stop 2`."""
    text = _words(maneuver, driving_side, goal)
    return text[0].upper() + text[1:]


def _words(maneuver: Maneuver, driving_side: str, goal: str) -> str:
    label, modifier = maneuver.street.label if maneuver.street else "", maneuver.modifier or ""
    side = maneuver.side
    turn, onto, towards = _TURNS.get(modifier, "continue"), _phrase("onto", label), _towards(maneuver)
    match maneuver.type:
        case "depart":
            bearing = maneuver.bearing_after
            start = "set off" if bearing is None else f"head {_COMPASS[round(bearing / 45) % 8]}"
            return "turn round and " * (modifier == "uturn") + start + _phrase("on", label)
        case "arrive":
            return f"arrive at {goal}" + _phrase("on the", side, ", ")
        case "notification" if maneuver.street and maneuver.street.road.ferry:
            return "take the ferry" + (f" ({label})" if label else "") + towards
        case "notification":
            return f"leave the ferry and {turn}{onto}"
        case "roundabout" if maneuver.exit:
            number = maneuver.exit
            way_out = f"the {_ORDINALS[number - 1]} exit" if number <= len(_ORDINALS) else f"exit {number}"
            return f"at the roundabout, take {way_out}{onto}{towards}"
        case "roundabout":
            return "enter the roundabout"
        case "exit roundabout":
            return f"leave the roundabout{onto}{towards}"
        case "off ramp":
            way_out = f"exit {maneuver.exit_ref}" if maneuver.exit_ref else "the exit"
            return f"take {way_out}" + _phrase("on the", side) * (side != driving_side) + (towards or onto)
        case "on ramp":
            ramp = "take the ramp" + (_phrase("on the", side) or " ahead")
            return (
                ramp if modifier.startswith(("slight", "straight")) else f"{turn} onto the ramp"
            ) + towards
        case "fork":
            keep = f"keep {side or 'to the middle'}" + _phrase("for exit", maneuver.exit_ref)
            return keep + (towards or _phrase("to stay on" if maneuver.stays else "onto", label))
        case "merge":
            return f"merge {side}{onto}"
        case "new name":
            return f"follow the road {side}{onto}" if maneuver.is_corner else f"continue{onto}"
        case "continue":
            return turn + _phrase("and go back along" if modifier == "uturn" else "to stay on", label)
        case "end of road":
            return f"at the end of the road, {turn}{onto}{towards}"
    return turn + onto + towards


def _towards(maneuver: Maneuver) -> str:
    """A ramp's own name is seldom on a sign, so one without a signpost is known by the road that it joins."""
    is_named = maneuver.type not in ("on ramp", "off ramp", "fork")
    said = maneuver.street.label if maneuver.street and is_named else ""
    numbers, _, places = (maneuver.signpost or "").rpartition(": ")  # as in "A 5: Frankfurt"
    if not places and maneuver.leads_to:
        places = maneuver.leads_to.label
    if places in said:
        return ""
    return f" towards {places}" if numbers in said else f" towards {places} ({numbers})"


def _phrase(lead: str, words: str | None, gap: str = " ") -> str:
    return f"{gap}{lead} {words}" if words else ""
