"""A leg's maneuvers as OSRM's steps, with the junctions that each passes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from app.schemas.osrm.options import ShapeOptions
from app.schemas.osrm.replies import OsrmIntersection, OsrmManeuver, OsrmStep
from app.services.osrm.lines import encoded, joined, location
from planner import Network
from planner.guidance.bearings import opposite
from planner.guidance.junctions import Junction
from planner.guidance.maneuvers import Maneuver
from planner.guidance.steps import DrivenLeg, GuidedLeg
from planner.guidance.streets import Street


def osrm_steps(network: Network, leg: DrivenLeg, guided: GuidedLeg, options: ShapeOptions) -> list[OsrmStep]:
    stretches, junctions = leg.stretches, guided.course.junctions
    # Running totals are rounded, so that the steps add up to the leg.
    metres = [
        round(total, 1) for total in accumulate((part.distance_m or 0 for part in stretches), initial=0.0)
    ]
    seconds = [round(total, 1) for total in accumulate((part.mean_s for part in stretches), initial=0.0)]
    borders = pairwise([*(maneuver.position for maneuver in guided.maneuvers), len(stretches)])
    steps = []
    for maneuver, instruction, (start, end) in zip(
        guided.maneuvers, guided.instructions, borders, strict=True
    ):
        street, duration = maneuver.street, round(seconds[end] - seconds[start], 1)
        line = joined([part.line for part in stretches[start:end]] or [[leg.lines[-1][-1]] * 2])
        is_at_end = maneuver.type in ("depart", "arrive")
        first = _end(maneuver, line[0]) if is_at_end else _intersection(junctions[start - 1], line[0])
        passed = [
            _intersection(junctions[at - 1], stretches[at].line[0])
            for at in range(start + 1, end)
            if junctions[at - 1].others
        ]
        steps.append(
            OsrmStep(
                name=street.name if street else "",
                ref=street.road.ref if street else None,
                destinations=maneuver.signpost,
                exits=maneuver.exit_ref,
                mode="ferry" if street and street.road.ferry else "driving",
                driving_side=network.settings.driving_side,
                geometry=encoded(line, options),
                maneuver=OsrmManeuver(
                    type=maneuver.type,
                    modifier=maneuver.modifier or (None if is_at_end else "straight"),
                    exit=maneuver.exit,
                    location=location(line[0]),
                    bearing_before=_whole(maneuver.bearing_before),
                    bearing_after=_whole(maneuver.bearing_after),
                    instruction=instruction,
                ),
                distance=round(metres[end] - metres[start], 1),
                duration=duration,
                weight=duration,
                intersections=[first, *passed],
            )
        )
    return steps


def _end(maneuver: Maneuver, point: Sequence[float]) -> OsrmIntersection:
    departs = maneuver.type == "depart"
    return OsrmIntersection(
        location=location(point),
        bearings=[_whole(maneuver.bearing_after if departs else opposite(maneuver.bearing_before))],
        entry=[True],
        way_in=None if departs else 0,
        out=0 if departs else None,
        classes=_classes(maneuver.street) if departs and maneuver.street else None,
    )


def _intersection(junction: Junction, point: Sequence[float]) -> OsrmIntersection:
    behind = junction.ahead if junction.turns_round else junction.behind
    drawn = [arm for arm in junction.others if arm.bearing is not None]
    arms = [junction.ahead, *drawn] if junction.turns_round else [behind, junction.ahead, *drawn]
    arms.sort(key=lambda arm: _whole(arm.bearing))
    return OsrmIntersection(
        location=location(point),
        bearings=[_whole(arm.bearing) for arm in arms],
        entry=[arm.may_enter for arm in arms],
        way_in=arms.index(behind),
        out=arms.index(junction.ahead),
        classes=_classes(junction.ahead.street),
    )


def _classes(street: Street) -> list[str] | None:
    road = street.road
    classes = {
        "toll": road.toll,
        "ferry": road.ferry,
        "motorway": (road.highway or "").startswith("motorway"),
    }
    return [name for name, holds in classes.items() if holds] or None


def _whole(bearing: float | None) -> int:
    return round(bearing or 0) % 360
