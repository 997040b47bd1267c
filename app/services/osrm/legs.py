"""OSRM's route object, from the legs that are driven."""

from collections import Counter
from collections.abc import Sequence

from app.schemas.osrm.options import ShapeOptions
from app.schemas.osrm.replies import OsrmLeg, OsrmRoute
from app.services.osrm.annotations import annotate
from app.services.osrm.lines import encoded, joined, simplified
from app.services.osrm.steps import osrm_steps
from app.services.wording.route_labels import longest_streets
from planner import Router
from planner.guidance.steps import DrivenLeg, GuidedLeg, guide


def osrm_route(router: Router, legs: Sequence[DrivenLeg], options: ShapeOptions) -> OsrmRoute:
    """Every stretch must have a line."""
    guided = list(guide(router.topology.junctions, legs)) if options.steps else [None] * len(legs)
    parts = [_leg(router, *both, options) for both in zip(legs, guided, strict=True)]
    line = joined([part for leg in legs for part in leg.lines])
    overview = simplified(line) if options.overview == "simplified" else line
    seconds = round(sum(leg.duration for leg in parts), 1)
    return OsrmRoute(
        geometry=encoded(overview, options) if options.overview in ("simplified", "full") else None,
        distance=round(sum(leg.distance for leg in parts), 1),
        duration=seconds,
        weight=seconds,
        legs=parts,
    )


def _leg(router: Router, leg: DrivenLeg, guided: GuidedLeg | None, options: ShapeOptions) -> OsrmLeg:
    seconds = round(sum(stretch.mean_s for stretch in leg.stretches), 1)
    return OsrmLeg(
        summary=_summary(guided) if guided else "",
        distance=round(sum(stretch.distance_m or 0 for stretch in leg.stretches), 1),
        duration=seconds,
        weight=seconds,
        steps=osrm_steps(router.network, leg, guided, options) if guided else [],
        geometry=encoded(joined(leg.lines), options) if options.overview == "by_legs" else None,
        annotation=None
        if options.annotations == "false"
        else annotate(router.network, leg, options.annotations),
    )


def _summary(guided: GuidedLeg) -> str:
    """The longest streets, in the order driven."""
    lengths_m = Counter[str]()
    for street, stretch in zip(guided.course.streets, guided.course.stretches, strict=True):
        if name := street.name or street.label:
            lengths_m[name] += round(stretch.distance_m or 0)
    return ", ".join(longest_streets(lengths_m))
