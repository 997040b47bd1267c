"""Split a search at a closure where the trip must wait.

Chernoff bounds know no waits, so the hours spent there would count as slack, and the corridor would be the
whole map. The routes over the closed edge are bounded leg by leg, with the closure as a stop. All other
routes are a trip of their own.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from planner.arrays import Records
from planner.errors import TooLargeError
from planner.graph.paths import Leg, Path
from planner.kernels.graph.paths import PLACE, VIRTUAL_ARC
from planner.kernels.search.utility import Utility
from planner.search.initial_solution import find_initial_solution
from planner.search.leg_by_leg import bound_leg_by_leg
from planner.search.trip import LegEnds, Trip
from planner.traffic.stops import Stop
from planner.traffic.waits import Wait, long_waits

_RARE = 1e-6


@dataclass(frozen=True)
class ClosureSplit:
    """The vehicle passes the stop in one direction for each way in which the closed edge can be driven."""

    through: Trip
    by_way: list[Trip]  # `through`, in each direction alone
    reference: Path  # of `through`
    around: Trip | None  # `None` if the closed edge is the only way to begin or to end

    @classmethod
    def find(cls, trip: Trip, path: Path, utility: Utility, cutoff: float) -> Self | None:
        """At the last of the path's waits that are likely enough to set the horizon. Tours are not split."""
        if trip.scenario.stops or trip.scenario.closures.is_empty:
            return None
        # A mean's horizons cover even rare waits.
        least_chance = max((1 - cutoff) / 2, _RARE) if utility.deadline == utility.horizon else _RARE
        with suppress(TooLargeError):
            if waits := list(long_waits(trip.evaluate(path), trip.workspace, least_chance, utility.horizon)):
                return cls._at(trip, path, max(waits, key=lambda wait: wait.release))
        return None

    def bound(self, utility: Utility, margin: float) -> float:
        """For the routes over the closed edge."""
        return bound_leg_by_leg(self.through, self.through.evaluate(self.reference), utility, margin)

    def routes(self, confidence: float | None) -> Iterator[Path]:
        """One for each way over the closed edge. Its rest suits the traffic when that opens."""
        for trip in self.by_way:
            if found := find_initial_solution(trip, confidence):
                arcs, shares = found.path.arcs, found.path.shares
                vertices = trip.metric.graph.head[arcs[shares == 1]]
                if len(np.unique(vertices)) == len(vertices):
                    yield Path((Leg(arcs, shares),))

    @classmethod
    def _at(cls, trip: Trip, path: Path, wait: Wait) -> Self:
        scenario, graph, (ends,), (leg,) = trip.scenario, trip.metric.graph, trip.legs, path.legs
        closure, arc = scenario.closures.arc_times.closure, leg.arcs[wait.position]
        closed = graph.arcs_on[graph.edge[arc]]
        closed = closed[(closure[closed] == closure[arc]) & trip.metric.access.is_open[closed]]
        is_closed = np.isin(ends.arcs["arc"], closed) & (ends.arcs["share"] > 0)
        whole = np.array([(graph.tail[own], graph.head[own], own, 1.0) for own in closed], VIRTUAL_ARC)
        ways = np.concatenate([whole, ends.arcs[is_closed]], dtype=VIRTUAL_ARC)

        stop = Stop(earliest=scenario.grid.instant(wait.release), shuts=scenario.grid.instant(wait.first))
        options = replace(trip.options, leg_by_leg_slack_s=wait.release * scenario.grid.step_s)
        through = replace(
            trip, scenario=replace(scenario, stops=[stop]), legs=_legs(trip, ways), options=options
        )
        by_way = [replace(through, legs=_legs(trip, ways[[number]])) for number in range(len(ways))]
        before, after = slice(wait.position), slice(wait.position, None)
        reference = Path(tuple(Leg(leg.arcs[part], leg.shares[part]) for part in (before, after)))

        if not _joins_both(others := ends.arcs[~is_closed]):
            return cls(through, by_way, reference, None)
        surcharges = trip.surcharges.copy() if len(trip.surcharges) else np.zeros(len(closure), np.float32)
        surcharges[closed] = inf
        return cls(
            through,
            by_way,
            reference,
            replace(trip, legs=[ends.only(scenario, others)], surcharges=surcharges),
        )


def _legs(trip: Trip, ways: Records) -> list[LegEnds]:
    """To the start of any of some arcs, and on from there."""
    (ends,), to_stop, from_stop = trip.legs, ways.copy(), ways.copy()
    to_stop["head"], to_stop["share"], from_stop["tail"] = PLACE, 0.0, PLACE
    starting, ending = ends.arcs[ends.arcs["head"] != PLACE], ends.arcs[ends.arcs["tail"] != PLACE]
    return [ends.along(trip.scenario, starting, to_stop, 1), ends.along(trip.scenario, ending, from_stop, 0)]


def _joins_both(virtual_arcs: Records) -> bool:
    return bool((virtual_arcs["tail"] == PLACE).any() and (virtual_arcs["head"] == PLACE).any())
