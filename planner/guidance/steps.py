"""The instructions of a whole route, with the distance and the time from each to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from planner.guidance.bearings import Line, Modifier
from planner.guidance.junctions import Junctions
from planner.guidance.maneuvers import Course, Maneuver, Stretch
from planner.guidance.turns import ManeuverType
from planner.guidance.wording import word_maneuver


@dataclass(frozen=True)
class Step:
    """A maneuver, and the drive from it to the next. An arrival's `mean_s` is the time spent at the stop.

    `after_edges` is the number of the route's edges before it, and `exit` counts a roundabout's exits.
    """

    type: ManeuverType
    modifier: Modifier | None
    street: str | None
    instruction: str
    distance_m: float | None
    mean_s: float
    after_edges: int
    location: list[float] | None
    ref: str | None
    signpost: str | None
    exit: int | None


class DrivenLeg(NamedTuple):
    stretches: Sequence[Stretch]
    end: Sequence[float] | None = None  # needed only where there are no stretches
    target: Sequence[float] | None = None  # the point that was asked for at its end
    stay_s: float = 0.0  # at the stop that it ends at

    @property
    def lines(self) -> list[Line]:
        return [stretch.line for stretch in self.stretches] or [[self.end] * 2 if self.end else []]


class GuidedLeg(NamedTuple):
    course: Course
    maneuvers: list[Maneuver]
    instructions: list[str]


def guide(junctions: Junctions, legs: Sequence[DrivenLeg]) -> Iterator[GuidedLeg]:
    last_edge = None
    for number, leg in enumerate(legs, 1):
        course = Course(junctions, leg.stretches)
        maneuvers = course.maneuvers(leg.target)
        if leg.stretches:
            if last_edge is not None and junctions.is_reverse(last_edge, leg.stretches[0].edge):
                maneuvers[0] = replace(maneuvers[0], modifier="uturn")
            last_edge = leg.stretches[-1].edge
        goal = f"stop {number}" if number < len(legs) else "your destination"
        yield GuidedLeg(
            course, maneuvers, [_instruction(junctions, course, each, goal) for each in maneuvers]
        )


def route_steps(junctions: Junctions, legs: Sequence[DrivenLeg]) -> list[Step]:
    steps, edges_before = [], 0
    for leg, (_, maneuvers, instructions) in zip(legs, guide(junctions, legs), strict=True):
        for maneuver, instruction, part in zip(
            maneuvers, instructions, parts(leg.stretches, maneuvers), strict=True
        ):
            street, lengths = maneuver.street, [stretch.distance_m for stretch in part]
            points = part[0].line[:1] if part else leg.lines[-1][-1:]
            steps.append(
                Step(
                    type=maneuver.type,
                    modifier=maneuver.modifier,
                    street=(street.name or street.label or None) if street else None,
                    instruction=instruction,
                    distance_m=None if None in lengths else sum(filter(None, lengths), 0.0),
                    mean_s=leg.stay_s if maneuver.type == "arrive" else sum((s.mean_s for s in part), 0.0),
                    after_edges=edges_before + maneuver.position,
                    location=list(points[0]) if points else None,
                    ref=street.road.ref if street else None,
                    signpost=maneuver.signpost,
                    exit=maneuver.exit,
                )
            )
        edges_before += len(leg.stretches)
    return steps


def parts(stretches: Sequence[Stretch], maneuvers: list[Maneuver]) -> list[Sequence[Stretch]]:
    """What is driven from each maneuver to the next."""
    borders = [*(maneuver.position for maneuver in maneuvers), len(stretches)]
    return [stretches[start:end] for start, end in pairwise(borders)]


def _instruction(junctions: Junctions, course: Course, maneuver: Maneuver, goal: str) -> str:
    network = junctions.network
    if maneuver.type == "turn" and not maneuver.modifier:  # without a map, ids are all that there is to go by
        edge = course.stretches[maneuver.position].edge
        way = course.streets[maneuver.position].label or network.edges.ids[edge]
        return f"At {network.nodes.ids[network.edges.tail[edge]]}, take {way}"
    return word_maneuver(maneuver, network.settings.driving_side, goal)
